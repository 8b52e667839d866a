/* The contract of host/stream.h. A client on worker 0 talks to a server in the same process. */
#include "host/authority.h"
#include "host/file.h"
#include "host/stream.h"
#include "host/tls.h"
#include "stage.h"

enum {
    LARGE = 24 * 1024 * 1024 /* more than the kernel holds */
};

struct side {
    struct stream *stream;
    size_t sent, received;
    unsigned drains;
};

static struct scene {
    struct host *host;
    struct listener *listener;
    const char *address;
    struct side client, server;
    struct timer timer;
    unsigned endings;
} scene;

static struct loop *first_loop(void)
{
    return host_loop(scene.host, 0);
}

static uint8_t byte_at(size_t position)
{
    return (uint8_t)(position % 251);
}

static void send_bytes(struct side *side, size_t count)
{
    SCOPED_BUFFER(rest);
    for (size_t i = 0; i < count; i++)
        buffer_add_byte(i < 10 ? stream_output(side->stream) : &rest, byte_at(side->sent++));
    stream_send(side->stream, buffer_bytes(&rest));
}

static void take_bytes(void *owner, struct bytes data)
{
    struct side *side = owner;
    assert_int_not_equal(data.size, 0);
    for (size_t i = 0; i < data.size; i++)
        if (data.data[i] != byte_at(side->received++))
            fail_msg("byte %zu is wrong", side->received - 1);
}

static void count_drain(void *owner)
{
    struct side *side = owner;
    assert_int_equal(stream_backlog(side->stream), 0);
    side->drains++;
}

static void finish_at_end(void *owner, const char *reason)
{
    assert_non_null(reason);
    scene.endings++;
    stream_close(((struct side *)owner)->stream);
    if (scene.listener)
        listener_close(scene.listener);
    stage_finish(scene.host);
}

static void never_ends(void *owner, const char *reason)
{
    (void)owner;
    fail_msg("the stream ended: %s", reason);
}

static const struct stream_handlers until_end = {take_bytes, count_drain, finish_at_end};

/* Without a certificate, the cluster's streams are plain. */
static void equip(struct host *host)
{
#ifdef WITH_CERTIFICATE
    SCOPED_ARENA(arena);
    struct error error;
    struct bytes certificate, key;
    struct authority_files authority = {stage_path("ca.pem"), stage_path("ca.key")};
    struct certificate_order order = {"node", (const char *[]){"127.0.0.1"}, 1, 1};
    struct tls_files files = {.peer.certificate = stage_path("node.pem"),
                              .peer_roots = authority.certificate};
    authority_create(host, &arena, &certificate, &key);
    SUCCEEDS(file_store(host, authority.certificate, certificate, &error));
    SUCCEEDS(file_store(host, authority.key, key, &error));
    SUCCEEDS(authority_issue(host, authority, &order, &arena, &certificate, &error));
    SUCCEEDS(file_store(host, files.peer.certificate, certificate, &error));
    SUCCEEDS(tls_load(host, &files, stage_address(1), &error));
#endif
    (void)host;
}

static void listen_and_connect(struct host *host, void (*accepted)(void *, struct stream *),
                               const struct stream_handlers *handlers)
{
    struct error error;
    scene = (struct scene){.host = host};
    assert_int_equal(listener_open(first_loop(), stage_address(stage_free_port()), accepted,
                                   &scene.server, &scene.listener, &error),
                     0);
    scene.address = stage_address(listener_port(scene.listener));
    scene.client.stream = stream_connect(first_loop(), scene.address, handlers, &scene.client);
    equip(host);
    listener_secure(scene.listener, TLS_CLUSTER);
    stream_secure(scene.client.stream, TLS_CLUSTER, scene.address);
}

/* The server answers the client's whole request with 100 bytes, and closes at once. */
static void answer(void *owner, struct bytes data)
{
    take_bytes(owner, data);
    if (scene.server.received < scene.client.sent)
        return;
    send_bytes(&scene.server, 100);
    stream_close(scene.server.stream);
}

static void serve(void *owner, struct stream *stream)
{
    static const struct stream_handlers handlers = {answer, NULL, never_ends};
    scene.server.stream = stream;
    stream_start(stream, &handlers, owner);
}

static void run_exchange(void (*start)(struct host *))
{
    stage_run(start);
    assert_int_equal(scene.server.received, scene.client.sent);
    assert_int_equal(scene.client.received, 100);
    assert_int_not_equal(scene.client.drains, 0);
    assert_int_equal(scene.endings, 1);
}

static void start_exchange(struct host *host)
{
    listen_and_connect(host, serve, &until_end);
    send_bytes(&scene.client, 1000);
    assert_int_equal(stream_backlog(scene.client.stream), 1000);
}

static void output_waits_for_the_connection_and_leaves_on_close(void **state)
{
    (void)state;
    run_exchange(start_exchange);
}

static void resume(struct timer *timer)
{
    (void)timer;
    assert_int_equal(scene.server.received, 0);
    assert_in_range(stream_backlog(scene.client.stream), 1, LARGE);
    assert_int_equal(scene.client.drains, 0);
    send_bytes(&scene.client, 1000); /* behind what already waits */
    stream_pause(scene.server.stream, false);
}

static void serve_later(void *owner, struct stream *stream)
{
    serve(owner, stream);
    stream_pause(stream, true);
    timer_start(first_loop(), &scene.timer, 50, resume);
}

static void start_flood(struct host *host)
{
    listen_and_connect(host, serve_later, &until_end);
    send_bytes(&scene.client, LARGE);
}

static void a_paused_reader_holds_up_the_writer(void **state)
{
    (void)state;
    run_exchange(start_flood);
}

/* Once the stream is open: the kernel takes all of the first, part of the second, and then none. */
static void send_more_at_once(void *owner)
{
    count_drain(owner);
    if (scene.client.drains > 1)
        return;
    send_bytes(&scene.client, 20 * KIB);
    send_bytes(&scene.client, LARGE);
    send_bytes(&scene.client, 20 * KIB);
}

static void start_large_sends(struct host *host)
{
    static const struct stream_handlers handlers = {take_bytes, send_more_at_once, finish_at_end};
    listen_and_connect(host, serve, &handlers);
    send_bytes(&scene.client, 1000);
}

static void what_leaves_at_once_keeps_its_order(void **state)
{
    (void)state;
    run_exchange(start_large_sends);
    assert_true(scene.client.sent > LARGE);
}

static void move_on(void *owner, struct bytes data)
{
    take_bytes(owner, data);
    stream_hand_over(scene.server.stream, host_loop(scene.host, 1), serve, owner);
}

static void serve_elsewhere(void *owner, struct stream *stream)
{
    static const struct stream_handlers handlers = {move_on, NULL, never_ends};
    scene.server.stream = stream;
    stream_start(stream, &handlers, owner);
}

static void start_move(struct host *host)
{
    listen_and_connect(host, serve_elsewhere, &until_end);
    send_bytes(&scene.client, MIB);
}

static void a_hand_over_loses_nothing_unread(void **state)
{
    (void)state;
    run_exchange(start_move);
}

static void hang_up(void *owner, struct stream *stream)
{
    (void)owner;
    stream_close(stream);
}

static void start_rebuff(struct host *host)
{
    listen_and_connect(host, hang_up, &until_end);
    send_bytes(&scene.client, LARGE);
}

static void start_refusal(struct host *host)
{
    listen_and_connect(host, hang_up, &until_end);
    listener_close(scene.listener);
    scene.listener = NULL;
    send_bytes(&scene.client, 10);
}

static void start_nonsense(struct host *host)
{
    scene = (struct scene){.host = host};
    scene.client.stream = stream_connect(first_loop(), "no port", &until_end, &scene.client);
    assert_int_equal(scene.endings, 0);
}

static void a_failed_connection_ends_once(void **state)
{
    (void)state;
    void (*const starts[])(struct host *) = {start_rebuff, start_refusal, start_nonsense};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        stage_run(starts[i]);
        assert_int_equal(scene.endings, 1);
    }
}

static void start_abandoning(struct host *host)
{
    static const struct stream_handlers silent = {NULL, NULL, never_ends};
    listen_and_connect(host, hang_up, &until_end);
    stream_close(stream_connect(first_loop(), scene.address, &silent, NULL));
    stream_close(stream_connect(first_loop(), "no port", &silent, NULL));
}

static void a_stream_closed_while_connecting_is_silent(void **state)
{
    (void)state;
    stage_run(start_abandoning);
    assert_int_equal(scene.endings, 1);
}

static void start_bad_listeners(struct host *host)
{
    listen_and_connect(host, hang_up, &until_end);
    const char *const addresses[] = {
        scene.address, "",           "80",          ":80",
        "::1:80",      "127.0.0.1:", "127.0.0.1:x", stage_address(65536)};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        struct listener *listener = NULL;
        struct error error;
        assert_int_equal(
            listener_open(first_loop(), addresses[i], hang_up, NULL, &listener, &error), -1);
        assert_null(listener);
        assert_non_null(strstr(error.message, "cannot listen"));
    }
}

static void a_taken_or_malformed_address_is_refused(void **state)
{
    (void)state;
    stage_run(start_bad_listeners);
}

static void listen_again(struct host *host)
{
    struct error error;
    assert_int_equal(
        listener_open(host_loop(host, 0), scene.address, hang_up, NULL, &scene.listener, &error),
        0);
    listener_close(scene.listener);
    stage_finish(host);
}

static void a_restarted_server_gets_its_port_back(void **state)
{
    (void)state;
    run_exchange(start_exchange);
    stage_run(listen_again);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(output_waits_for_the_connection_and_leaves_on_close),
        STAGE_TEST(a_paused_reader_holds_up_the_writer),
        STAGE_TEST(what_leaves_at_once_keeps_its_order),
        STAGE_TEST(a_hand_over_loses_nothing_unread),
        STAGE_TEST(a_failed_connection_ends_once),
        STAGE_TEST(a_stream_closed_while_connecting_is_silent),
        STAGE_TEST(a_taken_or_malformed_address_is_refused),
        STAGE_TEST(a_restarted_server_gets_its_port_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

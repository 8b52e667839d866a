#include "unit.h"

#include "base/memory.h"
#include "http/connection.h"
#include "unit/http/echo.h"

#define POST(size) "POST / HTTP/1.1\r\nContent-Length: " #size "\r\n\r\n"

enum {
    MOMENT_MS = 200,  /* for bytes to travel */
    MARGIN_MS = 2000, /* around a deadline */
};

/* A client that sends whatever the test says. It lives in the clients' process. */
struct peer {
    struct echo *echo;
    struct stream *stream;
    struct buffer heard;
    bool has_ended;

    struct bytes text; /* to send */
    bool reads, closes;
};

static void on_received(void *owner, struct bytes data)
{
    struct peer *peer = owner;
    buffer_add(&peer->heard, data);
}

static void on_ended(void *owner, const char *reason)
{
    struct peer *peer = owner;
    (void)reason;
    peer->has_ended = true;
}

static void open_peer(struct host *host, void *context)
{
    static const struct stream_handlers handlers = {.received = on_received, .ended = on_ended};
    struct peer *peer = *(struct peer **)context = NEW(struct peer);
    peer->stream = stream_connect(host_loop(host, 0), ECHO_ADDRESS, &handlers, peer);
    peer->reads = true;
}

static void act(struct host *host, void *context)
{
    struct peer *peer = context;
    (void)host;
    buffer_add(stream_output(peer->stream), peer->text);
    stream_pause(peer->stream, !peer->reads);
    if (peer->closes)
        stream_close(peer->stream);
}

static void send_bytes(struct peer *peer, struct bytes text)
{
    peer->text = text;
    assert_true(machine_call(peer->echo->client_machine, act, peer));
    world_run(peer->echo->world, MOMENT_MS);
}

static void send_text(struct peer *peer, const char *text)
{
    send_bytes(peer, bytes_of_text(text));
}

static void send_zeros(struct peer *peer, size_t count)
{
    SCOPED_ARENA(arena);
    send_bytes(peer, bytes_of(arena_new(&arena, count), count));
}

static struct peer *connect_and_send(struct echo *echo, const char *text)
{
    struct peer *peer = NULL;
    assert_true(machine_call(echo->client_machine, open_peer, (void *)&peer));
    peer->echo = echo;
    send_text(peer, text);
    return peer;
}

static void hang_up(struct peer *peer)
{
    peer->closes = true;
    send_text(peer, "");
}

/* Forgets all that was heard up to the end of `text`. */
static void expect(struct peer *peer, const char *text)
{
    struct bytes heard = buffer_bytes(&peer->heard);
    const uint8_t *found = heard.size ? memmem(heard.data, heard.size, text, strlen(text)) : NULL;
    if (!found)
        fail_msg("expected '%s' in '%.*s'", text, BYTES_FORMAT(heard));
    buffer_drop_front(&peer->heard, (size_t)(found - heard.data) + strlen(text));
}

static void expect_end_after(struct peer *peer, uint64_t delay_ms)
{
    world_run(peer->echo->world, delay_ms - MARGIN_MS);
    assert_false(peer->has_ended);
    world_run(peer->echo->world, 2 * MARGIN_MS);
    assert_true(peer->has_ended);
}

static void answers_pipelined_requests_in_order(void **state)
{
    echo_start(*state, 1);
    struct peer *peer = connect_and_send(*state, POST(3) "one" POST(4) "hold" POST(5) "thr");
    send_text(peer, "ee" POST(4) "four");
    expect(peer, "\r\n\r\none");
    assert_int_equal(peer->heard.size, 0);
    echo_release(*state);
    send_text(peer, "");
    expect(peer, "released");
    expect(peer, "three");
    expect(peer, "four");
}

static void serves_one_pipelined_request_a_turn(void **state)
{
    struct echo *echo = *state;
    SCOPED_BUFFER(requests);
    for (size_t i = 0; i < 50; i++)
        buffer_add(&requests, BYTES(POST(2) "hi"));
    echo_start(echo, 1);
    struct peer *peer = connect_and_send(echo, "");
    send_bytes(peer, buffer_bytes(&requests));
    send_text(peer, POST(4) "last");
    expect(peer, "last");
    assert_int_equal(echo->handled[0], 51);
    assert_int_equal(echo->most_in_a_turn, 1);
}

static void follows_the_clients_version_and_method(void **state)
{
    echo_start(*state, 1);
    struct peer *peer = connect_and_send(*state, "HEAD / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi");
    expect(peer, "content-length: 2\r\n\r\n");
    assert_int_equal(peer->heard.size, 0);
    send_text(peer, "GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n");
    expect(peer, "connection: keep-alive");
    assert_false(peer->has_ended);
    send_text(peer, "GET / HTTP/1.0\r\n\r\n");
    expect(peer, "connection: close");
    assert_true(peer->has_ended);
}

static void says_continue_once_and_only_to_what_it_would_take(void **state)
{
    echo_start(*state, 1);
    struct peer *peer =
        connect_and_send(*state, "POST / HTTP/1.1\r\nEXPECT: 100-Continue\r\nContent-Length: 2");
    send_text(peer, "\r\n\r\n");
    expect(peer, "HTTP/1.1 100 Continue\r\n\r\n");
    send_text(peer, "h");
    assert_int_equal(peer->heard.size, 0);
    send_text(peer, "i");
    expect(peer, "\r\n\r\nhi");
    send_text(peer, "POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 16777217\r\n\r\n");
    assert_true(bytes_start_with(buffer_bytes(&peer->heard), BYTES("HTTP/1.1 400")));
}

static void deals_connections_over_the_workers(void **state)
{
    struct echo *echo = *state;
    echo_start(echo, 2);
    for (size_t i = 0; i < 6; i++)
        expect(connect_and_send(echo, POST(2) "hi"), "hi");
    assert_int_equal(echo->handled[0], 3);
    assert_int_equal(echo->handled[1], 3);
}

static void closes_a_stalled_client_soon_and_an_idle_one_late(void **state)
{
    echo_start(*state, 1);
    expect_end_after(connect_and_send(*state, "POST / HT"), HTTP_STALL_MS);
    expect_end_after(connect_and_send(*state, POST(9) "half"), HTTP_STALL_MS);
    expect_end_after(connect_and_send(*state, ""), HTTP_FIRST_REQUEST_MS);
    expect_end_after(connect_and_send(*state, POST(2) "hi"), HTTP_IDLE_MS);
}

static void closes_a_trickle_but_not_a_slow_upload(void **state)
{
    echo_start(*state, 1);
    struct peer *trickle = connect_and_send(*state, POST(1000000));
    struct peer *slow = connect_and_send(*state, POST(1000000));
    for (size_t i = 0; i < 100; i++) {
        send_zeros(trickle, 10);
        send_zeros(slow, 10000);
    }
    assert_true(trickle->has_ended);
    assert_int_equal(trickle->heard.size, 0);
    expect(slow, "200 OK");
}

static void waits_for_a_handler_however_long(void **state)
{
    struct echo *echo = *state;
    echo_start(echo, 1);
    struct peer *peer = connect_and_send(echo, POST(4) "hold");
    world_run(echo->world, 2 * HTTP_IDLE_MS);
    assert_false(peer->has_ended);
    hang_up(peer);
    assert_int_equal(echo->abandoned, 1);
    echo_release(echo);
    expect(connect_and_send(echo, POST(2) "hi"), "hi");
}

static void holds_one_answer_for_a_client_that_does_not_read_and_then_closes(void **state)
{
    struct echo *echo = *state;
    echo_start(echo, 1);
    struct peer *peer = connect_and_send(echo, "");
    peer->reads = false;
    send_text(peer, POST(5) "large" POST(5) "large" POST(5) "large");
    assert_int_equal(echo->handled[0], 1);
    peer->reads = true;
    send_text(peer, "");
    assert_true(peer->heard.size > 3 * ECHO_LARGE_BYTES);

    peer->reads = false;
    send_text(peer, POST(5) "large");
    assert_true(machine_heap_bytes(echo->server_machine) > ECHO_LARGE_BYTES / 2);
    world_run(echo->world, HTTP_STALL_MS + MARGIN_MS);
    assert_true(machine_heap_bytes(echo->server_machine) < 16 * KIB);
}

static void reserves_nothing_for_bytes_that_are_only_announced(void **state)
{
    struct echo *echo = *state;
    echo_start(echo, 1);
    for (size_t i = 0; i < 10; i++)
        connect_and_send(echo, POST(16000000) "some");
    assert_true(machine_heap_bytes(echo->server_machine) < 100 * KIB);
}

static void reads_on_after_a_refusal_but_not_for_ever(void **state)
{
    echo_start(*state, 1);
    struct peer *peer = connect_and_send(*state, POST(16777217));
    expect(peer, "connection: close");
    expect(peer, "The body is larger than 16777216 bytes");
    size_t sends = 0;
    for (; !peer->has_ended && sends < 2 * HTTP_LINGER_MS / MOMENT_MS; sends++)
        send_text(peer, POST(2) "hi");
    assert_in_range(sends * MOMENT_MS, HTTP_LINGER_MS - MARGIN_MS, HTTP_LINGER_MS + MARGIN_MS);
    assert_int_equal(peer->heard.size, 0);
}

static void throttles_connections_past_the_limit(void **state)
{
    struct echo *echo = *state;
    echo->limits = (struct http_limits){.connections = 1, .buffered_bytes = MIB};
    echo_start(echo, 1);
    struct peer *first = connect_and_send(echo, ""), *second = connect_and_send(echo, "");
    assert_true(connect_and_send(echo, "")->has_ended);
    send_text(second, POST(2) "hi");
    expect(second, "too many connections");
    hang_up(first);
    hang_up(second);
    expect(connect_and_send(echo, POST(2) "hi"), "200 OK");
}

static void throttles_large_requests_before_small_ones(void **state)
{
    struct echo *echo = *state;
    echo->limits = (struct http_limits){.connections = 10, .buffered_bytes = MIB};
    echo_start(echo, 1);
    struct peer *first = connect_and_send(echo, POST(750000));
    send_zeros(first, 749999);
    struct peer *second = connect_and_send(echo, POST(100000));
    send_zeros(second, 100000);
    expect(second, "too many bytes");
    struct peer *small = connect_and_send(echo, POST(60000));
    send_zeros(small, 60000);
    expect(small, "200 OK");

    hang_up(first);
    send_text(small, POST(750000));
    send_zeros(small, 750000);
    expect(small, "200 OK");
}

static void counts_unread_answers_against_the_limit(void **state)
{
    struct echo *echo = *state;
    echo->limits = (struct http_limits){.connections = 10, .buffered_bytes = ECHO_LARGE_BYTES / 2};
    echo_start(echo, 1);
    struct peer *deaf = connect_and_send(echo, "");
    deaf->reads = false;
    send_text(deaf, POST(5) "large");
    expect(connect_and_send(echo, POST(2) "hi"), "too many bytes");
    world_run(echo->world, HTTP_STALL_MS + MARGIN_MS);
    expect(connect_and_send(echo, POST(2) "hi"), "200 OK");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ECHO_TEST(answers_pipelined_requests_in_order),
        ECHO_TEST(serves_one_pipelined_request_a_turn),
        ECHO_TEST(follows_the_clients_version_and_method),
        ECHO_TEST(says_continue_once_and_only_to_what_it_would_take),
        ECHO_TEST(deals_connections_over_the_workers),
        ECHO_TEST(closes_a_stalled_client_soon_and_an_idle_one_late),
        ECHO_TEST(closes_a_trickle_but_not_a_slow_upload),
        ECHO_TEST(waits_for_a_handler_however_long),
        ECHO_TEST(holds_one_answer_for_a_client_that_does_not_read_and_then_closes),
        ECHO_TEST(reserves_nothing_for_bytes_that_are_only_announced),
        ECHO_TEST(reads_on_after_a_refusal_but_not_for_ever),
        ECHO_TEST(throttles_connections_past_the_limit),
        ECHO_TEST(throttles_large_requests_before_small_ones),
        ECHO_TEST(counts_unread_answers_against_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

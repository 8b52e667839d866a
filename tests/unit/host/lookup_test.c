/* Dialling names, with a resolver that answers only when the test lets it. */
#include "base/arena.h"
#include "host/stream.h"
#include "stage.h"

#include <dlfcn.h>
#include <netdb.h>
#include <semaphore.h>
#include <stdatomic.h>

enum {
    NAME_COUNT = 20, /* more than libuv has threads */
    POLL_MS = 5,
    HUNG_MS = 20000,
};

static struct {
    struct loop *loop;
    struct listener *listener;
    struct stream *streams[NAME_COUNT + 1];
    struct timer step, hung;
    bool connected;
    sem_t permits;
    atomic_uint begun, answered;
} scene;

/* Replaces the C library's, for libuv too. Every name is loopback, and none leaves the process. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    __typeof__(getaddrinfo) *real = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    if (req->ai_flags & AI_NUMERICHOST || strcmp(name, "127.0.0.1") == 0)
        return real(name, service, req, pai);
    scene.begun++;
    sem_wait(&scene.permits);
    int status = real("127.0.0.1", service, req, pai);
    scene.answered++;
    return status;
}

static void ignore_data(void *owner, struct bytes data)
{
    (void)owner, (void)data;
}

static void ignore_end(void *owner, const char *reason)
{
    (void)owner, (void)reason;
}

static struct stream *dial(const char *name)
{
    static const struct stream_handlers handlers = {.received = ignore_data, .ended = ignore_end};
    SCOPED_ARENA(arena);
    const char *address = arena_format(&arena, "%s:%u", name, listener_port(scene.listener));
    return stream_connect(scene.loop, address, &handlers, NULL);
}

static void finish(struct timer *timer)
{
    (void)timer;
    for (size_t i = 0; i < COUNT_OF(scene.streams); i++)
        if (scene.streams[i])
            stream_close(scene.streams[i]);
    for (size_t i = 0; i < NAME_COUNT; i++)
        sem_post(&scene.permits);
    listener_close(scene.listener);
    timer_stop(scene.loop, &scene.step);
    timer_stop(scene.loop, &scene.hung);
    stage_finish(loop_host(scene.loop));
}

static void accepted(void *owner, struct stream *stream)
{
    (void)owner;
    scene.connected = true;
    stream_close(stream);
    finish(NULL);
}

static void begin(struct host *host)
{
    struct error error;
    memset(&scene, 0, sizeof scene);
    SUCCEEDS(sem_init(&scene.permits, 0, 0));
    scene.loop = host_loop(host, 0);
    SUCCEEDS(listener_open(scene.loop, stage_address(0), accepted, NULL, &scene.listener, &error));
    timer_start(scene.loop, &scene.hung, HUNG_MS, finish);
}

static void dial_many_names_and_a_number(struct host *host)
{
    SCOPED_ARENA(arena);
    begin(host);
    for (size_t i = 0; i < NAME_COUNT; i++)
        scene.streams[i] = dial(arena_format(&arena, "node%zu.test", i));
    scene.streams[NAME_COUNT] = dial("127.0.0.1");
}

static void a_number_waits_for_no_name_and_lookups_given_up_are_not_made(void **state)
{
    (void)state;
    stage_run(dial_many_names_and_a_number);
    assert_true(scene.connected);
    assert_true(scene.begun < NAME_COUNT);
}

static void dial_again(struct timer *timer)
{
    if (scene.answered)
        scene.streams[0] = dial("slow.test");
    else
        timer_start(scene.loop, timer, POLL_MS, dial_again);
}

static void give_up_twice(struct timer *timer)
{
    if (!scene.begun) {
        timer_start(scene.loop, timer, POLL_MS, give_up_twice);
        return;
    }
    stream_close(scene.streams[0]);
    scene.streams[0] = NULL;
    stream_close(dial("slow.test"));
    sem_post(&scene.permits);
    timer_start(scene.loop, timer, 10 * POLL_MS, dial_again);
}

static void dial_a_slow_name(struct host *host)
{
    begin(host);
    scene.streams[0] = dial("slow.test");
    give_up_twice(&scene.step);
}

static void an_answer_that_comes_too_late_serves_the_next_dial(void **state)
{
    (void)state;
    stage_run(dial_a_slow_name);
    assert_true(scene.connected);
    assert_int_equal(scene.begun, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(a_number_waits_for_no_name_and_lookups_given_up_are_not_made),
        STAGE_TEST(an_answer_that_comes_too_late_serves_the_next_dial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

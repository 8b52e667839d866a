#include "unit.h"

#include "http/client.h"
#include "unit/http/echo.h"

enum {
    TIMEOUT_MS = 5000
};

/* Its client and arena live in the clients' process. */
struct caller {
    struct echo *echo;
    const struct credentials *credentials;
    struct http_client *client;
    struct arena arena;
    struct flow flow;
    struct http_call call;
    bool is_done;
};

static int send_call(struct flow *flow)
{
    struct caller *caller = CONTAINER_OF(flow, struct caller, flow);
    http_client_call(caller->client, flow, &caller->arena, &caller->call);
    return FLOW_DONE;
}

static void on_done(struct flow *flow)
{
    CONTAINER_OF(flow, struct caller, flow)->is_done = true;
}

static void start_flow(struct host *host, void *context)
{
    static const struct flow_step steps[] = {{"send", send_call, BIT(FLOW_DONE)}};
    struct caller *caller = context;
    if (!caller->client)
        caller->client = http_client_create(host_loop(host, 0), ECHO_ADDRESS, caller->credentials);
    flow_start(&caller->flow, host_loop(host, 0), steps, on_done);
}

/* Runs the world for a second, which is enough for any answer that is not held. */
static void call(struct caller *caller, const char *body)
{
    caller->call = (struct http_call){
        .operation = "Echo.Call", .body = bytes_of_text(body), .timeout_ms = TIMEOUT_MS};
    caller->is_done = false;
    assert_true(machine_call(caller->echo->client_machine, start_flow, caller));
    world_run(caller->echo->world, 1000);
}

static void assert_answer(const struct caller *caller, const char *start)
{
    assert_true(caller->is_done);
    assert_int_equal(caller->call.outcome, HTTP_ANSWERED);
    assert_int_equal(caller->call.status, 200);
    assert_true(bytes_start_with(caller->call.answer, bytes_of_text(start)));
}

static void assert_failure(const struct caller *caller, enum http_outcome outcome)
{
    assert_true(caller->is_done);
    assert_int_equal(caller->call.outcome, outcome);
    assert_non_null(caller->call.failure);
}

static void signs_its_calls_and_keeps_its_connection(void **state)
{
    static const struct credentials wrong = {"AKID", "guess", "us-east-1"};
    struct caller caller = {.echo = *state, .credentials = &echo_credentials};
    struct caller stranger = {.echo = *state, .credentials = &wrong};
    echo_start(caller.echo, 2);
    call(&caller, "signed");
    assert_answer(&caller, "good");
    call(&caller, "large");
    assert_int_equal(caller.call.answer.size, ECHO_LARGE_BYTES);
    assert_int_equal(caller.echo->handled[0], 2);
    call(&stranger, "signed");
    assert_answer(&stranger, "The request signature we calculated does not match");
}

static void tells_not_sent_from_no_answer_and_reconnects(void **state)
{
    struct echo *echo = *state;
    struct caller caller = {.echo = echo, .credentials = &echo_credentials};
    echo_start(echo, 1);
    call(&caller, "hold");
    assert_false(caller.is_done);
    machine_crash(echo->server_machine, CRASH_KILL);
    world_run(echo->world, 1000);
    assert_failure(&caller, HTTP_NO_ANSWER);

    call(&caller, "refused");
    assert_failure(&caller, HTTP_NOT_SENT);

    echo_start(echo, 1);
    call(&caller, "back");
    assert_answer(&caller, "back");
    world_run(echo->world, 3600 * 1000);
    call(&caller, "after the server has closed an idle connection");
    assert_answer(&caller, "after");
}

static void never_takes_a_late_answer_for_the_next_call(void **state)
{
    struct echo *echo = *state;
    struct caller caller = {.echo = echo, .credentials = &echo_credentials};
    echo_start(echo, 1);
    call(&caller, "hold");
    world_run(echo->world, TIMEOUT_MS);
    assert_failure(&caller, HTTP_NO_ANSWER);
    echo_release(echo);
    call(&caller, "next");
    assert_answer(&caller, "next");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ECHO_TEST(signs_its_calls_and_keeps_its_connection),
        ECHO_TEST(tells_not_sent_from_no_answer_and_reconnects),
        ECHO_TEST(never_takes_a_late_answer_for_the_next_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

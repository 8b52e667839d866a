/* Tasks, timers and flows. Each leaves a letter in the trace. */
#include "base/buffer.h"
#include "base/flow.h"
#include "unit.h"

static struct loop loop;
static struct buffer trace;

static struct actor {
    struct task task;
    struct timer timer;
} actors[26];

static int tear_down(void **state)
{
    (void)state;
    loop_free(&loop);
    buffer_free(&trace);
    memset(actors, 0, sizeof actors);
    return 0;
}

static void expect_turn(uint64_t now_ms, const char *letters)
{
    loop.now_ms = now_ms;
    loop_turn(&loop);
    buffer_add_byte(&trace, '\0');
    assert_string_equal((const char *)trace.data, letters);
    trace.size = 0;
}

static void run(struct task *task)
{
    buffer_add_byte(&trace, (uint8_t)('a' + (CONTAINER_OF(task, struct actor, task) - actors)));
}

static void run_and_defer_z(struct task *task)
{
    run(task);
    loop_defer(&loop, LOOP_SOON, &actors[25].task, run);
}

static void fire(struct timer *timer)
{
    run(&CONTAINER_OF(timer, struct actor, timer)->task);
}

static void fire_again(struct timer *timer)
{
    fire(timer);
    timer_start(&loop, timer, 0, fire_again);
}

static void tasks_run_from_the_earliest_phase(void **state)
{
    (void)state;
    loop_defer(&loop, LOOP_FLUSH, &actors[0].task, run_and_defer_z);
    loop_defer(&loop, LOOP_FLUSH, &actors[1].task, run);
    loop_defer(&loop, LOOP_BATCH, &actors[2].task, run);
    loop_defer(&loop, LOOP_SOON, &actors[3].task, run);
    loop_defer(&loop, LOOP_SOON, &actors[3].task, run);
    loop_defer(&loop, LOOP_SOON, &actors[4].task, run);
    task_cancel(&actors[4].task);
    assert_int_equal(loop_next_due_ms(&loop), 0);
    expect_turn(0, "dcazb");
    assert_int_equal(loop_next_due_ms(&loop), UINT64_MAX);
}

static void a_timer_started_in_a_turn_waits_for_the_next(void **state)
{
    (void)state;
    timer_start(&loop, &actors[0].timer, 5, fire_again);
    assert_int_equal(loop_next_due_ms(&loop), 5);
    expect_turn(4, "");
    expect_turn(5, "a");
    expect_turn(5, "a");
}

static void timers_fire_by_time_and_then_by_start(void **state)
{
    (void)state;
    struct random random = {1};
    for (int round = 0; round < 200; round++) {
        struct actor *starts[100] = {0};
        for (size_t i = 0; i < COUNT_OF(starts); i++) {
            struct actor *actor = &actors[random_next(&random) % COUNT_OF(actors)];
            for (size_t j = 0; j < i; j++)
                starts[j] = starts[j] == actor ? NULL : starts[j];
            if (random_one_in(&random, 4))
                timer_stop(&loop, &actor->timer);
            else
                timer_start(&loop, &(starts[i] = actor)->timer, random_next(&random) % 8, fire);
        }
        char expected[COUNT_OF(actors) + 1] = {0};
        for (size_t i = 0; i < 8 * COUNT_OF(starts); i++) {
            const struct actor *actor = starts[i % COUNT_OF(starts)];
            if (actor && actor->timer.due_ms == loop.now_ms + i / COUNT_OF(starts))
                expected[strlen(expected)] = (char)('a' + (actor - actors));
        }
        expect_turn(loop.now_ms + 8, expected);
    }
}

enum {
    STEP_START,
    STEP_SLEEP,
    STEP_END,
};

static int start_three_operations(struct flow *flow)
{
    buffer_add_byte(&trace, 'o');
    flow_hold(flow);
    flow_release(flow); /* the first completes at once */
    flow_hold(flow);
    flow_hold(flow);
    return STEP_SLEEP;
}

static int sleep_a_while(struct flow *flow)
{
    buffer_add_byte(&trace, 's');
    flow_sleep(flow, 100);
    return STEP_END;
}

static int end(struct flow *flow)
{
    return flow->cancelled ? FLOW_FAILED : FLOW_DONE;
}

static const struct flow_step steps[] = {
    [STEP_START] = {"start", start_three_operations, BIT(STEP_SLEEP)},
    [STEP_SLEEP] = {"sleep", sleep_a_while, BIT(STEP_END)},
    [STEP_END] = {"end", end, BIT(FLOW_DONE)},
};

static void done(struct flow *flow)
{
    buffer_add_byte(&trace, flow->next == FLOW_DONE ? 'D' : 'F');
}

static void run_until_asleep(struct flow *flow)
{
    flow_start(flow, &loop, steps, done);
    assert_int_equal(trace.size, 0);
    expect_turn(0, "o");
    flow_release(flow);
    flow_wake(flow);
    expect_turn(0, "");
    flow_release(flow);
    assert_int_equal(trace.size, 0);
    expect_turn(0, "s");
}

static void a_step_waits_for_all_its_operations(void **state)
{
    (void)state;
    struct flow flow;
    run_until_asleep(&flow);
    expect_turn(99, "");
    expect_turn(100, "D");
}

static void a_cancelled_flow_wakes_and_ends_once(void **state)
{
    (void)state;
    struct flow flow;
    run_until_asleep(&flow);
    flow_cancel(&flow);
    flow_cancel(&flow);
    expect_turn(0, "F");
    expect_turn(100, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(tasks_run_from_the_earliest_phase, tear_down),
        cmocka_unit_test_teardown(a_timer_started_in_a_turn_waits_for_the_next, tear_down),
        cmocka_unit_test_teardown(timers_fire_by_time_and_then_by_start, tear_down),
        cmocka_unit_test_teardown(a_step_waits_for_all_its_operations, tear_down),
        cmocka_unit_test_teardown(a_cancelled_flow_wakes_and_ends_once, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

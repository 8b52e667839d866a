/* The contract of host/host.h. */
#include "stage.h"

enum {
    COUNT = 2000
};

static struct numbered {
    struct job job;
    struct task task;
    size_t number;
} items[COUNT];

static struct host *host;
static size_t worked, heard;

static void begin(struct host *new_host)
{
    host = new_host;
    worked = heard = 0;
    for (size_t i = 0; i < COUNT; i++)
        items[i] = (struct numbered){.number = i};
}

static void hear(const struct numbered *item)
{
    assert_int_equal(item->number, heard++);
    if (heard == COUNT)
        stage_finish(host);
}

static void hear_post(struct task *task)
{
    hear(CONTAINER_OF(task, struct numbered, task));
}

static void post_on(struct task *task)
{
    loop_post(host_loop(host, 0), task, hear_post);
}

static void post_all(struct host *new_host)
{
    begin(new_host);
    assert_int_equal(host_worker_count(host), STAGE_WORKERS);
    assert_ptr_equal(loop_host(host_loop(host, 1)), host);
    for (size_t i = 0; i < COUNT; i++)
        loop_post(host_loop(host, 1), &items[i].task, post_on);
}

static void posts_keep_their_order(void **state)
{
    (void)state;
    stage_run(post_all);
    assert_int_equal(heard, COUNT);
}

/* Each post finds the other worker asleep, or about to be: one lost wake-up hangs it. */
static void bounce(struct task *task)
{
    if (++heard == 10 * COUNT)
        stage_finish(host);
    else
        loop_post(host_loop(host, heard % 2), task, bounce);
}

static void serve_ball(struct host *new_host)
{
    begin(new_host);
    bounce(&items[0].task);
}

static void a_post_wakes_a_sleeping_worker(void **state)
{
    (void)state;
    stage_run(serve_ball);
    assert_int_equal(heard, 10 * COUNT);
}

static void work_in_order(struct job *job)
{
    assert_int_equal(CONTAINER_OF(job, struct numbered, job)->number, worked++);
}

static void hear_job(struct job *job)
{
    assert_ptr_equal(job->loop, host_loop(host, 1));
    hear(CONTAINER_OF(job, struct numbered, job));
}

static void offload_to_log(struct host *new_host)
{
    begin(new_host);
    for (size_t i = 0; i < COUNT; i++)
        loop_offload(host_loop(host, 1), LANE_LOG, &items[i].job, work_in_order, hear_job);
}

static void the_log_lane_keeps_its_order(void **state)
{
    (void)state;
    stage_run(offload_to_log);
    assert_int_equal(worked, COUNT);
}

static void mark_worked(struct job *job)
{
    CONTAINER_OF(job, struct numbered, job)->number = SIZE_MAX;
}

static void count_job(struct job *job)
{
    assert_int_equal(CONTAINER_OF(job, struct numbered, job)->number, SIZE_MAX);
    if (++heard == COUNT)
        stage_finish(host);
}

static void offload_to_all(struct host *new_host)
{
    begin(new_host);
    for (size_t i = 0; i < COUNT; i++)
        loop_offload(host_loop(host, 0), i % LANE_COUNT, &items[i].job, mark_worked, count_job);
}

static void every_job_is_done_after_its_work(void **state)
{
    (void)state;
    stage_run(offload_to_all);
    assert_int_equal(heard, COUNT);
}

static struct timer timer;

static void tick(struct timer *fired)
{
    struct loop *loop = host_loop(host, 1);
    assert_true(fired->due_ms <= loop->now_ms && loop->now_ms <= host_monotonic_us(host) / 1000);
    if (++heard == 30)
        stage_finish(host);
    else
        timer_start(loop, fired, heard % 3, tick);
}

static void start_ticking(struct host *new_host)
{
    begin(new_host);
    timer_start(host_loop(host, 1), &timer, 5, tick);
}

static void timers_wake_an_idle_worker_and_never_early(void **state)
{
    (void)state;
    stage_run(start_ticking);
    assert_int_equal(heard, 30);
}

static void draw(struct host *new_host)
{
    uint8_t first[32] = {0};
    uint8_t second[32] = {0};
    host_secure_random(new_host, first, sizeof first);
    host_secure_random(new_host, second, sizeof second);
    assert_memory_not_equal(first + 16, second + 16, 16);
    assert_int_not_equal(host_loop(new_host, 0)->random.state,
                         host_loop(new_host, 1)->random.state);
}

static void randomness_does_not_repeat(void **state)
{
    (void)state;
    stage_act(draw);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(posts_keep_their_order),
        STAGE_TEST(a_post_wakes_a_sleeping_worker),
        STAGE_TEST(the_log_lane_keeps_its_order),
        STAGE_TEST(every_job_is_done_after_its_work),
        STAGE_TEST(timers_wake_an_idle_worker_and_never_early),
        STAGE_TEST(randomness_does_not_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* On real threads, reads that take as long as a disk's. */
#include "partition/misses.h"
#include "stage.h"

#include <unistd.h>

enum {
    READS = 20,
    ROUNDS = 5,
};

static struct {
    struct misses misses;
    struct job jobs[READS];
    unsigned worked[READS], done[READS];
    unsigned pending, round;
    size_t gathered[ROUNDS]; /* of a round's reads, when all had been added */
} scene;

static void read_slowly(struct job *job)
{
    usleep(500);
    scene.worked[job - scene.jobs]++;
}

static void begin_round(void);

static void read_done(struct job *job)
{
    assert_int_equal(++scene.done[job - scene.jobs], scene.worked[job - scene.jobs]);
    if (--scene.pending)
        return;
    if (++scene.round < ROUNDS)
        begin_round();
    else
        stage_finish(loop_host(job->loop));
}

static void begin_round(void)
{
    for (scene.pending = 0; scene.pending < READS; scene.pending++)
        misses_add(&scene.misses, &scene.jobs[scene.pending], read_slowly, read_done);
    scene.gathered[scene.round] = scene.misses.gathered.count;
}

static void start(struct host *host)
{
    scene.misses = (struct misses){host_loop(host, 0), .companions = 15};
    begin_round();
}

static void reads_stop_going_together_once_they_are_slow(void **state)
{
    (void)state;
    stage_run(start);
    for (size_t i = 0; i < READS; i++)
        assert_int_equal(scene.done[i], ROUNDS);
    assert_int_equal(scene.gathered[0], READS - 16);
    assert_int_equal(scene.misses.companions, 0);
    assert_int_equal(scene.gathered[ROUNDS - 1], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {STAGE_TEST(reads_stop_going_together_once_they_are_slow)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Random changes by several writers, with crashes. The rig does the checking.
 * `wal_random_test FIRST_SEED COUNT` runs other seeds than the usual ones. */
#include "unit.h"
#include "wal_model.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    GROUP_COUNT = 9,
    CRASHES_A_SEED = 8,
};

static uint64_t first_seed = 1, seed_count = 150;
static uint64_t running_seed; /* 0 once it has passed */

static const enum change_kind weighted_kinds[] = {
    CHANGE_APPEND,  CHANGE_APPEND, CHANGE_APPEND, CHANGE_APPEND, CHANGE_APPEND,
    CHANGE_APPLY,   CHANGE_APPLY,  CHANGE_LOAD,   CHANGE_LOAD,   CHANGE_COMMIT,
    CHANGE_REPLACE, CHANGE_RECORD, CHANGE_VOTE,   CHANGE_PIN,
};
static const enum change_kind rare_kinds[] = {CHANGE_RESET, CHANGE_REPLICA, CHANGE_REMOVE};

#define PICK(random, array) ((array)[random_next(random) % COUNT_OF(array)])

static struct change random_change(struct random *random, const struct rig_group *group)
{
    static const size_t largest_sizes[] = {0, 20, 20, 200, 200, 200, 3000};
    const struct wal_state *state = &group->model.state;
    struct change change = {.group = group->id};
    change.kind =
        random_one_in(random, 60) ? PICK(random, rare_kinds) : PICK(random, weighted_kinds);
    change.size = random_one_in(random, 300) ? 50 * KIB : PICK(random, largest_sizes);
    change.size = random_between(random, 0, change.size);
    change.number = random_between(random, state->base_index, state->last_index);
    if (change.kind == CHANGE_APPEND)
        change.number = random_between(random, 1, 3);
    else if (change.kind == CHANGE_REPLACE)
        change.number = random_between(random, state->commit_index, state->last_index) + 1;
    else if (change.kind == CHANGE_RESET || change.kind == CHANGE_REPLICA)
        change.number = random_between(random, 0, state->last_index + 20);
    else if (change.kind == CHANGE_LOAD && change.number == state->base_index)
        change.kind = CHANGE_VOTE;
    else if (change.kind == CHANGE_PIN && !random_one_in(random, 8))
        change.number = UINT64_MAX;
    return change;
}

static void make_changes(struct timer *timer)
{
    struct rig_writer *writer = CONTAINER_OF(timer, struct rig_writer, timer);
    struct rig *rig = writer->rig;
    struct random *random = world_random(rig->world);
    for (uint64_t left = random_between(random, 1, 3 * rig->writer_count); left; left--) {
        /* The higher ids lie idle for long, so that reclaiming has to carry them. */
        uint64_t highest = random_one_in(random, 30) ? GROUP_COUNT - 1 : RIG_MOST_WRITERS;
        struct rig_group *group = &rig->groups[random_between(random, 0, highest)];
        if (writer_of(group) != writer)
            continue;
        rig_change(rig, random_change(random, group));
        if (group->log && random_one_in(random, 10))
            rig_check(group);
    }
    timer_start(writer->loop, timer, random_between(random, 0, 2), make_changes);
}

static void begin_changes(struct host *host, void *context)
{
    (void)host;
    struct rig *rig = context;
    for (unsigned i = 0; i < rig->writer_count; i++)
        timer_start(rig->writers[i].loop, &rig->writers[i].timer, 0, make_changes);
}

static bool is_down(void *machine)
{
    return !machine_is_up(machine);
}

static void choose_options(struct rig *rig)
{
    struct random *random = world_random(rig->world);
    struct wal_options *options = &rig->options;
    options->writers = (unsigned)random_between(random, 1, RIG_MOST_WRITERS);
    options->segment_bytes = 4 * KIB * random_between(random, 1, 12);
    options->keep_bytes = options->segment_bytes * random_between(random, 0, 6);
    rig->pins_may_break = !random_one_in(random, 4);
    options->limit_bytes =
        rig->pins_may_break ? options->keep_bytes * random_between(random, 1, 3) : GIB;
    options->cache_bytes = random_one_in(random, 4) ? 0 : random_between(random, 0, 64 * KIB);
    struct world_conditions *conditions = world_conditions(rig->world);
    conditions->slow_job_one_in = random_between(random, 10, 200);
    conditions->job_us[LANE_BULK] = random_between(random, 100, 5000);
}

/* Until the armed crash, or for `limit_ms`. */
static void live(struct rig *rig, uint64_t limit_ms)
{
    if (rig_start(rig) && machine_call(rig->machine, begin_changes, rig))
        world_run_until(rig->world, is_down, rig->machine, limit_ms);
    if (rig->error.type || machine_failure(rig->machine))
        fail_msg("%s", rig->error.type ? rig->error.message : machine_failure(rig->machine));
}

struct outcome {
    uint64_t digest, compactions, loads;
};

static struct outcome run_seed(uint64_t seed)
{
    running_seed = seed;
    struct rig *rig = rig_create(seed, GROUP_COUNT);
    struct random *random = world_random(rig->world);
    for (int i = 0; i < CRASHES_A_SEED; i++) {
        enum crash crash = random_one_in(random, 3) ? CRASH_KILL : CRASH_POWER;
        choose_options(rig);
        machine_arm_crash(rig->machine,
                          random_between(random, 1, random_one_in(random, 3) ? 8 : 600), crash);
        live(rig, random_between(random, 1, 400));
        machine_crash(rig->machine, crash);
    }
    machine_arm_crash(rig->machine, 0, CRASH_POWER);
    rig_restart(rig);
    struct outcome outcome = {world_digest(rig->world), rig->compactions, rig->loads};
    rig_destroy(rig);
    running_seed = 0;
    return outcome;
}

static void random_changes_survive_random_crashes(void **state)
{
    (void)state;
    uint64_t compactions = 0;
    uint64_t loads = 0;
    for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
        struct outcome outcome = run_seed(seed);
        compactions += outcome.compactions;
        loads += outcome.loads;
    }
    assert_true(compactions > 0 && loads > 0);
}

/* Says how often the log was compacted before the crash. */
static uint64_t crash_at(uint64_t operation, enum crash crash)
{
    struct rig *rig = rig_create(first_seed, GROUP_COUNT);
    rig->options.writers = 2;
    rig->options.limit_bytes = rig->options.keep_bytes = 64 * KIB;
    rig->pins_may_break = true;
    machine_arm_crash(rig->machine, operation, crash);
    live(rig, 10000);
    assert_false(machine_is_up(rig->machine));
    uint64_t compactions = rig->compactions;

    /* What is written after a recovery must last too, with no later sync of the directory. */
    machine_stall(rig->machine, LANE_BULK, true);
    live(rig, 20);
    rig_restart(rig);
    rig_destroy(rig);
    return compactions;
}

static void a_crash_may_come_at_every_disk_operation(void **state)
{
    (void)state;
    uint64_t compactions = 0;
    running_seed = first_seed;
    for (uint64_t operation = 1; operation <= 400; operation++)
        compactions += crash_at(operation, CRASH_POWER) + crash_at(operation, CRASH_KILL);
    running_seed = 0;
    assert_true(compactions > 0);
}

static void a_seed_replays_exactly(void **state)
{
    (void)state;
    uint64_t digest = run_seed(first_seed).digest;
    assert_int_not_equal(run_seed(first_seed + 1).digest, digest);
    assert_int_equal(run_seed(first_seed).digest, digest);
}

static int name_failed_seed(void **state)
{
    (void)state;
    if (running_seed)
        print_error("The seed was %" PRIu64 ".\n", running_seed);
    return 0;
}

int main(int count, char **arguments)
{
    if (count == 3) {
        first_seed = strtoull(arguments[1], NULL, 10);
        seed_count = strtoull(arguments[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(random_changes_survive_random_crashes, name_failed_seed),
        cmocka_unit_test_teardown(a_crash_may_come_at_every_disk_operation, name_failed_seed),
        cmocka_unit_test_teardown(a_seed_replays_exactly, name_failed_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The Raft log's contract, story by story. Each restart compares the whole log with its model. */
#include "host/file.h"
#include "unit.h"
#include "wal_rig.h"

enum {
    BUSY = 1, /* the group that fills the log */
    FRAME_BITS = FILE_BLOCK_SIZE * 8,
};

static int set_up(void **state)
{
    struct rig *rig = *state = rig_create(1, 4);
    world_conditions(rig->world)->slow_job_one_in = 0;
    world_conditions(rig->world)->job_us[LANE_BULK] = 500;
    return 0;
}

static int tear_down(void **state)
{
    rig_destroy(*state);
    return 0;
}

static struct rig *started(void **state)
{
    assert_true(rig_start(*state));
    return *state;
}

static const struct wal_state *state_of(const struct rig *rig, uint64_t id)
{
    return wal_state(rig->groups[id].log);
}

/* Writes about this much, a block a sync, and applies it. */
static void fill(struct rig *rig, size_t bytes)
{
    for (size_t written = 0; written < bytes; written += FILE_BLOCK_SIZE) {
        rig_do(rig, (struct change){CHANGE_APPEND, BUSY, 1, 3000});
        rig_begin(rig, (struct change){CHANGE_APPLY, BUSY, 0, 0});
    }
    world_run(rig->world, 100);
}

static void assert_refused(struct rig *rig, const char *cause)
{
    machine_crash(rig->machine, CRASH_POWER);
    assert_false(rig_start(rig));
    assert_non_null(strstr(rig->error.message, cause));
}

static void synced_changes_survive_a_power_cut(void **state)
{
    struct rig *rig = started(state);
    rig_do(rig, (struct change){CHANGE_RESET, 2, 10, 0});
    rig_do(rig, (struct change){CHANGE_VOTE, 2, 7, 0});
    rig_do(rig, (struct change){CHANGE_APPEND, 2, 5, 100});
    rig_do(rig, (struct change){CHANGE_REPLACE, 2, 13, 50});
    rig_do(rig, (struct change){CHANGE_RECORD, 2, 12, 0});
    rig_restart(rig);
    assert_int_equal(wal_recovered_count(rig->wal), 1);
    assert_int_equal(state_of(rig, 2)->vote, 7);
    assert_int_equal(state_of(rig, 2)->base_index, 10);
    assert_int_equal(state_of(rig, 2)->commit_index, 12);
    assert_int_equal(state_of(rig, 2)->last_index, 13);
}

static void a_commit_index_travels_with_the_next_change(void **state)
{
    struct rig *rig = started(state);
    rig_do(rig, (struct change){CHANGE_APPEND, 0, 3, 10});
    rig_begin(rig, (struct change){CHANGE_COMMIT, 0, 2, 0});
    assert_int_equal(wal_backlog(rig->writers[0].writer), 0);
    rig_do(rig, (struct change){CHANGE_APPEND, 0, 1, 10});
    rig_restart(rig);
    assert_int_equal(state_of(rig, 0)->commit_index, 2);
}

static void waiting_writers_share_one_sync(void **state)
{
    struct rig *rig = *state;
    rig->options.writers = 3;
    started(state);
    world_run(rig->world, 100);
    machine_stall(rig->machine, LANE_LOG, true);
    for (uint64_t id = 0; id < 4; id++)
        rig_begin(rig, (struct change){CHANGE_APPEND, id, 2, 100});
    world_run(rig->world, 250);
    rig_begin(rig, (struct change){CHANGE_PIN, 0, 0, 0}); /* so that the loops read the clock */
    struct wal_writer *writer = rig->writers[1].writer;
    assert_int_equal(wal_waiting_ms(writer), 250);
    assert_in_range(wal_backlog(writer), 200, 400);
    assert_int_equal(wal_latest_ticket(writer), wal_synced_ticket(writer) + 1);

    uint64_t operations = machine_disk_operations(rig->machine);
    machine_stall(rig->machine, LANE_LOG, false);
    rig_await_syncs(rig);
    assert_int_equal(machine_disk_operations(rig->machine) - operations, 2); /* a write, a sync */
    assert_int_equal(wal_waiting_ms(writer), 0);
    assert_int_equal(wal_backlog(writer), 0);
    rig_restart(rig);
}

static void a_failed_sync_stops_the_node(void **state)
{
    struct rig *rig = started(state);
    machine_fail_syncs(rig->machine, true);
    rig_begin(rig, (struct change){CHANGE_APPEND, 0, 1, 10});
    world_run(rig->world, 100);
    assert_non_null(strstr(machine_failure(rig->machine), "cannot sync"));
    assert_int_equal(rig->writers[0].synced_ticket, 0);
}

static void the_largest_entry_outgrows_its_segment(void **state)
{
    struct rig *rig = started(state);
    rig_do(rig, (struct change){CHANGE_APPEND, 0, 1, 16 * MIB});
    world_run(rig->world, 100);
    assert_in_range(machine_heap_bytes(rig->machine), 0, MIB);
    rig_restart(rig);
    assert_int_equal(wal_entry(rig->groups[0].log, 1).size, 16 * MIB);
}

static void a_bad_last_frame_is_a_torn_tail(void **state)
{
    struct rig *rig = started(state);
    rig_do(rig, (struct change){CHANGE_APPEND, 0, 1, 100});
    rig_do(rig, (struct change){CHANGE_APPEND, 0, 1, 10000});
    rig->writers[0].synced_ticket--; /* as if that sync had not finished */
    assert_true(machine_flip_bit(rig->machine, rig_files(rig).paths[0], 2 * FRAME_BITS));
    rig_restart(rig);
    assert_int_equal(state_of(rig, 0)->last_index, 1);

    /* Even if its missing part turns up after all, it stays cut off. */
    assert_true(machine_flip_bit(rig->machine, rig_files(rig).paths[0], 2 * FRAME_BITS));
    rig_restart(rig);
    rig_do(rig, (struct change){CHANGE_APPEND, 0, 2, 100});
    rig_restart(rig);
    assert_int_equal(state_of(rig, 0)->last_index, 3);
}

static void a_bad_frame_before_the_last_is_damage(void **state)
{
    static const uint64_t bits[] = {0, 8 * 16, 8 * 47, 8 * 48, 8 * 2000};
    struct rig *rig = started(state);
    fill(rig, 17 * FILE_BLOCK_SIZE); /* two segments of eight frames, and one frame more */
    struct rig_files files = rig_files(rig);
    for (size_t frame = 0; frame < 16; frame++) {
        for (size_t i = 0; i < COUNT_OF(bits); i++) {
            uint64_t bit = frame % 8 * FRAME_BITS + bits[i];
            assert_true(machine_flip_bit(rig->machine, files.paths[frame / 8], bit));
            assert_refused(rig, "cannot be read");
            assert_true(machine_flip_bit(rig->machine, files.paths[frame / 8], bit));
        }
    }
    rig_restart(rig); /* refusing it has changed nothing */
}

static void rename_file(struct host *host, void *paths)
{
    struct error error;
    assert_int_equal(file_rename(host, ((char **)paths)[0], ((char **)paths)[1], &error), 0);
    assert_int_equal(directory_sync(host, "data/log", &error), 0);
}

static void a_missing_segment_is_damage(void **state)
{
    struct rig *rig = started(state);
    fill(rig, MIB);
    struct rig_files files = rig_files(rig);
    for (size_t i = 0; i < 3; i++) {
        machine_call(rig->machine, rename_file, (char *[]){files.paths[i], "data/log/aside"});
        assert_refused(rig, "is missing");
        machine_call(rig->machine, rename_file, (char *[]){"data/log/aside", files.paths[i]});
    }
    rig_restart(rig);
}

static void a_load_brings_back_a_run_of_evicted_entries(void **state)
{
    struct rig *rig = *state;
    rig->options.keep_bytes = GIB;
    started(state);
    for (int i = 0; i < 30; i++)
        rig_do(rig, (struct change){CHANGE_APPEND, 0, 100, KIB});
    world_run(rig->world, 100);
    assert_in_range(rig_check(&rig->groups[0]), 1, 16);
    assert_non_null(wal_entry(rig->groups[0].log, 3000).data);

    rig_begin(rig, (struct change){CHANGE_LOAD, 0, 5, 0});
    rig_begin(rig, (struct change){CHANGE_LOAD, 0, 2000, 0});
    world_run(rig->world, 100);
    assert_int_equal(rig->loads, 1);
    assert_in_range(rig_check(&rig->groups[0]), 900, 1024 + 16);
    assert_null(wal_entry(rig->groups[0].log, 2000).data);
}

static void a_load_of_a_damaged_entry_stops_the_node(void **state)
{
    struct rig *rig = started(state);
    fill(rig, 64 * KIB);
    assert_true(machine_flip_bit(rig->machine, rig_files(rig).paths[0], 8 * 1000));
    rig_begin(rig, (struct change){CHANGE_LOAD, BUSY, 1, 0});
    world_run(rig->world, 100);
    assert_non_null(strstr(machine_failure(rig->machine), "damaged"));
    assert_int_equal(rig->loads, 0);
}

static void reclaiming_bounds_the_log_with_few_flushes(void **state)
{
    struct rig *rig = started(state);
    fill(rig, 4 * MIB);
    assert_in_range(rig_files(rig).bytes, 128 * KIB, 512 * KIB);
    assert_in_range(rig->flushes, 16, 32); /* for 128 segments */
    assert_in_range(state_of(rig, BUSY)->last_index - state_of(rig, BUSY)->base_index, 24, 80);
    assert_in_range(machine_heap_bytes(rig->machine), 0, 128 * KIB);
    rig_restart(rig);
}

static void what_piles_up_during_a_run_is_reclaimed_after_it(void **state)
{
    struct rig *rig = started(state);
    rig_do(rig, (struct change){CHANGE_APPEND, 0, 1, 100}); /* to be carried, after a read */
    machine_stall(rig->machine, LANE_READ, true);
    fill(rig, 2 * MIB);
    assert_int_equal(rig->flushes, 1);
    machine_stall(rig->machine, LANE_READ, false);
    world_run(rig->world, 100);
    assert_in_range(rig_files(rig).bytes, 0, 512 * KIB);
}

static void idle_and_removed_groups_stay_as_they_were(void **state)
{
    struct rig *rig = started(state);
    rig_do(rig, (struct change){CHANGE_VOTE, 0, 5, 0});
    rig_do(rig, (struct change){CHANGE_APPEND, 2, 3, 100});
    rig_do(rig, (struct change){CHANGE_APPLY, 2, 0, 0});
    rig_do(rig, (struct change){CHANGE_APPEND, 2, 2, 100}); /* never applied */
    rig_do(rig, (struct change){CHANGE_APPEND, 3, 3, 100});
    fill(rig, 100 * KIB);
    rig_do(rig, (struct change){CHANGE_REMOVE, 3, 0, 0});
    fill(rig, MIB);
    assert_in_range(rig_files(rig).bytes, 0, 512 * KIB);
    rig_restart(rig);
    assert_int_equal(wal_recovered_count(rig->wal), 3);
    assert_int_equal(state_of(rig, 0)->vote, 5);
    assert_int_equal(state_of(rig, 2)->base_index, 3);
    assert_int_equal(state_of(rig, 2)->last_index, 5);
}

static void unapplied_entries_are_kept_past_the_limit(void **state)
{
    struct rig *rig = *state;
    rig->options.limit_bytes = 512 * KIB;
    started(state);
    for (int i = 0; i < 24; i++)
        rig_do(rig, (struct change){CHANGE_APPEND, 0, 16, 16 * KIB});
    fill(rig, 8 * MIB);
    assert_in_range(rig->flushes, 1, 8); /* carrying them must not become all that the log does */
    rig_restart(rig);
    assert_int_equal(state_of(rig, 0)->base_index, 0);
}

static void effects_that_are_held_back_are_written_back_once_they_are_in_the_way(void **state)
{
    struct rig *rig = started(state);
    fill(rig, 32 * KIB);
    rig_do(rig, (struct change){CHANGE_HOLD, BUSY, 2, 0});
    fill(rig, 128 * KIB);
    assert_int_equal(rig->groups[BUSY].write_backs, 0);
    fill(rig, 512 * KIB);
    world_run(rig->world, 500);
    assert_int_equal(rig->groups[BUSY].write_backs, 2);
    assert_true(state_of(rig, BUSY)->base_index > 2);
    assert_in_range(rig_files(rig).bytes, 0, 768 * KIB);
    rig_restart(rig);
}

static void a_pin_holds_until_the_limit(void **state)
{
    struct rig *rig = *state;
    rig->options.limit_bytes = MIB;
    started(state);
    rig_do(rig, (struct change){CHANGE_PIN, BUSY, 2, 0});
    fill(rig, 900 * KIB);
    assert_int_equal(rig->flushes, 0);
    rig->pins_may_break = true;
    fill(rig, 2 * MIB);
    assert_in_range(state_of(rig, BUSY)->last_index - state_of(rig, BUSY)->base_index, 200, 280);

    rig_do(rig, (struct change){CHANGE_PIN, BUSY, UINT64_MAX, 0});
    fill(rig, 64 * KIB);
    assert_in_range(rig_files(rig).bytes, 0, 512 * KIB);
    rig_restart(rig);
}

static void nothing_is_reclaimed_until_all_groups_are_claimed(void **state)
{
    struct rig *rig = started(state);
    rig_do(rig, (struct change){CHANGE_VOTE, 0, 5, 0});
    rig->leaves_one_unclaimed = true;
    rig_restart(rig);
    fill(rig, MIB);
    assert_int_equal(rig->flushes, 0);
    rig_begin(rig, (struct change){CHANGE_PIN, 0, 0, 0});
    world_run(rig->world, 100);
    assert_int_equal(rig->flushes, 1);
}

static void on_a_full_disk_the_log_turns_over_in_its_own_space(void **state)
{
    struct rig *rig = *state;
    rig->options.keep_bytes = GIB;
    rig->options.segment_bytes = 128 * KIB;
    rig->pins_may_break = true;
    started(state);
    rig_do(rig, (struct change){CHANGE_PIN, BUSY, 0, 0});
    fill(rig, 300 * KIB);
    machine_set_free_bytes(rig->machine, 0);
    fill(rig, 4 * MIB);
    rig_restart(rig);
}

static void fall_short_of_space(struct host *host, void *rig)
{
    (void)host;
    wal_set_short_of_space(((struct rig *)rig)->wal, true);
}

static void when_space_is_short_even_an_idle_log_gives_up_its_pins(void **state)
{
    struct rig *rig = started(state);
    rig->pins_may_break = true;
    rig_do(rig, (struct change){CHANGE_PIN, BUSY, 0, 0});
    fill(rig, MIB);
    assert_int_equal(state_of(rig, BUSY)->base_index, 0);
    machine_call(rig->machine, fall_short_of_space, rig);
    world_run(rig->world, 1000);
    assert_int_not_equal(state_of(rig, BUSY)->base_index, 0);
    rig_restart(rig);
}

static void a_log_whose_flush_is_stuck_says_when_it_has_grown_too_far(void **state)
{
    struct rig *rig = *state;
    rig->options.keep_bytes = 0;
    started(state);
    world_run(rig->world, 100);
    machine_stall(rig->machine, LANE_BULK, true);
    fill(rig, MIB);
    assert_false(wal_is_overrun(rig->writers[0].writer));
    fill(rig, 4 * MIB);
    assert_true(wal_is_overrun(rig->writers[0].writer));
    machine_stall(rig->machine, LANE_BULK, false);
    world_run(rig->world, 1000);
    assert_false(wal_is_overrun(rig->writers[0].writer));
}

static void ten_thousand_idle_groups_are_cheap(void **state)
{
    tear_down(state);
    struct rig *rig = *state = rig_create(1, 10000);
    rig->options.segment_bytes = 256 * KIB;
    rig->options.keep_bytes = 4 * MIB;
    started(state);
    for (uint64_t id = 0; id < rig->group_count; id++) {
        rig_begin(rig, (struct change){CHANGE_APPEND, id, 1, 10});
        rig_begin(rig, (struct change){CHANGE_APPLY, id, 0, 0});
    }
    fill(rig, 12 * MIB);
    assert_int_equal(state_of(rig, 9999)->base_index, 1);
    assert_in_range(rig->flushes, 3, 8);
    assert_in_range(machine_heap_bytes(rig->machine), 0, 400 * rig->group_count);
    uint64_t operations = machine_disk_operations(rig->machine);
    world_run(rig->world, 60000);
    assert_int_equal(machine_disk_operations(rig->machine), operations);
    rig_restart(rig);
}

#define STORY(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(synced_changes_survive_a_power_cut),
        STORY(a_commit_index_travels_with_the_next_change),
        STORY(waiting_writers_share_one_sync),
        STORY(a_failed_sync_stops_the_node),
        STORY(the_largest_entry_outgrows_its_segment),
        STORY(a_bad_last_frame_is_a_torn_tail),
        STORY(a_bad_frame_before_the_last_is_damage),
        STORY(a_missing_segment_is_damage),
        STORY(a_load_brings_back_a_run_of_evicted_entries),
        STORY(a_load_of_a_damaged_entry_stops_the_node),
        STORY(reclaiming_bounds_the_log_with_few_flushes),
        STORY(what_piles_up_during_a_run_is_reclaimed_after_it),
        STORY(idle_and_removed_groups_stay_as_they_were),
        STORY(unapplied_entries_are_kept_past_the_limit),
        STORY(effects_that_are_held_back_are_written_back_once_they_are_in_the_way),
        STORY(a_pin_holds_until_the_limit),
        STORY(nothing_is_reclaimed_until_all_groups_are_claimed),
        STORY(on_a_full_disk_the_log_turns_over_in_its_own_space),
        STORY(when_space_is_short_even_an_idle_log_gives_up_its_pins),
        STORY(a_log_whose_flush_is_stuck_says_when_it_has_grown_too_far),
        STORY(ten_thousand_idle_groups_are_cheap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

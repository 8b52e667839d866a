/* Disks that are nearly or wholly full. */
#include "sim/scene.h"

#define SHORT_BYTES (500 * MIB)
#define AMPLE_BYTES (100 * GIB)

enum {
    NOTICE_MS = 400
};

static void set_all_free_bytes(uint64_t bytes)
{
    for (size_t node = 0; node < cluster->node_count; node++)
        machine_set_free_bytes(machine(node), bytes);
}

static void assert_recovers(void)
{
    set_all_free_bytes(AMPLE_BYTES);
    run(NOTICE_MS);
    for (size_t node = 0; node < cluster->node_count; node++) {
        assert_true(machine_is_up(machine(node)));
        EXPECT(put(node, 0, 0, 100), 200, "");
    }
    MUST(invariants_settle(cluster));
    assert_null(strstr(status(A1), "\"short_of_space\":true"));
}

/* More than a segment holds, so that the log runs out before the node has noticed. */
static void send_burst(struct sim_call *calls[], unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        calls[i] = put(i % 3, i, 0, 7000);
}

static void a_leader_whose_disk_fills_at_once_stays_up_and_is_succeeded(void **state)
{
    (void)state;
    scene_create(3);
    cluster_set(cluster, "memtable_bytes", "64KiB");
    cluster_set(cluster, "log_bytes", "4MiB"); /* so that the writes' fates can be looked up */
    scene_start();
    place(TABLE, A1, B1, C1, B1);
    machine_set_free_bytes(machine(B1), 0);
    struct sim_call *calls[60];
    send_burst(calls, COUNT_OF(calls));
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        EXPECT(calls[i], 200, "");
    /* The followers may commit the whole burst before it has noticed. */
    AWAIT(!holding(B1, partition_of(TABLE, 0).id).leads, NOTICE_MS);
    assert_int_equal(count_items(B1), COUNT_OF(calls));
    assert_non_null(strstr(status(A1), "\"short_of_space\":true"));

    /* It cannot store the news of this restart. */
    machine_crash(machine(C1), CRASH_KILL);
    restart(C1);
    assert_int_equal(hits(increment(B1)), 1);
    assert_recovers();
}

static void when_all_disks_fill_at_once_writes_are_throttled(void **state)
{
    (void)state;
    scene_create(3);
    scene_start();
    assert_int_equal(hits(increment(A1)), 1);
    run(NOTICE_MS);
    set_all_free_bytes(0);
    struct sim_call *calls[60];
    send_burst(calls, COUNT_OF(calls));
    run(NOTICE_MS);
    for (size_t node = A1; node <= C1; node++)
        EXPECT(increment(node), 400, "ThrottlingException");
    assert_recovers();
    assert_int_equal(hits(read_counter(A1, true)), 1);
}

static void while_space_is_short_only_deletes_are_taken(void **state)
{
    (void)state;
    scene_create(3);
    scene_start();
    EXPECT(create_table(A1, "other", false), 200, "");
    fill(2, 100);
    machine_set_free_bytes(machine(A1), SHORT_BYTES);
    run(NOTICE_MS);
    EXPECT(put(A1, 2, 0, 100), 200, "");

    set_all_free_bytes(SHORT_BYTES);
    run(NOTICE_MS);
    EXPECT(put(A1, 3, 0, 100), 400, "ThrottlingException");
    EXPECT(cluster_send(cluster, B1, "DeleteItem",
                        "{'TableName':'" TABLE
                        "','Key':{'pk':{'S':'p00000'},'sk':{'S':'s00000'}}}"),
           200, "");
    assert_int_equal(count_items(C1), 2);
    EXPECT(cluster_send(cluster, C1, "DeleteTable", "{'TableName':'other'}"), 200, "");
    AWAIT(share(A1).replicas == 2, 1000);
    assert_recovers();
}

static void a_snapshot_that_runs_out_of_space_is_sent_again(void **state)
{
    (void)state;
    scene_create(3);
    cluster_set(cluster, "move_bytes_per_s", "1MiB");
    scene_start();
    uint64_t partition = partition_of(TABLE, 0).id;
    machine_crash(machine(C1), CRASH_KILL);
    fill(400, 7000);
    restart(C1);
    run(500);
    machine_set_free_bytes(machine(C1), 0);
    run(5000);
    assert_int_equal(holding(C1, partition).item_count, 0);
    assert_recovers();
    assert_int_equal(holding(C1, partition).item_count, 400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_leader_whose_disk_fills_at_once_stays_up_and_is_succeeded),
        SCENE_TEST(when_all_disks_fill_at_once_writes_are_throttled),
        SCENE_TEST(while_space_is_short_only_deletes_are_taken),
        SCENE_TEST(a_snapshot_that_runs_out_of_space_is_sent_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

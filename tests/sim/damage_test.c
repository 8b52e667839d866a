/* A node whose log or store is damaged. */
#include "host/file.h"
#include "sim/damage.h"
#include "sim/scene.h"

#define REBUILT "\"rebuilt_after_damage\":{"

enum {
    ITEMS = 20
};

static void start_with_items(void)
{
    scene_start();
    fill(ITEMS, 100);
    MUST(invariants_settle(cluster));
}

static void await_whole_cluster(void)
{
    MUST(cluster_start_all(cluster));
    MUST(invariants_settle(cluster));
    for (size_t node = A1; node <= C1; node++)
        assert_int_equal(holding(node, partition_of(TABLE, 0).id).item_count, ITEMS);
}

static void list_data(struct host *host, void *context)
{
    WORLD_OUTSIDE();
    char **names = NULL;
    size_t count = 0;
    struct error error;
    const char **text = context;
    assert_int_equal(directory_list(host, "/data", &cluster->arena, &names, &count, &error), 0);
    for (size_t i = 0; i < count; i++)
        *text = arena_format(&cluster->arena, "%s%s ", *text, names[i]);
}

static void assert_rebuilt(size_t node, const char *cause)
{
    await_whole_cluster();
    const char *report = strstr(status(A1), REBUILT);
    assert_non_null(report);
    assert_non_null(strstr(report, cause));
    assert_null(strstr(report + 1, REBUILT));
    const char *old = strstr(report, "former_id") + strlen("former_id\":\"");
    const char *names = "";
    machine_call(machine(node), list_data, (void *)&names);
    assert_string_equal(
        names,
        arena_format(&cluster->arena,
                     "damaged-%.16s-log damaged-%.16s-store identity log peers store ", old, old));
}

static void stop_with_damaged_log(size_t node)
{
    assert_true(damage_log(cluster, node));
    machine_crash(machine(node), CRASH_KILL);
}

static void a_damaged_log_is_set_aside_and_the_node_rebuilt(void **state)
{
    (void)state;
    scene_create(3);
    start_with_items();
    stop_with_damaged_log(C1);
    assert_false(cluster_start(cluster, C1));
    assert_rebuilt(C1, "the Raft log in /data/log is damaged");

    machine_crash(machine(C1), CRASH_POWER);
    assert_rebuilt(C1, "the Raft log in /data/log is damaged");
}

static void a_leader_that_finds_its_store_damaged_stops_and_is_rebuilt(void **state)
{
    (void)state;
    scene_create(3);
    start_with_items();
    place(TABLE, A1, B1, C1, C1);
    machine_damage_store(machine(C1));
    AWAIT((cluster_await(cluster_send(cluster, A1, "Stator.Check", "{}")),
           !machine_is_up(machine(C1))),
          60000);
    assert_int_equal(count_items(A1), ITEMS);
    restart(C1);
    assert_int_equal(share(C1).replicas, 0);
    assert_rebuilt(C1, "checksum mismatch");
}

static void the_fresh_start_survives_a_crash_at_every_point(void **state)
{
    bool crashed = true;
    for (uint64_t point = 2; crashed; point++) {
        scene_create(3);
        start_with_items();
        stop_with_damaged_log(C1);
        uint64_t end = machine_disk_operations(machine(C1)) + point / 2;
        machine_arm_crash(machine(C1), point / 2, point % 2 ? CRASH_POWER : CRASH_KILL);
        for (unsigned starts = 0; !cluster_start(cluster, C1); starts++)
            assert_in_range(starts, 0, 1);
        crashed = machine_disk_operations(machine(C1)) >= end;
        machine_arm_crash(machine(C1), 0, CRASH_KILL);
        machine_crash(machine(C1), CRASH_POWER);
        assert_rebuilt(C1, "is damaged");
        scene_destroy(state);
    }
}

static void three_damaged_nodes_found_no_empty_cluster(void **state)
{
    (void)state;
    scene_create(3);
    start_with_items();
    for (size_t node = A1; node <= C1; node++)
        stop_with_damaged_log(node);
    for (size_t node = A1; node <= C1; node++) {
        assert_false(cluster_start(cluster, node));
        restart(node);
    }
    EXPECT(cluster_send(cluster, A1, "ListTables", "{}"), 503, "");
    for (size_t node = A1; node <= C1; node++)
        assert_int_equal(share(node).replicas, 0);
}

static void a_failing_disk_is_not_taken_for_a_damaged_one(void **state)
{
    (void)state;
    scene_create(3);
    start_with_items();
    machine_fail_syncs(machine(C1), true);
    EXPECT(put(A1, 0, 0, 100), 200, "");
    AWAIT(!machine_is_up(machine(C1)), 1000);
    assert_false(cluster_start(cluster, C1));
    machine_fail_syncs(machine(C1), false);
    await_whole_cluster();
    assert_null(strstr(status(A1), REBUILT));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_damaged_log_is_set_aside_and_the_node_rebuilt),
        SCENE_TEST(a_leader_that_finds_its_store_damaged_stops_and_is_rebuilt),
        SCENE_TEST(the_fresh_start_survives_a_crash_at_every_point),
        SCENE_TEST(three_damaged_nodes_found_no_empty_cluster),
        SCENE_TEST(a_failing_disk_is_not_taken_for_a_damaged_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

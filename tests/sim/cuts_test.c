/* Networks that are cut only in part: every node still answers every request. */
#include "sim/scene.h"

/* a2 is a router and holds nothing. */
static void start(size_t leader, size_t coordinator)
{
    scene_create(4);
    cluster->nodes[A2].config.roles = ROLE_ROUTER;
    scene_start();
    place(CATALOG, A1, B1, C1, coordinator);
    place(TABLE, A1, B1, C1, leader);
}

/* The first requests are under way when the cut is noticed. */
static void assert_every_node_serves(void)
{
    uint64_t count = 0;
    for (unsigned round = 0; round < 3; round++, run(2500)) {
        for (size_t turn = 0; turn < cluster->node_count; turn++) {
            size_t node = (A2 + turn) % cluster->node_count;
            assert_int_equal(hits(increment(node)), ++count);
            assert_int_equal(hits(read_counter(node, false)), count);
            assert_int_equal(hits(read_counter((node + 1) % cluster->node_count, true)), count);
            assert_int_equal(count_items(node), 1);
            const char *table = arena_format(&cluster->arena, "table-%u-%zu", round, node);
            EXPECT(create_table(node, table, false), 200, "");
            EXPECT(cluster_send(cluster, node, "ListTables", "{}"), 200, table);
            EXPECT(cluster_send(cluster, node, "DeleteTable", "{'TableName':'%s'}", table), 200,
                   "");
        }
    }
    network_heal(cluster->world);
    MUST(invariants_settle(cluster));
}

enum {
    OUTWARD = 1,
    INWARD = 2,
};

static void cut(size_t node, size_t other, unsigned ways)
{
    network_cut(machine(node), machine(other), ways & OUTWARD);
    network_cut(machine(other), machine(node), ways & INWARD);
}

static void a_follower_is_cut_from_the_leader_which_is_the_coordinator(void **state)
{
    for (unsigned ways = OUTWARD; ways <= (OUTWARD | INWARD); ways++) {
        start(B1, B1);
        cut(A1, B1, ways);
        assert_every_node_serves();
        scene_destroy(state);
    }
}

static void the_leader_is_cut_from_the_coordinator(void **state)
{
    for (unsigned ways = OUTWARD; ways <= (OUTWARD | INWARD); ways++) {
        start(B1, C1);
        cut(B1, C1, ways);
        assert_every_node_serves();
        scene_destroy(state);
    }
}

static void a_router_is_cut_from_the_leader_and_the_coordinator(void **state)
{
    for (unsigned ways = OUTWARD; ways <= (OUTWARD | INWARD); ways++) {
        start(B1, C1);
        cut(A2, B1, ways);
        cut(A2, C1, ways);
        assert_every_node_serves();
        scene_destroy(state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_follower_is_cut_from_the_leader_which_is_the_coordinator),
        SCENE_TEST(the_leader_is_cut_from_the_coordinator),
        SCENE_TEST(a_router_is_cut_from_the_leader_and_the_coordinator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A replica whose rows are changed behind its back. */
#include "sim/scene.h"

enum {
    ITEMS = 10
};

struct tampering {
    uint64_t partition;
    struct bytes key, value;
};

static bool keep_row(void *context, struct bytes key, struct bytes value)
{
    WORLD_OUTSIDE();
    struct tampering *tampering = context;
    tampering->key = arena_copy(&cluster->arena, key);
    tampering->value = arena_copy(&cluster->arena, value);
    return false;
}

/* Copies its last row to a later key, so that all its rows stay readable. */
static void add_row(struct placement *placement, void *context)
{
    struct tampering *tampering = context;
    struct replicas *replicas = placement_replicas(placement);
    struct range range = state_range(replica_state(replicas_find(replicas, tampering->partition)));
    kv_scan(replicas_kv(replicas),
            &(struct kv_scan){NULL, KV_DISK, range, true, keep_row, tampering});
    SCOPED_BUFFER(key);
    buffer_add(&key, tampering->key);
    buffer_add_byte(&key, 'x');
    struct kv_batch *batch = kv_batch_create();
    kv_batch_put(batch, buffer_bytes(&key), tampering->value);
    kv_write(replicas_kv(replicas), batch, KV_DISK);
    kv_batch_destroy(batch);
}

static uint64_t start_with_items(const char *table)
{
    scene_start();
    fill(ITEMS, 100);
    place(table, A1, B1, C1, B1);
    MUST(invariants_settle(cluster));
    return partition_of(table, 0).id;
}

static void tamper(size_t node, uint64_t partition)
{
    cluster->tampered = true;
    cluster_inspect(cluster, node, add_row, &(struct tampering){.partition = partition});
}

static const char *check(size_t via)
{
    return EXPECT(cluster_send(cluster, via, "Stator.Check", "{}"), 200, "");
}

static void assert_rebuilt(size_t node, uint64_t partition, uint64_t old_replica)
{
    assert_int_not_equal(holding(node, partition).replica, old_replica);
    assert_int_equal(count_items(node), ITEMS);
    MUST(invariants_settle(cluster));
    const char *report = strstr(status(A1), "\"rebuilds\":1");
    assert_non_null(report);
    assert_null(strstr(report + 1, "\"rebuilds\":1"));
    const char *verdicts = check(A1);
    assert_null(strstr(verdicts, "differs"));
    assert_null(strstr(verdicts, "incomplete"));
}

static void an_order_finds_and_rebuilds_it_wherever_it_is(void **state)
{
    static const struct {
        const char *table;
        size_t node;
    } cases[] = {{TABLE, C1}, {TABLE, B1}, {CATALOG, C1}, {CATALOG, B1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scene_create(3);
        uint64_t partition = start_with_items(cases[i].table);
        size_t node = cases[i].node;
        uint64_t replica = holding(node, partition).replica;
        tamper(node, partition);
        assert_int_equal(count_items(node), ITEMS + (cases[i].table != CATALOG));
        const char *verdicts = check(A1);
        assert_non_null(strstr(verdicts, "differs"));
        assert_non_null(strstr(verdicts, "\"rebuilding\":true"));
        assert_rebuilt(node, partition, replica);
        scene_destroy(state);
    }
}

static void the_patrol_finds_it_unasked(void **state)
{
    (void)state;
    scene_create(3);
    cluster_set(cluster, "check_every_s", "20");
    uint64_t partition = start_with_items(TABLE);
    uint64_t replica = holding(C1, partition).replica;
    tamper(C1, partition);
    AWAIT(holding(C1, partition).replica != replica, 25000);
    assert_rebuilt(C1, partition, replica);
}

static void nothing_is_rebuilt_unless_two_agree(void **state)
{
    (void)state;
    scene_create(3);
    uint64_t partition = start_with_items(TABLE);
    tamper(B1, partition);
    tamper(C1, partition);
    tamper(C1, partition);
    const char *verdicts = check(A1);
    assert_non_null(strstr(verdicts, "differs"));
    assert_null(strstr(verdicts, "rebuilding"));
    assert_null(strstr(status(A1), "\"rebuilds\":1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(an_order_finds_and_rebuilds_it_wherever_it_is),
        SCENE_TEST(the_patrol_finds_it_unasked),
        SCENE_TEST(nothing_is_rebuilt_unless_two_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The census, and the choices made on it. Node N is in zone (N - 1) % 3. */
#include "placement/balance.h"

#include "rpc/internal.h"
#include "unit.h"

enum {
    MAX_NODES = 12,
    MAX_RECORDS = 120,
    REPAIR_AFTER_MS = 5000,
};

static struct scene {
    struct arena arena;
    struct census census;
    struct resident residents[MAX_NODES];
    Pb__PartitionRecord records[MAX_RECORDS];
    struct candidate candidates[MAX_RECORDS];
    size_t count;
} scene;

static int forget(void **state)
{
    (void)state;
    arena_free(&scene.arena);
    scene = (struct scene){0};
    return 0;
}

static void add_nodes(size_t count)
{
    scene.census = (struct census){scene.residents, count};
    for (size_t i = 0; i < count; i++)
        scene.residents[i] = (struct resident){.id = i + 1, .zone = i % ZONE_COUNT, .up = true};
}

static struct resident *node(uint64_t id)
{
    return census_find(&scene.census, id);
}

/* On nodes 1 to 3, and led by the first. */
static Pb__PartitionRecord *add_partition(uint64_t bytes)
{
    Pb__PartitionRecord *record = &scene.records[scene.count];
    pb__partition_record__init(record);
    scene.candidates[scene.count] = (struct candidate){record, bytes, 0};
    record->id = ++scene.count;
    record->members = message_new(&scene.arena, &pb__membership__descriptor);
    record->members->members = ARENA_ARRAY(&scene.arena, Pb__Member *, ZONE_COUNT);
    for (uint64_t id = 1; id <= ZONE_COUNT; id++) {
        Pb__Member *member = message_new(&scene.arena, &pb__member__descriptor);
        member->node = member->replica = id;
        record->members->members[record->members->n_members++] = member;
        node(id)->replicas++;
        node(id)->bytes += bytes;
    }
    record->next_replica = ZONE_COUNT + 1;
    record->leader = 1;
    node(1)->leaders++;
    return record;
}

static void add_partitions(size_t count, uint64_t bytes)
{
    while (count--)
        add_partition(bytes);
}

static bool move_one(size_t zone)
{
    struct resident *to = NULL;
    const struct candidate *chosen =
        balance_replicas(&scene.census, zone, scene.candidates, scene.count, &to);
    if (!chosen)
        return false;
    assert_int_equal(to->zone, zone);
    Pb__PartitionRecord *record = &scene.records[chosen - scene.candidates];
    *record = census_move(&scene.census, &scene.arena, record, chosen->bytes, to);
    record->members = record->goal;
    record->goal = NULL;
    return true;
}

static bool change_one_leader(void)
{
    struct resident *to = NULL;
    const struct candidate *chosen =
        balance_leaders(&scene.census, scene.candidates, scene.count, &to);
    if (!chosen)
        return false;
    Pb__PartitionRecord *record = &scene.records[chosen - scene.candidates];
    assert_int_equal(record->members->members[to->zone]->node, to->id);
    node(record->leader)->leaders--;
    to->leaders++;
    record->leader = to->id;
    return true;
}

/* Carries out every choice until there is none, which must be soon. Returns the moves made. */
static size_t balance(void)
{
    size_t moves = 0;
    for (size_t round = 0;; round++) {
        assert_true(round <= 2 * scene.count);
        size_t before = moves;
        for (size_t zone = 0; zone < ZONE_COUNT; zone++)
            moves += move_one(zone);
        if (!change_one_leader() && moves == before)
            return moves;
    }
}

static void equal_partitions_are_dealt_out_with_no_move_to_spare(void **state)
{
    (void)state;
    add_nodes(9);
    add_partitions(18, 10 * MIB);
    assert_int_equal(balance(), 3 * 12);
    for (uint64_t id = 1; id <= 9; id++) {
        assert_int_equal(node(id)->replicas, 6);
        assert_in_range(node(id)->leaders, 1, 3);
    }
}

static void any_mix_of_sizes_ends_near_even_and_ordinary_growth_moves_little(void **state)
{
    struct random random = {1};
    for (int trial = 0; trial < 20; trial++) {
        forget(state);
        size_t in_zone = random_between(&random, 2, MAX_NODES / ZONE_COUNT);
        add_nodes(in_zone * ZONE_COUNT);
        for (uint64_t left = random_between(&random, 60, MAX_RECORDS); left; left--)
            add_partition(random_between(&random, 0, 100) * MIB << random_between(&random, 0, 3));
        uint64_t bytes = node(1)->bytes / in_zone;
        assert_true(balance() <= ZONE_COUNT * scene.count);
        for (uint64_t id = 1; id <= scene.census.count; id++) {
            assert_in_range(node(id)->bytes, bytes * 8 / 10, bytes * 12 / 10);
            assert_in_range(10 * node(id)->replicas * in_zone, 8 * scene.count, 12 * scene.count);
        }
        /* The same bytes come and go on one node. A move may follow, but it is never undone. */
        size_t moves = 0;
        for (int swing = 0; swing < 10; swing++) {
            node(1)->bytes += swing % 2 ? -(bytes / 100) : bytes / 100;
            moves += balance();
        }
        assert_true(moves <= 2);
    }
}

static void what_cannot_be_shared_evenly_is_not_passed_to_and_fro(void **state)
{
    (void)state;
    add_nodes(6);
    add_partition(GIB);
    assert_int_equal(balance(), 0);
    add_partitions(2, GIB);
    assert_int_equal(balance(), 3);
}

static void pinned_partitions_keep_their_place_and_their_leader(void **state)
{
    (void)state;
    add_nodes(6);
    for (int i = 0; i < 8; i++)
        add_partition(MIB)->pinned = i > 0;
    assert_int_equal(balance(), 3);
    assert_true(node(1)->replicas == 7 && node(1)->leaders == 7);
    assert_int_equal(scene.records[0].members->members[0]->node, 4);
}

static void nothing_goes_to_a_node_that_is_silent_leaving_or_in_no_zone(void **state)
{
    (void)state;
    add_nodes(7);
    add_partitions(8, MIB);
    node(4)->standing = STANDING_SILENT;
    node(5)->standing = STANDING_LEAVING;
    node(6)->zone = ZONE_COUNT;
    balance();
    for (uint64_t id = 4; id <= 6; id++)
        assert_int_equal(node(id)->replicas + node(id)->leaders, 0);
    assert_true(node(7)->replicas == 4 && node(2)->replicas == 8 && node(3)->replicas == 8);
}

static void a_partition_without_a_quorum_is_not_moved(void **state)
{
    (void)state;
    add_nodes(4);
    add_partitions(8, MIB);
    node(2)->up = node(3)->up = false;
    assert_false(move_one(0));
    node(3)->up = true;
    assert_true(move_one(0));
}

static void the_idlest_partition_changes_its_leader_first(void **state)
{
    (void)state;
    add_nodes(3);
    add_partitions(2, MIB);
    scene.candidates[0].units = 100;
    balance();
    assert_int_equal(scene.records[0].leader, 1);
    assert_int_not_equal(scene.records[1].leader, 1);
}

static void a_new_replica_goes_to_the_emptiest_node_that_serves(void **state)
{
    (void)state;
    add_nodes(7);
    const Pb__PartitionRecord *record = add_partition(MIB);
    node(4)->standing = STANDING_SILENT;
    assert_ptr_equal(census_pick(&scene.census, 0), node(7));

    Pb__PartitionRecord moved = census_move(&scene.census, &scene.arena, record, MIB, node(7));
    assert_true(moved.goal->members[0]->node == 7 && moved.goal->members[0]->replica == 4);
    assert_true(moved.members->members[0]->node == 1 && moved.goal->members[1]->node == 2);
    assert_true(moved.next_replica == 5 && moved.goal->generation == 1 && moved.leader == 7);

    node(7)->standing = STANDING_LEAVING;
    assert_ptr_equal(census_pick(&scene.census, 0), node(1));
    node(1)->standing = STANDING_LEAVING;
    assert_ptr_equal(census_pick(&scene.census, 0), node(4));
    node(4)->standing = STANDING_LEAVING;
    assert_null(census_pick(&scene.census, 0));
}

static const struct acquaintance {
    const char *name, *zone;
    uint64_t down_ms; /* 0 if it is up */
    size_t zone_number;
    enum standing standing;
    bool routes_only, replaced;
} acquaintances[] = {
    {"a1", "a", 0, 0, STANDING_SERVING, false, false},
    {"b1", "b", REPAIR_AFTER_MS - 1, 1, STANDING_SILENT, false, false},
    {"c1", "c", REPAIR_AFTER_MS, 2, STANDING_LEAVING, false, false},
    {"router", "a", 0, 0, STANDING_LEAVING, true, false},
    {"wiped", "b", 1, 1, STANDING_LEAVING, false, true},
    {"wiped", "b", 0, 1, STANDING_SERVING, false, false},
    {"d1", "d", 0, ZONE_COUNT, STANDING_SERVING, false, false},
};

static void introduce(struct rpc *rpc, const struct acquaintance *acquaintance)
{
    Pb__Node *known = message_new(&scene.arena, &pb__node__descriptor);
    rpc->directory->nodes[rpc->directory->n_nodes++] = known;
    known->id = rpc->directory->n_nodes;
    known->name = known->address = (char *)acquaintance->name;
    known->zone = (char *)acquaintance->zone;
    known->stores = !acquaintance->routes_only;
    struct peer *peer = ARENA_NEW(&scene.arena, struct peer);
    peer->worker_count = 1;
    peer->up = !acquaintance->down_ms;
    peer->changed_ms = rpc->loop->now_ms - acquaintance->down_ms;
    peer->links = ARENA_NEW(&scene.arena, struct link *);
    peer->links[0] = ARENA_NEW(&scene.arena, struct link);
    peer->links[0]->state = peer->up ? LINK_OPEN : LINK_AWAITS_HELLO;
    map_put(&rpc->peers, known->id, peer);
}

static void a_census_gives_each_node_its_standing_and_counts_moves_as_done(void **state)
{
    (void)state;
    Pb__Directory directory = PB__DIRECTORY__INIT;
    directory.founders = (uint64_t[]){1, 2, 3};
    directory.nodes = (Pb__Node * [COUNT_OF(acquaintances)]){0};
    struct rpc rpc = {.loop = &(struct loop){.now_ms = 100000}, .directory = &directory};
    for (size_t i = 0; i < COUNT_OF(acquaintances); i++)
        introduce(&rpc, &acquaintances[i]);
    add_nodes(6);
    node(6)->zone = 1;
    Pb__PartitionRecord moving =
        census_move(&scene.census, &scene.arena, add_partition(0), 0, node(6));
    struct catalog catalog = {0};
    map_put(&catalog.partitions, moving.id, &(struct partition){.record = &moving});

    scene.census = census_take(&scene.arena, &catalog, &rpc, REPAIR_AFTER_MS);
    map_free(&catalog.partitions);
    map_free(&rpc.peers);
    for (size_t i = 0; i < COUNT_OF(acquaintances); i++) {
        assert_int_equal(node(i + 1)->zone, acquaintances[i].zone_number);
        assert_int_equal(node(i + 1)->standing, acquaintances[i].standing);
        assert_int_equal(node(i + 1)->replaced, acquaintances[i].replaced);
    }
    assert_true(node(1)->replicas == 1 && node(1)->leaders == 1 && node(1)->moves == 0);
    assert_true(node(2)->replicas == 0 && node(6)->replicas == 1 && node(6)->moves == 1);
}

#define BALANCE_TEST(test) cmocka_unit_test_teardown(test, forget)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BALANCE_TEST(equal_partitions_are_dealt_out_with_no_move_to_spare),
        BALANCE_TEST(any_mix_of_sizes_ends_near_even_and_ordinary_growth_moves_little),
        BALANCE_TEST(what_cannot_be_shared_evenly_is_not_passed_to_and_fro),
        BALANCE_TEST(pinned_partitions_keep_their_place_and_their_leader),
        BALANCE_TEST(nothing_goes_to_a_node_that_is_silent_leaving_or_in_no_zone),
        BALANCE_TEST(a_partition_without_a_quorum_is_not_moved),
        BALANCE_TEST(the_idlest_partition_changes_its_leader_first),
        BALANCE_TEST(a_new_replica_goes_to_the_emptiest_node_that_serves),
        BALANCE_TEST(a_census_gives_each_node_its_standing_and_counts_moves_as_done),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "placement/catalog.h"

#include "unit.h"

static struct arena arena;
static struct catalog catalog;
static struct rows rows;

static int forget(void **state)
{
    (void)state;
    catalog_free(&catalog);
    arena_free(&arena);
    rows = (struct rows){.arena = &arena};
    return 0;
}

static void apply_rows_to(struct catalog *target)
{
    for (size_t i = 0; i < rows.count; i++)
        catalog_apply(target, from_field(rows.rows[i]->key), from_field(rows.rows[i]->value));
    rows.count = 0;
}

static void put_table(uint64_t id, const char *name, Pb__Table__State state)
{
    Pb__Table table = PB__TABLE__INIT;
    table.id = id;
    table.name = (char *)name;
    table.state = state;
    rows_put_table(&rows, &table);
    apply_rows_to(&catalog);
}

static Pb__Membership *on_nodes(const char *digits)
{
    Pb__Membership *membership = message_new(&arena, &pb__membership__descriptor);
    membership->members = ARENA_ARRAY(&arena, Pb__Member *, MAX_MEMBERS);
    for (; *digits; digits++) {
        Pb__Member *member = message_new(&arena, &pb__member__descriptor);
        member->node = (uint64_t)(*digits - '0');
        membership->members[membership->n_members++] = member;
    }
    return membership;
}

static Pb__PartitionRecord record_of(uint64_t table, uint64_t id, const char *start)
{
    Pb__PartitionRecord record = PB__PARTITION_RECORD__INIT;
    record.id = id;
    record.table = table;
    record.start = to_field(bytes_of_text(start));
    record.members = on_nodes("123");
    return record;
}

static void put_partition(Pb__PartitionRecord record)
{
    rows_put_partition(&rows, &record);
    apply_rows_to(&catalog);
}

static void put_node(uint64_t id, Pb__NodeRecord__State state)
{
    Pb__NodeRecord record = PB__NODE_RECORD__INIT;
    record.id = id;
    record.state = state;
    rows_put_node(&rows, &record);
    apply_rows_to(&catalog);
}

/* Table 2 has three partitions, which arrive out of order, and table 3 has one. */
static void put_two_tables(void)
{
    put_table(2, "orders", PB__TABLE__STATE__ACTIVE);
    put_table(3, "carts", PB__TABLE__STATE__ACTIVE);
    put_partition(record_of(2, 12, "t"));
    put_partition(record_of(2, 10, "a"));
    put_partition(record_of(3, 13, "a"));
    put_partition(record_of(2, 11, "m"));
}

static uint64_t holder(const struct catalog *in, uint64_t table, const char *key, bool below)
{
    const struct partition *partition = catalog_locate(in, table, bytes_of_text(key), below);
    return partition ? partition->record->id : 0;
}

static void a_key_is_located_in_its_own_table_from_above_or_below(void **state)
{
    (void)state;
    static const struct {
        uint64_t table;
        const char *key;
        uint64_t at, below;
    } cases[] = {
        {2, "a", 10, 10}, {2, "lz", 10, 10}, {2, "m", 11, 10}, {2, "ma", 11, 11},
        {2, "t", 12, 11}, {2, "z", 12, 12},  {3, "t", 13, 13}, {4, "t", 0, 0},
    };
    put_two_tables();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(holder(&catalog, cases[i].table, cases[i].key, false), cases[i].at);
        assert_int_equal(holder(&catalog, cases[i].table, cases[i].key, true), cases[i].below);
    }
}

static void the_child_of_a_split_gets_its_keys_only_once_it_is_born(void **state)
{
    (void)state;
    put_two_tables();
    Pb__PartitionRecord child = record_of(2, 14, "p");
    child.unborn = true;
    put_partition(child);
    assert_int_equal(holder(&catalog, 2, "q", false), 11);
    child.unborn = false;
    put_partition(child);
    put_partition(child);
    assert_int_equal(holder(&catalog, 2, "q", false), 14);
    assert_int_equal(((const struct layout *)map_get(&catalog.layouts, 2))->count, 4);
}

static void tables_are_kept_in_the_order_of_their_names(void **state)
{
    (void)state;
    put_two_tables();
    put_table(4, "items", PB__TABLE__STATE__ACTIVE);
    put_table(3, "carts", PB__TABLE__STATE__DELETING);
    static const char *const names[] = {"carts", "items", "orders"};
    assert_int_equal(catalog.tables.count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal(catalog.sorted[i]->definition->name, names[i]);
        assert_ptr_equal(catalog_table_named(&catalog, names[i]), catalog.sorted[i]);
        assert_int_equal(catalog_place_after(&catalog, names[i]), i + 1);
    }
    assert_int_equal(catalog_table(&catalog, 3)->state, PB__TABLE__STATE__DELETING);
    assert_null(catalog_table_named(&catalog, "item"));
    assert_null(catalog_table_named(&catalog, "a"));
}

static void
a_deleted_table_takes_its_partitions_and_outlives_the_request_that_holds_it(void **state)
{
    (void)state;
    put_two_tables();
    const Pb__Table *held = table_hold(catalog_table_named(&catalog, "orders"), &arena);
    rows_delete_table(&rows, &catalog, 2);
    apply_rows_to(&catalog);
    assert_null(catalog_table_named(&catalog, "orders"));
    assert_int_equal(holder(&catalog, 2, "m", false), 0);
    assert_int_equal(catalog.partitions.count, 1);
    assert_string_equal(held->name, "orders");
}

static void the_rows_of_a_whole_catalog_make_a_copy(void **state)
{
    (void)state;
    put_two_tables();
    put_node(1, PB__NODE_RECORD__STATE__DRAINING);
    put_node(2, PB__NODE_RECORD__STATE__DRAINING);
    put_node(2, PB__NODE_RECORD__STATE__ACTIVE);
    rows_put_head(&rows, &(struct catalog){.version = 9, .next_table = 4, .next_partition = 14});
    apply_rows_to(&catalog);

    struct catalog copy = {0};
    rows_put_catalog(&rows, &catalog);
    apply_rows_to(&copy);
    assert_true(copy.version == 9 && copy.next_table == 4 && copy.next_partition == 14);
    assert_int_equal(catalog_table_named(&copy, "carts")->definition->id, 3);
    assert_int_equal(holder(&copy, 2, "n", false), 11);
    assert_int_equal(catalog_node_state(&copy, 1), PB__NODE_RECORD__STATE__DRAINING);
    assert_int_equal(copy.nodes.count, 1);
    catalog_free(&copy);
}

static void a_partition_that_is_moving_uses_its_old_and_its_new_node(void **state)
{
    (void)state;
    Pb__PartitionRecord record = record_of(2, 10, "a");
    record.goal = on_nodes("153");
    put_partition(record);
    uint64_t nodes[MAX_MEMBERS];
    assert_int_equal(record_nodes(&record, nodes), 4);
    assert_memory_equal(nodes, ((uint64_t[]){1, 2, 3, 5}), 4 * sizeof *nodes);
    assert_true(catalog_uses_node(&catalog, 2) && catalog_uses_node(&catalog, 5));
    assert_false(catalog_uses_node(&catalog, 4));
}

#define CATALOG_TEST(test) cmocka_unit_test_setup_teardown(test, forget, forget)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CATALOG_TEST(a_key_is_located_in_its_own_table_from_above_or_below),
        CATALOG_TEST(the_child_of_a_split_gets_its_keys_only_once_it_is_born),
        CATALOG_TEST(tables_are_kept_in_the_order_of_their_names),
        CATALOG_TEST(a_deleted_table_takes_its_partitions_and_outlives_the_request_that_holds_it),
        CATALOG_TEST(the_rows_of_a_whole_catalog_make_a_copy),
        CATALOG_TEST(a_partition_that_is_moving_uses_its_old_and_its_new_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "fixture.h"

#include "item/index.h"
#include "item/key.h"
#include "item/schema.h"

#define KEYS "'pk':{'S':'a'},'rank':{'B':'AA=='},'sk':{'N':'1'},'tag':{'S':'t'}"
#define NOW_S UINT64_C(1800000000)

static Pb__Index *by_tag(struct arena *arena)
{
    Pb__Schema *schema = fixture_table(arena, "pk:S sk:N")->schema;
    schema->indexes[0]->row_key = index_row_key(arena, schema->indexes[0]->key, schema->key);
    return index_named(schema, "by_tag");
}

static struct index_row row_of(struct arena *arena, const Pb__Index *index, const char *item)
{
    return index_row_of(arena, index, 9, fixture_item(arena, item));
}

static struct index_row row_with(struct arena *arena, const char *tag, const char *pk, int sk)
{
    return row_of(arena, by_tag(arena),
                  arena_format(arena,
                               "{'tag':%s,'rank':{'B':'AA=='},'pk':{'S':'%s'},'sk':{'N':'%d'}}",
                               tag, pk, sk));
}

static void a_row_key_adds_what_it_lacks_of_the_tables(void **state)
{
    Pb__KeySchema *key = index_row_key(*state, fixture_key(*state, "tag:S sk:N", 1),
                                       fixture_key(*state, "pk:S sk:N", 1));
    assert_int_equal(key->n_partition, 1);
    assert_int_equal(key->n_sort, 2);
    assert_true(bytes_equal(schema_attribute(key, 2).name, BYTES("pk")));
    assert_int_equal(schema_size_limit(schema_attribute(key, 2)), SCHEMA_PARTITION_SIZE_MAX);
}

static void equal_index_keys_are_ordered_by_the_tables_key(void **state)
{
    struct bytes first = row_with(*state, "{'S':'t'}", "a", 9).key;
    struct bytes second = row_with(*state, "{'S':'t'}", "a", 10).key;
    struct bytes third =
        row_with(*state, "{'S':'t'}", fixture_repeat(*state, "", "a", 2048, ""), -1).key;
    assert_int_equal(key_table_id(first), 9);
    assert_true(bytes_compare(first, second) < 0);
    assert_true(bytes_compare(second, third) < 0);
}

static void an_item_without_a_usable_key_has_no_row(void **state)
{
    const char *tags[] = {"{'N':'1'}", "{'S':''}", "{'NULL':true}",
                          fixture_repeat(*state, "{'S':'", "x", 2049, "'}")};
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        assert_int_equal(row_with(*state, tags[i], "a", 1).key.size, 0);
    assert_int_equal(
        row_of(*state, by_tag(*state), "{'pk':{'S':'a'},'sk':{'N':'1'},'tag':{'S':'t'}}").key.size,
        0);
    assert_int_equal(row_of(*state, by_tag(*state), NULL).key.size, 0);
}

static void a_row_is_the_item_of_its_projection(void **state)
{
    const char *whole = "{" KEYS ",'x':{'L':[{'N':'1'}]},'y':{'N':'2'}}";
    const char *expected[] = {
        [PB__INDEX__PROJECTION__ALL] = whole,
        [PB__INDEX__PROJECTION__KEYS_ONLY] = "{" KEYS "}",
        [PB__INDEX__PROJECTION__INCLUDE] = "{" KEYS ",'x':{'L':[{'N':'1'}]}}",
    };
    ProtobufCBinaryData included[] = {to_field(BYTES("x")), to_field(BYTES("absent"))};
    Pb__Index *index = by_tag(*state);
    index->included = included;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        index->projection = (Pb__Index__Projection)i;
        index->n_included = i == PB__INDEX__PROJECTION__INCLUDE ? COUNT_OF(included) : 0;
        assert_true(
            bytes_equal(row_of(*state, index, whole).item, fixture_item(*state, expected[i])));
    }
}

static void only_a_recent_number_of_seconds_is_due(void **state)
{
    const struct {
        const char *value;
        bool has_row, is_due;
    } cases[] = {
        {"'N':'1799999999'", true, true},   {"'N':'1799999999.9'", true, true},
        {"'N':'1.7E9'", true, true},        {"'N':'1800000000'", true, false},
        {"'N':'1000'", true, false},        {"'N':'1799999999000'", false, false},
        {"'N':'1E100'", false, false},      {"'N':'-1799999999'", false, false},
        {"'S':'1799999999'", false, false}, {"'NS':['1799999999']", false, false},
    };
    Pb__Expiry expiry = PB__EXPIRY__INIT;
    expiry.attribute = to_field(BYTES("gone"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bytes item =
            fixture_item(*state, arena_format(*state, "{'gone':{%s}}", cases[i].value));
        assert_int_equal(expiry_row_of(*state, &expiry, BYTES("key"), item).key.size > 0,
                         cases[i].has_row);
        assert_int_equal(expiry_is_due(&expiry, item, NOW_S), cases[i].is_due);
        assert_false(expiry_is_due(NULL, item, NOW_S));
    }
}

static void an_expiry_row_lies_in_one_shard_at_its_second(void **state)
{
    Pb__Expiry expiry = PB__EXPIRY__INIT;
    expiry.attribute = to_field(BYTES("gone"));
    expiry.table = 9;
    struct bytes item = fixture_item(*state, "{'gone':{'N':'1800000000'}}");
    struct bytes key = expiry_row_of(*state, &expiry, BYTES("key"), item).key;
    assert_int_equal(expiry_seconds(key), NOW_S);
    assert_true(bytes_equal(expiry_item_key(key), BYTES("key")));
    size_t holders = 0;
    for (unsigned shard = 0; shard < EXPIRY_SHARDS; shard++) {
        holders += range_holds(expiry_range(*state, 9, shard, NOW_S, NOW_S + 1), key);
        assert_false(range_holds(expiry_range(*state, 9, shard, 0, NOW_S), key));
    }
    assert_int_equal(holders, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_row_key_adds_what_it_lacks_of_the_tables),
        ARENA_TEST(equal_index_keys_are_ordered_by_the_tables_key),
        ARENA_TEST(an_item_without_a_usable_key_has_no_row),
        ARENA_TEST(a_row_is_the_item_of_its_projection),
        ARENA_TEST(only_a_recent_number_of_seconds_is_due),
        ARENA_TEST(an_expiry_row_lies_in_one_shard_at_its_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

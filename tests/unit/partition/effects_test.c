#include "../item/fixture.h"

#include "item/key.h"
#include "partition/effects.h"

#define PK "'pk':{'S':'a'}"
#define PLAIN "{" PK "}"
#define TAGGED(tag, rest) "{" PK ",'tag':{'S':'" tag "'},'rank':{'B':'AA=='}" rest "}"

enum {
    HIDDEN_TABLE = 9
};

static Pb__Table *table_with_index(struct arena *arena, bool global)
{
    Pb__Table *table = fixture_table(arena, "pk:S");
    Pb__Index *index = table->schema->indexes[0];
    index->global = global;
    index->table = global ? HIDDEN_TABLE : 0;
    index->row_key = index_row_key(arena, index->key, table->schema->key);
    return table;
}

static struct effects effects_between(struct arena *arena, const Pb__Table *table,
                                      const char *before, const char *after)
{
    struct item_change change = {
        .before = fixture_item(arena, before), .after = fixture_item(arena, after), .time_ms = 5};
    struct error error;
    assert_int_equal(key_of_item(arena, table, fixture_item(arena, PLAIN), &change.key, &error), 0);
    struct effects effects;
    effects_of(arena, table->schema, &change, &effects);
    return effects;
}

/* A letter for each row, which must lie in that space and table: `d` deletes and `p` puts. */
static void expect_rows(Pb__Row **rows, size_t count, uint64_t prefix, const char *letters)
{
    assert_int_equal(count, strlen(letters));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(key_table_id(from_field(rows[i]->key)), prefix);
        assert_int_equal(rows[i]->value.len ? 'p' : 'd', letters[i]);
    }
}

static void expect_shipment(struct arena *arena, const struct effects *effects, const char *letters)
{
    assert_int_equal(effects->entry.n_rows, 0);
    assert_int_equal(effects->entry.n_lanes, letters[0] != '\0');
    if (!letters[0])
        return;
    assert_int_equal(effects->entry.lanes[0]->feed, HIDDEN_TABLE);
    Pb__Rows *rows =
        message_unpack(arena, &pb__rows__descriptor, from_field(effects->entry.lanes[0]->data));
    expect_rows(rows->rows, rows->n_rows, HIDDEN_TABLE, letters);
}

static void an_index_gets_and_is_charged_for_the_difference(void **state)
{
    const char *large = arena_format(*state, TAGGED("t", ",'x':{'S':'%2500s'}"), "");
    const struct {
        const char *before, *after, *rows;
        uint32_t units;
    } cases[] = {
        {NULL, PLAIN, "", 0},
        {PLAIN, TAGGED("t", ""), "p", 1},
        {TAGGED("t", ""), TAGGED("t", ""), "", 0},
        {large, TAGGED("t", ""), "p", 3},
        {large, TAGGED("u", ""), "dp", 4},
        {large, PLAIN, "d", 3},
        {TAGGED("t", ""), NULL, "d", 1},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        bool global = i % 2;
        const Pb__Table *table = table_with_index(*state, global);
        struct effects effects =
            effects_between(*state, table, cases[i / 2].before, cases[i / 2].after);
        assert_int_equal(effects.unit_count ? effects.units[0]->write_units : 0,
                         cases[i / 2].units);
        if (global)
            expect_shipment(*state, &effects, cases[i / 2].rows);
        else
            expect_rows(effects.entry.rows, effects.entry.n_rows,
                        (uint64_t)SPACE_FIRST_LOCAL_INDEX << 56 | table->id, cases[i / 2].rows);
    }
}

static void a_change_outside_the_projection_is_not_shipped(void **state)
{
    Pb__Table *table = table_with_index(*state, true);
    table->schema->indexes[0]->projection = PB__INDEX__PROJECTION__KEYS_ONLY;
    struct effects effects =
        effects_between(*state, table, TAGGED("t", ""), TAGGED("t", ",'x':{'N':'1'}"));
    expect_shipment(*state, &effects, "");
    assert_int_equal(effects.unit_count, 0);
}

static void a_collection_counts_its_local_rows(void **state)
{
    const char *item = TAGGED("t", "");
    int64_t size = (int64_t)item_size(fixture_item(*state, item));
    const Pb__Table *local = table_with_index(*state, false);
    assert_int_equal(effects_between(*state, local, NULL, item).collection_bytes_change,
                     2 * size + 100);
    assert_int_equal(effects_between(*state, local, item, NULL).collection_bytes_change,
                     -2 * size - 100);
    assert_int_equal(
        effects_between(*state, table_with_index(*state, true), NULL, item).collection_bytes_change,
        size);
}

static void a_new_time_to_live_moves_the_expiry_row_at_no_charge(void **state)
{
    Pb__Table *table = table_with_index(*state, false);
    Pb__Expiry *expiry = table->schema->expiry = message_new(*state, &pb__expiry__descriptor);
    expiry->attribute = to_field(BYTES("gone"));
    expiry->table = HIDDEN_TABLE;
    struct effects effects =
        effects_between(*state, table, "{" PK ",'gone':{'N':'1'}}", "{" PK ",'gone':{'N':'2'}}");
    expect_shipment(*state, &effects, "dp");
    assert_int_equal(effects.unit_count, 0);
}

static const Pb__Change *record_of(struct arena *arena, Pb__Stream__View view, const char *before,
                                   const char *after)
{
    Pb__Table *table = table_with_index(arena, false);
    table->schema->stream = message_new(arena, &pb__stream__descriptor);
    table->schema->stream->view = view;
    struct effects effects = effects_between(arena, table, before, after);
    assert_int_equal(effects.entry.n_lanes, 1);
    assert_int_equal(effects.entry.lanes[0]->feed, STREAM_LANE);
    Pb__Changes *changes =
        message_unpack(arena, &pb__changes__descriptor, from_field(effects.entry.lanes[0]->data));
    assert_true(bytes_equal(from_field(changes->changes[0]->keys), fixture_item(arena, PLAIN)));
    return changes->changes[0];
}

static void a_record_has_the_images_of_its_view(void **state)
{
    const char *before = TAGGED("t", ""), *after = TAGGED("u", "");
    const char *images[][2] = {
        [PB__STREAM__VIEW__KEYS_ONLY] = {NULL, NULL},
        [PB__STREAM__VIEW__NEW_IMAGE] = {NULL, after},
        [PB__STREAM__VIEW__OLD_IMAGE] = {before, NULL},
        [PB__STREAM__VIEW__NEW_AND_OLD_IMAGES] = {before, after},
    };
    for (Pb__Stream__View view = 0; view < COUNT_OF(images); view++) {
        const Pb__Change *record = record_of(*state, view, before, after);
        assert_int_equal(record->kind, PB__CHANGE__KIND__MODIFY);
        assert_true(
            bytes_equal(from_field(record->old_image), fixture_item(*state, images[view][0])));
        assert_true(
            bytes_equal(from_field(record->new_image), fixture_item(*state, images[view][1])));
        assert_int_equal(record_of(*state, view, NULL, after)->kind, PB__CHANGE__KIND__INSERT);
        assert_int_equal(record_of(*state, view, before, NULL)->kind, PB__CHANGE__KIND__REMOVE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(an_index_gets_and_is_charged_for_the_difference),
        ARENA_TEST(a_change_outside_the_projection_is_not_shipped),
        ARENA_TEST(a_collection_counts_its_local_rows),
        ARENA_TEST(a_new_time_to_live_moves_the_expiry_row_at_no_charge),
        ARENA_TEST(a_record_has_the_images_of_its_view),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Holds a replica's contents, and views of them, to a model, while overwrites are held back. */
#include "consensus/consensus.h"
#include "item/key.h"
#include "partition/contents.h"
#include "partition/stash.h"
#include "sim/world/world.h"
#include "unit.h"

enum {
    KEYS = 600,
    COLLECTION_KEYS = 20,
    VIEWS = 3,
    STEPS = 3000,
};

/* A row's value follows from the index of the entry that wrote it; 0 stands for none. */
struct model {
    uint64_t written_at[KEYS];
};

static struct rig {
    struct world *world;
    struct machine *machine;
    struct storage storage;
    struct row_keeper *keeper;
    Pb__ReplicaState *state;
    struct contents contents;
    struct model model;
    struct contents_view views[VIEWS];
    struct model viewed[VIEWS];
    size_t most_held_bytes;
} rig;

static uint64_t any_below(uint64_t end)
{
    return random_next(world_random(rig.world)) % end;
}

static struct bytes key_at(struct arena *arena, size_t place)
{
    uint8_t *key = arena_new(arena, KEY_PREFIX_SIZE + 1);
    store_big_endian(key, 9, sizeof(uint64_t));
    key[KEY_PREFIX_SIZE - 1] = (uint8_t)(place / COLLECTION_KEYS);
    key[KEY_PREFIX_SIZE] = (uint8_t)(place % COLLECTION_KEYS);
    return bytes_of(key, KEY_PREFIX_SIZE + 1);
}

static struct bytes value_of(struct arena *arena, uint64_t index)
{
    return index ? bytes_of_text(arena_format(arena, "%*" PRIu64, (int)(index % 7 * 40), index))
                 : NO_BYTES;
}

static void open_contents(struct host *host, void *unused)
{
    (void)unused;
    struct error error;
    assert_int_equal(
        kv_open(host, "store", &(struct kv_options){MIB, GIB, NULL}, &rig.storage.kv, &error), 0);
    SCOPED_ARENA(arena);
    rig.state =
        message_copy_owned(state_first(&arena, message_new(&arena, &pb__membership__descriptor), 5,
                                       (struct range){key_at(&arena, 0), key_at(&arena, KEYS)}));
    struct kv_batch *batch = kv_batch_create();
    state_put(batch, rig.state);
    kv_write(rig.storage.kv, batch, KV_DISK);
    rig.keeper = row_keeper_create(host_loop(host, 0), &rig.storage, 7);
    contents_init(&rig.contents, rig.keeper, &rig.state);
    contents_start(&rig.contents);
}

static void start(uint64_t held_bytes)
{
    rig = (struct rig){world_create(held_bytes),
                       .storage.limits = {.cache_bytes = 64 * KIB, .held_bytes = held_bytes}};
    rig.machine = machine_create(rig.world, "node");
    assert_true(machine_start(rig.machine, 1, open_contents, NULL));
}

static int destroy(void **unused)
{
    (void)unused;
    world_destroy(rig.world);
    return 0;
}

static bool apply(const Pb__Entry *entry)
{
    SCOPED_ARENA(arena);
    struct bytes data = message_pack(&arena, entry);
    struct transition transition;
    if (!contents_apply(&rig.contents, &arena, rig.state->progress->applied_index + 1,
                        &(struct wal_entry){1, ENTRY_COMMAND, data.size, data.data}, &transition))
        return false;
    state_advance(&rig.state, &transition);
    rig.most_held_bytes = MAX(rig.most_held_bytes, rig.storage.held_bytes);
    return true;
}

/* With `mixes`, some are deleted, and some overwrites are not marked as such. */
static bool write_rows(size_t first, size_t count, bool mixes)
{
    SCOPED_ARENA(arena);
    struct model after = rig.model;
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.rows = ARENA_ARRAY(&arena, Pb__Row *, count);
    for (size_t place = first; place < MIN(first + count, KEYS); place++) {
        uint64_t index = mixes && !any_below(20) ? 0 : rig.state->progress->applied_index + 1;
        Pb__Row *row = entry.rows[entry.n_rows++] = message_new(&arena, &pb__row__descriptor);
        row->key = to_field(key_at(&arena, place));
        row->value = to_field(value_of(&arena, index));
        row->replaces = index && after.written_at[place] && (!mixes || any_below(20));
        after.written_at[place] = index;
    }
    bool applied = apply(&entry);
    if (applied)
        rig.model = after;
    return applied;
}

struct comparison {
    const struct model *model;
    size_t next;
};

static bool compare_row(void *context, struct bytes key, struct bytes value)
{
    struct comparison *comparison = context;
    SCOPED_ARENA(arena);
    while (comparison->next < KEYS && !comparison->model->written_at[comparison->next])
        comparison->next++;
    assert_true(bytes_equal(key, key_at(&arena, comparison->next)));
    assert_true(
        bytes_equal(value, value_of(&arena, comparison->model->written_at[comparison->next++])));
    return true;
}

/* One collection, through the view unless that is NULL. */
static void check_reads(const struct contents_view *view, const struct model *model)
{
    SCOPED_ARENA(arena);
    size_t place = any_below(KEYS);
    struct bytes value = NO_BYTES;
    if (view)
        value = contents_view_get(view, KV_DISK, key_at(&arena, place), &arena);
    else if (contents_get(&rig.contents, key_at(&arena, place), &arena, &value) != KV_OK)
        kv_get(rig.storage.kv, NULL, KV_DISK, key_at(&arena, place), &arena, &value);
    assert_true(bytes_equal(value, value_of(&arena, model->written_at[place])));

    struct comparison comparison = {model, place - place % COLLECTION_KEYS};
    size_t end = comparison.next + COLLECTION_KEYS - 1;
    struct kv_scan scan = {.reach = view ? KV_DISK : KV_MEMORY,
                           .range = {key_at(&arena, comparison.next), key_at(&arena, end)},
                           .visit = compare_row,
                           .context = &comparison};
    if (view)
        contents_view_scan(view, &scan);
    else if ((any_below(2) ? contents_scan : contents_scan_cached)(&rig.contents, &scan) != KV_OK)
        return;
    for (; comparison.next < end; comparison.next++)
        assert_int_equal(model->written_at[comparison.next], 0);
}

/* Every row that the store lacks must be one that a restart would take from the log. */
static size_t count_stale_rows(void)
{
    Pb__ReplicaState **states = NULL;
    size_t count = 0;
    struct error error;
    assert_int_equal(state_load_all(rig.storage.kv, &states, &count, &error), 0);
    uint64_t held_index = states[0]->progress->held_index;
    assert_int_equal(held_index, contents_held_index(&rig.contents));
    size_t stale = 0;
    for (size_t place = 0; place < KEYS; place++) {
        SCOPED_ARENA(arena);
        struct bytes stored = NO_BYTES;
        kv_get(rig.storage.kv, NULL, KV_DISK, key_at(&arena, place), &arena, &stored);
        if (bytes_equal(stored, value_of(&arena, rig.model.written_at[place])))
            continue;
        assert_true(held_index && stored.size && rig.model.written_at[place] >= held_index);
        stale++;
    }
    return stale;
}

static void take_random_step(struct host *host, void *unused)
{
    (void)host, (void)unused;
    write_rows(any_below(KEYS), 1 + any_below(40), true);
    check_reads(NULL, &rig.model);
    size_t slot = any_below(VIEWS);
    if (rig.views[slot].stored)
        check_reads(&rig.views[slot], &rig.viewed[slot]);
    if (!any_below(10))
        contents_view_release(&rig.views[slot]);
    if (!rig.views[slot].stored && !any_below(rig.contents.closed_count ? 3 : 40)) {
        rig.views[slot] = contents_view_take(&rig.contents, true);
        rig.viewed[slot] = rig.model;
    }
    if (!any_below(100)) {
        contents_stop(&rig.contents);
        contents_start(&rig.contents);
    }
    if (!any_below(20))
        count_stale_rows();
}

static void expect_stale_rows(struct host *host, void *expected)
{
    (void)host;
    assert_int_equal(count_stale_rows(), *(size_t *)expected);
}

static void assert_stale_rows(size_t expected)
{
    assert_true(machine_call(rig.machine, expect_stale_rows, &expected));
}

static void release_views(struct host *host, void *unused)
{
    (void)host, (void)unused;
    for (size_t slot = 0; slot < VIEWS; slot++)
        contents_view_release(&rig.views[slot]);
}

static void read_and_write_at_random(uint64_t held_bytes)
{
    start(held_bytes);
    world_conditions(rig.world)->would_block_one_in = 3;
    for (unsigned step = 0; step < STEPS; step++) {
        assert_true(machine_call(rig.machine, take_random_step, NULL));
        if (!any_below(4))
            world_run(rig.world, any_below(3));
    }
    assert_true(machine_call(rig.machine, release_views, NULL));
    world_run(rig.world, 3000);
    assert_stale_rows(0);
    assert_int_equal(rig.storage.held_bytes, 0);
}

static void reads_and_views_see_what_is_held(void **unused)
{
    (void)unused;
    read_and_write_at_random(GIB);
}

static void no_more_than_twice_the_limit_and_one_entry_is_held(void **unused)
{
    (void)unused;
    read_and_write_at_random(32 * KIB);
    assert_in_range(rig.most_held_bytes, 32 * KIB, 2 * (32 * KIB) + 80 * KIB);
}

static void write_all_twice(struct host *host, void *unused)
{
    (void)host, (void)unused;
    world_conditions(rig.world)->would_block_one_in = 0;
    assert_true(write_rows(0, KEYS, false) && write_rows(0, KEYS, false));
}

static void stop(struct host *host, void *unused)
{
    (void)host, (void)unused;
    contents_write_back(&rig.contents);
    contents_stop(&rig.contents);
}

static void go_on(struct host *host, void *unused)
{
    (void)host, (void)unused;
    contents_start(&rig.contents);
}

static void stopped_contents_leave_the_store_alone(void **unused)
{
    (void)unused;
    start(GIB);
    assert_true(machine_call(rig.machine, write_all_twice, NULL));
    assert_true(machine_call(rig.machine, stop, NULL));
    world_run(rig.world, 5000);
    assert_stale_rows(KEYS);
    assert_true(machine_call(rig.machine, go_on, NULL));
    world_run(rig.world, 500);
    assert_stale_rows(0);
}

static void try_split(struct host *host, void *applied)
{
    (void)host;
    SCOPED_ARENA(arena);
    Pb__Split split = PB__SPLIT__INIT;
    split.child = 6;
    split.key = to_field(key_at(&arena, KEYS / 2));
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.split = &split;
    *(bool *)applied = apply(&entry);
}

static void a_split_waits_until_nothing_is_held(void **unused)
{
    (void)unused;
    start(GIB);
    bool applied = false;
    assert_true(machine_call(rig.machine, write_all_twice, NULL));
    assert_true(machine_call(rig.machine, try_split, &applied) && !applied);
    world_run(rig.world, 500);
    assert_stale_rows(0);
    assert_true(machine_call(rig.machine, try_split, &applied) && applied);
}

static void put_colliding_keys(struct host *host, void *unused)
{
    (void)host, (void)unused;
    struct stash *stash = stash_create(1, &rig.storage.held_bytes);
    struct stash_key first = {BYTES("first"), UINT64_MAX}, second = {BYTES("second"), UINT64_MAX};
    stash_put(stash, first, BYTES("1"));
    assert_int_equal(stash_find(stash, second, STASH_NOW).size, 0);
    stash_put(stash, second, BYTES("2"));
    stash_put(stash, second, BYTES("two, and longer"));
    stash_outdate(stash, first, 4);
    assert_true(bytes_equal(stash_find(stash, first, 3), BYTES("1")));
    assert_int_equal(stash_find(stash, first, 4).size, 0);
    assert_true(bytes_equal(stash_find(stash, second, STASH_NOW), BYTES("two, and longer")));
}

static void keys_with_one_hash_stay_apart(void **unused)
{
    (void)unused;
    start(GIB);
    assert_true(machine_call(rig.machine, put_colliding_keys, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(reads_and_views_see_what_is_held, destroy),
        cmocka_unit_test_teardown(no_more_than_twice_the_limit_and_one_entry_is_held, destroy),
        cmocka_unit_test_teardown(stopped_contents_leave_the_store_alone, destroy),
        cmocka_unit_test_teardown(a_split_waits_until_nothing_is_held, destroy),
        cmocka_unit_test_teardown(keys_with_one_hash_stay_apart, destroy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Where a partition is split: by its requests, or for want of any, by its hashes. */
#include "partition/heat.h"

#include "base/memory.h"
#include "base/message.h"
#include "item/key.h"
#include "unit.h"

#define OBSTACLE(name) PB__OBSTACLE__OBSTACLE_##name

enum {
    TABLE = 2,
    REQUESTS = 3000,
    TRIALS = 5,
};

/* The item of the `serial`th request. */
struct pick {
    uint64_t collection, sort;
};

static struct pick uniform(struct random *random, uint64_t serial)
{
    return (struct pick){random_next(random), serial};
}

/* Each doubling of the rank gets the same share. */
static struct pick zipf(struct random *random, uint64_t serial)
{
    (void)serial;
    uint64_t least = BIT(random_between(random, 0, 11));
    return (struct pick){random_between(random, least, 2 * least - 1), 0};
}

static struct pick one_collection(struct random *random, uint64_t serial)
{
    (void)serial;
    return (struct pick){1, random_next(random)};
}

static struct pick two_rising_collections(struct random *random, uint64_t serial)
{
    return (struct pick){random_between(random, 1, 2), serial};
}

static struct pick hot_item(struct random *random, uint64_t serial)
{
    return random_one_in(random, 20) ? uniform(random, serial) : (struct pick){1, 7};
}

static struct pick rising(struct random *random, uint64_t serial)
{
    return (struct pick){1, serial + random_between(random, 0, 20)};
}

static struct pick falling(struct random *random, uint64_t serial)
{
    (void)random;
    return (struct pick){1, REQUESTS - serial};
}

static struct bytes key_for(struct arena *arena, const Pb__Schema *schema, struct pick pick)
{
    uint8_t bodies[2][8];
    store_big_endian(bodies[0], pick.collection, 8);
    store_big_endian(bodies[1], pick.sort, 8);
    struct value parts[] = {{.body = bytes_of(bodies[0], 8)}, {.body = bytes_of(bodies[1], 8)}};
    return key_range_of(arena, TABLE, schema->key, parts, 2, false).start;
}

static const struct load {
    struct pick (*pick)(struct random *random, uint64_t serial);
    uint64_t requests;
    bool local_index;
    Pb__Obstacle obstacle;
    bool cuts_collection;
} loads[] = {
    {uniform, REQUESTS, false, OBSTACLE(NONE), false},
    {uniform, REQUESTS, true, OBSTACLE(NONE), false},
    {zipf, REQUESTS, false, OBSTACLE(NONE), false},
    {one_collection, REQUESTS, false, OBSTACLE(NONE), true},
    {two_rising_collections, REQUESTS, true, OBSTACLE(NONE), false},
    {two_rising_collections, REQUESTS, false, OBSTACLE(NONE), false},
    {one_collection, REQUESTS, true, OBSTACLE(ONE_COLLECTION), false},
    {hot_item, REQUESTS, false, OBSTACLE(ONE_ITEM), true},
    {rising, REQUESTS, false, OBSTACLE(MOVING_KEY), true},
    {falling, REQUESTS, false, OBSTACLE(MOVING_KEY), true},
    {uniform, 20, false, OBSTACLE(TOO_LITTLE), false},
};

static Pb__Schema *schema_for(struct arena *arena, bool local_index)
{
    Pb__Schema *schema = message_new(arena, &pb__schema__descriptor);
    schema->key = message_new(arena, &pb__key_schema__descriptor);
    schema->key->n_partition = schema->key->n_sort = schema->n_indexes = 1;
    schema->indexes = ARENA_NEW(arena, Pb__Index *);
    schema->indexes[0] = message_new(arena, &pb__index__descriptor);
    schema->indexes[0]->global = !local_index;
    return schema;
}

static void judge(const struct load *load, struct random *random)
{
    SCOPED_ARENA(arena);
    const Pb__Schema *schema = schema_for(&arena, load->local_index);
    struct samples *samples = ARENA_NEW(&arena, struct samples);
    for (uint64_t i = 0; i < load->requests; i++)
        samples_offer(samples, key_for(&arena, schema, load->pick(random, i)), random);
    struct bytes key = NO_BYTES;
    Pb__Obstacle obstacle = samples_find_middle(samples, schema, &key);
    key = arena_copy(&arena, key);
    samples_free(samples);

    assert_int_equal(obstacle, load->obstacle);
    assert_int_equal(key_collection(schema->key, key).size < key.size, load->cuts_collection);
    if (obstacle == OBSTACLE(ONE_ITEM))
        assert_true(bytes_equal(key, key_for(&arena, schema, (struct pick){1, 7})));
    if (obstacle)
        return;
    /* The requests that follow are shared out. */
    size_t below = 0;
    for (uint64_t i = REQUESTS; i < REQUESTS + 1000; i++)
        below += bytes_compare(key_for(&arena, schema, load->pick(random, i)), key) < 0;
    assert_in_range(below, 350, 650);
}

static void each_kind_of_load_gets_its_middle_or_its_obstacle(void **state)
{
    (void)state;
    struct random random = {1};
    for (size_t i = 0; i < COUNT_OF(loads) * TRIALS; i++)
        judge(&loads[i / TRIALS], &random);
}

static void the_samples_are_spread_over_all_that_was_offered(void **state)
{
    (void)state;
    struct random random = {1};
    struct samples *samples = NEW(struct samples);
    for (size_t i = 0; i < 40000; i++)
        samples_offer(samples, BYTES("key"), &random);
    size_t quarters[4] = {0};
    for (size_t i = 0; i < SAMPLE_COUNT; i++)
        quarters[samples->kept[i].serial / 10000]++;
    samples_free(samples);
    memory_free(samples);
    for (size_t i = 0; i < 4; i++)
        assert_in_range(quarters[i], SAMPLE_COUNT / 6, SAMPLE_COUNT / 3);
}

static void the_middle_of_the_hashes_halves_a_slice_but_never_a_collection(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    for (uint64_t slices = 1; slices <= 8; slices *= 2)
        for (uint64_t slice = 0; slice < slices; slice++)
            assert_true(
                bytes_equal(key_hash_middle(&arena, key_hash_slice(&arena, TABLE, slice, slices)),
                            key_hash_slice(&arena, TABLE, 2 * slice + 1, 2 * slices).start));
    const Pb__Schema *schema = schema_for(&arena, false);
    struct range narrow = {key_for(&arena, schema, (struct pick){1, 1}),
                           key_for(&arena, schema, (struct pick){1, 9})};
    assert_false(range_holds(narrow, key_hash_middle(&arena, narrow)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_load_gets_its_middle_or_its_obstacle),
        cmocka_unit_test(the_samples_are_spread_over_all_that_was_offered),
        cmocka_unit_test(the_middle_of_the_hashes_halves_a_slice_but_never_a_collection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

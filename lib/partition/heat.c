/* A split helps only if requests that come after it fall on both sides. So the middle is chosen
 * from the earlier half of the samples, and tried on the later half: one hot item fails that test,
 * and so does a sort key that keeps rising, whatever its shape. */
#include "partition/heat.h"

#include "item/key.h"
#include "partition/spaces.h"

#include <stdlib.h>

enum {
    FEWEST_SAMPLES = 32,
    SMALLEST_SHARE_PERCENT = 15,
    NEAR_MIDDLE_ONE_IN = 8,
};

void samples_offer(struct samples *samples, struct bytes key, struct random *random)
{
    uint64_t serial = samples->offered++;
    uint64_t place = serial < SAMPLE_COUNT ? serial : random_between(random, 0, serial);
    if (place >= SAMPLE_COUNT)
        return;
    samples->kept[place].serial = serial;
    buffer_set(&samples->kept[place].key, key);
}

void samples_free(struct samples *samples)
{
    for (size_t i = 0; i < SAMPLE_COUNT; i++)
        buffer_free(&samples->kept[i].key);
}

static struct bytes key_of(const struct sample *sample)
{
    return buffer_bytes(&sample->key);
}

static int by_serial(const void *a, const void *b)
{
    uint64_t first = ((const struct sample *)a)->serial;
    uint64_t second = ((const struct sample *)b)->serial;
    return (first > second) - (first < second);
}

static int by_key(const void *a, const void *b)
{
    return bytes_compare(key_of(a), key_of(b));
}

static size_t distance(size_t a, size_t b)
{
    return a > b ? a - b : b - a;
}

/* The place nearest the middle at which the sorted keys change, or with a schema, their
 * collections; 0 if they are all one. */
static size_t best_cut(const struct sample *sorted, size_t count, const Pb__KeySchema *schema)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++) {
        struct bytes key = schema ? key_collection(schema, key_of(&sorted[i])) : key_of(&sorted[i]);
        if (bytes_compare(key_of(&sorted[i - 1]), key) < 0 &&
            distance(i, count / 2) < distance(best, count / 2))
            best = i;
    }
    return best;
}

static size_t count_below(const struct sample *samples, size_t count, struct bytes key, bool or_at)
{
    size_t below = 0;
    for (size_t i = 0; i < count; i++)
        below += bytes_compare(key_of(&samples[i]), key) < or_at;
    return below;
}

Pb__Obstacle samples_find_middle(struct samples *samples, const Pb__Schema *schema,
                                 struct bytes *key)
{
    size_t half = MIN(samples->offered, SAMPLE_COUNT) / 2;
    if (2 * half < FEWEST_SAMPLES)
        return PB__OBSTACLE__OBSTACLE_TOO_LITTLE;
    bool whole = schema_has_local_index(schema);
    for (size_t i = 0; whole && i < 2 * half; i++)
        samples->kept[i].key.size = key_collection(schema->key, key_of(&samples->kept[i])).size;
    struct sample *earlier = samples->kept;
    struct sample *later = samples->kept + half;
    qsort(earlier, 2 * half, sizeof *earlier, by_serial);
    qsort(earlier, half, sizeof *earlier, by_key);
    qsort(later, half, sizeof *later, by_key);

    /* Between collections where that is near the middle, so that a Query stays in one partition. */
    size_t between = best_cut(earlier, half, schema->key);
    size_t within = best_cut(earlier, half, NULL);
    bool near = distance(between, half / 2) <= half / NEAR_MIDDLE_ONE_IN;
    for (int attempt = 0; attempt < 2; attempt++) {
        bool at_collection = near != (bool)attempt;
        size_t cut = at_collection ? between : within;
        *key = at_collection ? key_collection(schema->key, key_of(&earlier[cut]))
                             : key_of(&earlier[cut]);
        size_t below = count_below(later, half, *key, false);
        if (cut && 100 * MIN(below, half - below) >= SMALLEST_SHARE_PERCENT * half)
            return PB__OBSTACLE__OBSTACLE_NONE;
    }
    *key = key_of(&later[half / 2]);
    size_t same =
        count_below(earlier, 2 * half, *key, true) - count_below(earlier, 2 * half, *key, false);
    if (same < half)
        return PB__OBSTACLE__OBSTACLE_MOVING_KEY;
    return whole ? PB__OBSTACLE__OBSTACLE_ONE_COLLECTION : PB__OBSTACLE__OBSTACLE_ONE_ITEM;
}

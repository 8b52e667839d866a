/* An entry is a row, under its key, or a run, under the prefix that an item collection's keys
 * share. Entries are evicted in the order of their making, with a second chance for those that were
 * used.
 */
#include "store/row_cache.h"

#include "base/map.h"
#include "base/memory.h"
#include "item/key.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    ENTRY_OVERHEAD = 64, /* in the map and the allocator */
    LARGEST_SHARE = 16,  /* no entry takes more than this part of the cache */
};

struct entry {
    struct list_node node, in_owner;
    uint64_t hash;
    uint32_t key_size, size, capacity;
    bool used;
    _Alignas(uint64_t) uint8_t data[]; /* the key, and then the value or a struct run */
};

/* Where a row lies in the bytes of a run. Its value follows its key. */
struct place {
    uint32_t start, key_size, value_size;
};

/* All the rows in `covered`, in order. Its bounds and theirs are in the bytes after the places. */
struct run {
    uint64_t missed; /* the hash of where the latest scan began that this could not serve */
    struct place covered;
    uint32_t count;
    struct place places[];
};

struct row_cache {
    struct kv *kv;
    uint64_t seed;
    size_t bytes, limit_bytes;
    struct map rows, runs;
    struct list entries;
    struct buffer places, gathered; /* of the run that is being made */
};

struct row_cache *row_cache_create(struct kv *kv, size_t limit_bytes, uint64_t seed)
{
    struct row_cache *cache = NEW(struct row_cache);
    *cache = (struct row_cache){kv, seed, .limit_bytes = limit_bytes};
    return cache;
}

void row_cache_destroy(struct row_cache *cache)
{
    INVARIANT(!cache->entries.count);
    map_free(&cache->rows);
    map_free(&cache->runs);
    buffer_free(&cache->places);
    buffer_free(&cache->gathered);
    memory_free(cache);
}

size_t row_cache_bytes(const struct row_cache *cache)
{
    return cache->bytes;
}

/* Where an entry is, or would be. */
struct spot {
    struct map *map;
    struct row_owner *owner;
    struct bytes key;
    uint64_t hash;
    struct entry *entry; /* NULL if there is none */
};

static uint64_t hash_of(const struct row_cache *cache, struct bytes key)
{
    return XXH3_64bits_withSeed(key.data, key.size, cache->seed);
}

static struct spot find(struct row_cache *cache, struct map *map, struct row_owner *owner,
                        struct bytes key)
{
    uint64_t hash = hash_of(cache, key);
    struct entry *entry = map_get(map, hash);
    bool matches = entry && entry->in_owner.list == &owner->entries &&
                   bytes_equal(bytes_of(entry->data, entry->key_size), key);
    return (struct spot){map, owner, key, hash, matches ? entry : NULL};
}

static size_t cost_of(size_t key_size, size_t capacity)
{
    return sizeof(struct entry) + ENTRY_OVERHEAD + key_size + capacity;
}

static void drop(struct row_cache *cache, struct entry *entry)
{
    map_remove(map_get(&cache->rows, entry->hash) == entry ? &cache->rows : &cache->runs,
               entry->hash);
    list_remove(&entry->node);
    list_remove(&entry->in_owner);
    cache->bytes -= cost_of(entry->key_size, entry->capacity);
    memory_free(entry);
}

void row_cache_forget(struct row_cache *cache, struct row_owner *owner)
{
    for (struct entry *entry; (entry = LIST_POP(&owner->entries, struct entry, in_owner));)
        drop(cache, entry);
}

static void make_room(struct row_cache *cache, size_t bytes)
{
    while (cache->bytes + bytes > cache->limit_bytes) {
        struct entry *oldest = LIST_POP(&cache->entries, struct entry, node);
        if (oldest->used) {
            oldest->used = false;
            list_push(&cache->entries, &oldest->node);
        } else {
            drop(cache, oldest);
        }
    }
}

/* Returns room for `size` bytes, in place of what the spot had; NULL if that is too much to keep.
 */
static uint8_t *replace(struct row_cache *cache, const struct spot *spot, size_t size)
{
    struct entry *entry = spot->entry;
    if (!entry || size > entry->capacity || size < entry->capacity / 2) {
        struct entry *occupant = map_get(spot->map, spot->hash);
        if (occupant)
            drop(cache, occupant);
        size_t capacity = size + size / 32; /* so that a counter that grows stays in place */
        if (cost_of(spot->key.size, capacity) > cache->limit_bytes / LARGEST_SHARE)
            return NULL;
        make_room(cache, cost_of(spot->key.size, capacity));
        entry = memory_resize(NULL, sizeof *entry + spot->key.size + capacity);
        *entry = (struct entry){.hash = spot->hash,
                                .key_size = (uint32_t)spot->key.size,
                                .capacity = (uint32_t)capacity};
        bytes_copy_to(entry->data, spot->key);
        map_put(spot->map, spot->hash, entry);
        list_push(&cache->entries, &entry->node);
        list_push(&spot->owner->entries, &entry->in_owner);
        cache->bytes += cost_of(spot->key.size, capacity);
    }
    entry->size = (uint32_t)size;
    return entry->data + entry->key_size;
}

static void keep_row(struct row_cache *cache, const struct spot *spot, struct bytes value)
{
    uint8_t *room = replace(cache, spot, value.size);
    if (room)
        bytes_copy_to(room, value);
}

enum kv_result row_cache_get(struct row_cache *cache, struct row_owner *owner, struct bytes key,
                             struct arena *arena, struct bytes *value)
{
    struct spot spot = find(cache, &cache->rows, owner, key);
    *value = NO_BYTES;
    if (spot.entry) {
        spot.entry->used = true;
        if (spot.entry->size)
            *value = arena_copy(arena, bytes_of(spot.entry->data + key.size, spot.entry->size));
        return KV_OK;
    }
    if (kv_get(cache->kv, NULL, KV_MEMORY, key, arena, value) == KV_WOULD_BLOCK)
        return KV_WOULD_BLOCK;
    keep_row(cache, &spot, *value);
    return KV_OK;
}

static struct bytes prefix_of(struct bytes key)
{
    return bytes_of(key.data, MIN(key.size, KEY_PREFIX_SIZE));
}

void row_cache_written(struct row_cache *cache, struct row_owner *owner, struct bytes key,
                       struct bytes value)
{
    struct spot row = cache->rows.count ? find(cache, &cache->rows, owner, key) : (struct spot){0};
    if (row.entry)
        keep_row(cache, &row, value);
    struct entry *run =
        cache->runs.count ? find(cache, &cache->runs, owner, prefix_of(key)).entry : NULL;
    if (run)
        drop(cache, run);
}

static struct row row_at(const uint8_t *bytes, struct place place)
{
    return (struct row){bytes_of(bytes + place.start, place.key_size),
                        bytes_of(bytes + place.start + place.key_size, place.value_size)};
}

static struct place gather(struct row_cache *cache, struct bytes key, struct bytes value)
{
    struct place place = {(uint32_t)cache->gathered.size, (uint32_t)key.size, (uint32_t)value.size};
    buffer_add(&cache->gathered, key);
    buffer_add(&cache->gathered, value);
    return place;
}

/* Passes rows on to a scan's visitor, and keeps a copy of each. */
struct recorder {
    struct row_cache *cache;
    const struct kv_scan *scan;
    bool stopped;
};

static void record_row(struct row_cache *cache, struct bytes key, struct bytes value)
{
    struct place place = gather(cache, key, value);
    buffer_add(&cache->places, bytes_of(&place, sizeof place));
}

static bool visit_and_record(void *context, struct bytes key, struct bytes value)
{
    struct recorder *recorder = context;
    record_row(recorder->cache, key, value);
    recorder->stopped = !recorder->scan->visit(recorder->scan->context, key, value);
    return !recorder->stopped;
}

static bool only_record(void *cache, struct bytes key, struct bytes value)
{
    record_row(cache, key, value);
    return true;
}

static void keep_run(const struct recorder *recorder, const struct spot *spot)
{
    struct row_cache *cache = recorder->cache;
    const struct place *places = (const struct place *)cache->places.data;
    size_t count = cache->places.size / sizeof *places;
    bool reverse = recorder->scan->reverse;
    SCOPED_ARENA(arena);
    struct range covered = recorder->scan->range;
    if (recorder->stopped) {
        struct bytes last = row_at(cache->gathered.data, places[count - 1]).key;
        if (reverse)
            covered.start = arena_copy(&arena, last);
        else
            covered.end = key_after(&arena, last);
    }
    struct place bounds = gather(cache, covered.start, covered.end);
    struct run *run =
        (struct run *)replace(cache, spot, sizeof *run + cache->places.size + cache->gathered.size);
    if (!run)
        return;
    *run = (struct run){0, bounds, (uint32_t)count};
    for (size_t i = 0; i < count; i++)
        run->places[i] = places[reverse ? count - 1 - i : i];
    bytes_copy_to(run->places + count, buffer_bytes(&cache->gathered));
}

static const uint8_t *bytes_in(const struct run *run)
{
    return (const uint8_t *)(run->places + run->count);
}

/* The range is stored like a row: its start as the key, and its end as the value. */
static struct range covered_by(const struct run *run)
{
    struct row bounds = row_at(bytes_in(run), run->covered);
    return (struct range){bounds.key, bounds.value};
}

/* How many of the run's rows lie before `key`. */
static size_t count_before(const struct run *run, struct bytes key)
{
    size_t low = 0;
    for (size_t high = run->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (bytes_compare(row_at(bytes_in(run), run->places[middle]).key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Visits the run's rows in the scan's range. Returns false if the visitor has stopped. */
static bool replay(const struct run *run, const struct kv_scan *scan)
{
    bool whole = range_covers(scan->range, covered_by(run));
    size_t first = whole ? 0 : count_before(run, scan->range.start);
    size_t end = whole ? run->count : count_before(run, scan->range.end);
    for (size_t i = 0; first + i < end; i++) {
        struct row row =
            row_at(bytes_in(run), run->places[scan->reverse ? end - 1 - i : first + i]);
        if (!scan->visit(scan->context, row.key, row.value))
            return false;
    }
    return true;
}

static bool covers_beginning(struct range covered, const struct kv_scan *scan)
{
    if (!scan->reverse)
        return range_holds(covered, scan->range.start);
    return bytes_compare(covered.start, scan->range.end) < 0 &&
           bytes_compare(scan->range.end, covered.end) <= 0;
}

/* Whether the last scan that missed began at the same place. Notes this one. */
static bool misses_again(struct row_cache *cache, const struct spot *spot, struct run *run,
                         const struct kv_scan *scan)
{
    uint64_t hash = hash_of(cache, scan->reverse ? scan->range.end : scan->range.start);
    if (run && run->missed == hash)
        return true;
    if (!run && (run = (struct run *)replace(cache, spot, sizeof *run)))
        *run = (struct run){0};
    if (run)
        run->missed = hash;
    return false;
}

enum kv_result row_cache_scan(struct row_cache *cache, struct row_owner *owner,
                              const struct kv_scan *scan)
{
    struct bytes prefix = prefix_of(scan->range.start);
    if (prefix.size < KEY_PREFIX_SIZE || !bytes_start_with(scan->range.end, prefix) ||
        range_is_empty(scan->range))
        return kv_scan(cache->kv, scan);
    struct spot spot = find(cache, &cache->runs, owner, prefix);
    struct run *run = spot.entry ? (struct run *)(spot.entry->data + prefix.size) : NULL;
    struct range covered = run ? covered_by(run) : (struct range){0};
    struct kv_scan rest = *scan;
    cache->places.size = cache->gathered.size = 0;
    if (run && covers_beginning(covered, scan)) {
        spot.entry->used = true;
        if (!replay(run, scan) || range_covers(covered, scan->range))
            return KV_OK;
        rest.visit = only_record;
        rest.context = cache;
        replay(run, &rest);
        if (scan->reverse)
            rest.range.end = covered.start;
        else
            rest.range.start = covered.end;
    } else if (!misses_again(cache, &spot, run, scan)) {
        return kv_scan(cache->kv, scan);
    }
    struct recorder recorder = {cache, scan, false};
    rest.visit = visit_and_record;
    rest.context = &recorder;
    if (kv_scan(cache->kv, &rest) != KV_OK)
        return KV_WOULD_BLOCK;
    keep_run(&recorder, &spot);
    return KV_OK;
}

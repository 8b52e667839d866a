#include "partition/stash.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    ROW_OVERHEAD = 64 /* in the map, and in the sorted list */
};

#define CURRENT UINT64_MAX

struct stashed_row {
    _Atomic uint64_t outdated_at;
    uint32_t key_size, size, capacity;
    uint8_t data[]; /* the key, and then the value */
};

struct stash *stash_create(uint64_t first_index, atomic_size_t *all_bytes)
{
    struct stash *stash = NEW(struct stash);
    stash->first_index = first_index;
    stash->references = 1;
    stash->all_bytes = all_bytes;
    return stash;
}

struct stash *stash_hold(struct stash *stash)
{
    stash->references++;
    return stash;
}

void stash_release(struct stash *stash)
{
    if (--stash->references)
        return;
    *stash->all_bytes -= stash->bytes;
    arena_free(&stash->arena);
    map_free(&stash->rows);
    memory_free(stash->sorted);
    memory_free(stash);
}

static struct bytes key_of(const struct stashed_row *row)
{
    return bytes_of(row->data, row->key_size);
}

static struct bytes value_at(const struct stashed_row *row, uint64_t moment)
{
    return row && moment < atomic_load_explicit(&row->outdated_at, memory_order_relaxed)
               ? bytes_of(row->data + row->key_size, row->size)
               : NO_BYTES;
}

/* Leaves in `key` the hash under which the row is, or would be: one that collides takes the next.
 */
static struct stashed_row *find(const struct stash *stash, struct stash_key *key)
{
    struct stashed_row *row = NULL;
    while ((row = map_get(&stash->rows, key->hash)) && !bytes_equal(key_of(row), key->bytes))
        key->hash++;
    return row;
}

static struct stashed_row *add_row(struct stash *stash, struct stash_key key, size_t capacity)
{
    struct stashed_row *row = arena_take(&stash->arena, sizeof *row + key.bytes.size + capacity);
    row->key_size = (uint32_t)key.bytes.size;
    row->capacity = (uint32_t)capacity;
    bytes_copy_to(row->data, key.bytes);
    map_put(&stash->rows, key.hash, row);
    size_t bytes = stash->arena.size + stash->rows.count * ROW_OVERHEAD;
    *stash->all_bytes += bytes - stash->bytes;
    stash->bytes = bytes;
    return row;
}

void stash_put(struct stash *stash, struct stash_key key, struct bytes value)
{
    struct stashed_row *row = find(stash, &key);
    /* A row that has grown once may well go on growing. */
    if (!row || value.size > row->capacity)
        row = add_row(stash, key, value.size + value.size / (row ? 2 : 32));
    atomic_store_explicit(&row->outdated_at, CURRENT, memory_order_relaxed);
    row->size = (uint32_t)value.size;
    bytes_copy_to(row->data + row->key_size, value);
}

void stash_outdate(struct stash *stash, struct stash_key key, uint64_t moment)
{
    struct stashed_row *row = find(stash, &key);
    if (value_at(row, STASH_NOW).size)
        atomic_store_explicit(&row->outdated_at, moment, memory_order_relaxed);
}

struct bytes stash_find(const struct stash *stash, struct stash_key key, uint64_t moment)
{
    return value_at(find(stash, &key), moment);
}

static int by_key(const void *a, const void *b)
{
    return bytes_compare(key_of(*(struct stashed_row *const *)a),
                         key_of(*(struct stashed_row *const *)b));
}

void stash_sort(struct stash *stash)
{
    size_t count = 0;
    stash->sorted = memory_resize(NULL, stash->rows.count * sizeof(struct stashed_row *));
    MAP_EACH (row, &stash->rows, struct stashed_row)
        stash->sorted[count++] = row;
    qsort(stash->sorted, count, sizeof(struct stashed_row *), by_key);
}

struct row stash_row(const struct stash *stash, size_t place)
{
    return (struct row){key_of(stash->sorted[place]), value_at(stash->sorted[place], STASH_NOW)};
}

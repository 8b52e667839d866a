/* A set of rows that have been applied, and that the store has yet to get.
 *
 * Threads:  one loop changes it. Once that has stopped calling stash_put, any thread with a
 *           reference may find rows, and one may sort them, while the loop goes on outdating them.
 * Moments:  are the caller's own rising numbers. A row that is outdated at one is still found at
 * all earlier ones. */
#pragma once

#include "base/map.h"
#include "store/kv.h"

#include <stdatomic.h>

#define STASH_NOW (UINT64_MAX - 1)

/* A key, with a hash that clients cannot foresee. */
struct stash_key {
    struct bytes bytes;
    uint64_t hash;
};

struct stash {
    uint64_t first_index; /* no row is from an earlier entry */

    atomic_uint references;
    atomic_size_t *all_bytes;
    size_t bytes; /* its share of those */
    struct arena arena;
    struct map rows;
    struct stashed_row **sorted;
};

/* With one reference. It counts its memory in `all_bytes`. */
struct stash *stash_create(uint64_t first_index, atomic_size_t *all_bytes);
struct stash *stash_hold(struct stash *stash);
void stash_release(struct stash *stash);

/* The value is not empty. */
void stash_put(struct stash *stash, struct stash_key key, struct bytes value);
/* Does nothing unless the stash has the row, and that is current. */
void stash_outdate(struct stash *stash, struct stash_key key, uint64_t moment);
/* Empty if there is none. Valid until the next stash_put. */
struct bytes stash_find(const struct stash *stash, struct stash_key key, uint64_t moment);

void stash_sort(struct stash *stash);
/* Once it is sorted: the row at a place below `rows.count`, with no value if it is outdated. */
struct row stash_row(const struct stash *stash, size_t place);

/* A hash map from 64-bit keys to pointers that are not NULL. A zeroed struct is an empty map.
 * The order of a visit depends only on the calls made, so it is the same in every run. */
#pragma once

#include "base/base.h"

struct map {
    struct map_slot *slots;
    size_t capacity; /* 0 or a power of two */
    size_t count;
};

void *map_get(const struct map *map, uint64_t key);
/* Adds or replaces. */
void map_put(struct map *map, uint64_t key, void *value);
/* Returns what was there, or NULL. */
void *map_remove(struct map *map, uint64_t key);
/* The next value at or after `*position`, which starts at 0; NULL at the end. */
void *map_next(const struct map *map, size_t *position);
void map_free(struct map *map);

/* Visits each value. The body must not add or remove keys; `break` leaves the visit. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name
#define MAP_EACH(value, map, type)                                                                 \
    for (size_t value##_at = 0, value##_once = 1; value##_once; value##_once = 0)                  \
        for (type * value; (value = map_next(map, &value##_at));)
// NOLINTEND(bugprone-macro-parentheses)

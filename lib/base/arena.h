/* Memory for one lifetime, freed all at once. A zeroed struct is an empty arena.
 * One thread may use an arena at a time. */
#pragma once

#include "base/bytes.h"

#include <stdarg.h>

struct arena {
    struct arena_block *blocks;
    struct arena_cleanup *cleanups;
    uint8_t *next;
    size_t room;
    size_t size; /* bytes taken from the heap */
};

/* Not initialised; aligned for any of our types. */
void *arena_take(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* Zeroed. */
void *arena_new(struct arena *arena, size_t size) __attribute__((returns_nonnull));
struct bytes arena_copy(struct arena *arena, struct bytes run);
struct spans arena_copy_spans(struct arena *arena, const struct spans *spans);
/* A copy that ends in a NUL. */
char *arena_text(struct arena *arena, struct bytes run);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* Runs `cleanup(resource)` when the arena is freed, latest first. */
void arena_on_free(struct arena *arena, void (*cleanup)(void *), void *resource);
/* Leaves the arena empty and usable. The struct itself may live inside the arena. */
void arena_free(struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_new(arena, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_new(arena, sizeof(type) * (count)))
/* Declares an arena that is freed at the end of the scope. */
#define SCOPED_ARENA(name) __attribute__((cleanup(arena_free))) struct arena name = {0}

#include "base/arena.h"

#include "base/memory.h"

#include <sanitizer/asan_interface.h>
#include <stdio.h>

enum {
    ALIGNMENT = 8,
    SMALLEST_BLOCK = 4096,
    LARGEST_BLOCK = 65536,
};

struct arena_block {
    struct arena_block *next;
    uint8_t data[];
};

struct arena_cleanup {
    struct arena_cleanup *next;
    void (*run)(void *);
    void *resource;
};

static uint8_t *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = memory_resize(NULL, sizeof *block + size);
    block->next = arena->blocks;
    arena->blocks = block;
    arena->size += size;
    ASAN_POISON_MEMORY_REGION(block->data, size);
    return block->data;
}

void *arena_take(struct arena *arena, size_t size)
{
    size_t padded = (size + ALIGNMENT) & ~(size_t)(ALIGNMENT - 1); /* never 0, and guarded */
    size_t block_size = MIN(MAX(arena->size, SMALLEST_BLOCK), LARGEST_BLOCK);
    uint8_t *taken = NULL;
    if (padded > arena->room && padded > block_size / 2) {
        taken = add_block(arena, padded); /* of its own, so that the current block keeps its room */
    } else {
        if (padded > arena->room) {
            arena->next = add_block(arena, block_size);
            arena->room = block_size;
        }
        taken = arena->next;
        arena->next += padded;
        arena->room -= padded;
    }
    ASAN_UNPOISON_MEMORY_REGION(taken, size);
    return taken;
}

void *arena_new(struct arena *arena, size_t size)
{
    return memset(arena_take(arena, size), 0, size);
}

struct bytes arena_copy(struct arena *arena, struct bytes run)
{
    void *copy = arena_take(arena, run.size);
    bytes_copy_to(copy, run);
    return bytes_of(copy, run.size);
}

struct spans arena_copy_spans(struct arena *arena, const struct spans *spans)
{
    struct spans copy = *spans;
    for (struct range *range = copy.ranges; range < copy.ranges + copy.count; range++)
        *range = (struct range){arena_copy(arena, range->start), arena_copy(arena, range->end)};
    return copy;
}

char *arena_text(struct arena *arena, struct bytes run)
{
    char *text = arena_take(arena, run.size + 1);
    bytes_copy_to(text, run);
    text[run.size] = '\0';
    return text;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    INVARIANT(size >= 0);
    char *text = arena_take(arena, (size_t)size + 1);
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return text;
}

void arena_on_free(struct arena *arena, void (*cleanup)(void *), void *resource)
{
    struct arena_cleanup *added = arena_take(arena, sizeof *added);
    *added = (struct arena_cleanup){arena->cleanups, cleanup, resource};
    arena->cleanups = added;
}

void arena_free(struct arena *arena)
{
    struct arena held = *arena;
    *arena = (struct arena){0};
    for (struct arena_cleanup *cleanup = held.cleanups; cleanup; cleanup = cleanup->next)
        cleanup->run(cleanup->resource);
    while (held.blocks) {
        struct arena_block *block = held.blocks;
        held.blocks = block->next;
        memory_free(block);
    }
}

#include "base/memory.h"

#include <stdlib.h>

void *memory_new(size_t size)
{
    void *block = calloc(1, MAX(size, 1));
    INVARIANT(block != NULL);
    return block;
}

void *memory_resize(void *block, size_t size)
{
    void *resized = realloc(block, MAX(size, 1));
    INVARIANT(resized != NULL);
    return resized;
}

void memory_free(void *block)
{
    free(block);
}

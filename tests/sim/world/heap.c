/* base/memory.h, with every block listed in the heap of the process that allocated it. */
#include "base/memory.h"
#include "sim/world/internal.h"

#include <stdlib.h>

struct block {
    struct list_node node; /* in no list if it is the test's own */
    size_t size;
};

_Static_assert(sizeof(struct block) % _Alignof(max_align_t) == 0, "blocks must stay aligned");

static struct heap *selected;

struct heap *heap_select(struct heap *heap)
{
    struct heap *previous = selected;
    selected = heap;
    return previous;
}

void heap_restore(struct heap **heap)
{
    selected = *heap;
}

static void *enlist(struct heap *heap, struct block *block, size_t size)
{
    INVARIANT(block != NULL);
    *block = (struct block){.size = size};
    if (heap) {
        list_push(&heap->blocks, &block->node);
        heap->bytes += size;
    }
    return block + 1;
}

/* Returns the heap that held it. */
static struct heap *delist(struct block *block)
{
    if (!block->node.list)
        return NULL;
    struct heap *heap = CONTAINER_OF(block->node.list, struct heap, blocks);
    list_remove(&block->node);
    heap->bytes -= block->size;
    return heap;
}

void *memory_new(size_t size)
{
    return enlist(selected, calloc(1, sizeof(struct block) + size), size);
}

void *memory_resize(void *block, size_t size)
{
    struct block *header = block ? (struct block *)block - 1 : NULL;
    struct heap *heap = header ? delist(header) : selected;
    return enlist(heap, realloc(header, sizeof *header + size), size);
}

void memory_free(void *block)
{
    if (!block)
        return;
    struct block *header = (struct block *)block - 1;
    delist(header);
    free(header);
}

void heap_free_all(struct heap *heap)
{
    for (struct block *block; (block = LIST_POP(&heap->blocks, struct block, node));)
        free(block);
    heap->bytes = 0;
}

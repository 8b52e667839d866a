#include "partition/evaluate.h"

#include "expr/run.h"
#include "item/capacity.h"
#include "item/schema.h"

enum {
    ROW_WORK = 32, /* of stepping to a row, however small */
    USUAL_ITEMS = 32,
};

/* A costly filter ends the page early, so that it holds a thread for a fraction of a second. */
#define PAGE_WORK_MAX (128 * MIB)

struct page {
    struct arena *arena;
    const Pb__KeySchema *key;
    const Pb__Range *range;
    struct program *filter, *projection; /* NULL if there is none */
    bool readable;
    size_t work;
    struct buffer items;
    Pb__RangeResult result;
};

/* The arena owns the items, so that a page may be abandoned unfinished. */
static void free_items(void *items)
{
    buffer_free(items);
}

struct page *page_begin(struct arena *arena, const Pb__KeySchema *key, const Pb__Range *range)
{
    struct page *page = ARENA_NEW(arena, struct page);
    *page =
        (struct page){.arena = arena, .key = key, .range = range, .result = PB__RANGE_RESULT__INIT};
    arena_on_free(arena, free_items, &page->items);
    page->readable =
        program_load(arena, from_field(range->filter), PROGRAM_CONDITION, &page->filter) &&
        program_load(arena, from_field(range->projection), PROGRAM_PROJECTION, &page->projection);
    page->work = program_work(page->filter) + program_work(page->projection);
    return page;
}

static void keep(struct page *page, struct bytes stored)
{
    page->result.count++;
    if (page->range->count_only)
        return;
    page->work += program_work(page->projection);
    if (!page->items.data) /* so that a usual page is not copied as it grows */
        buffer_reserve(&page->items,
                       MIN(stored.size * MIN(page->range->item_limit, USUAL_ITEMS), MIB));
    if (page->projection)
        run_projection(page->projection, stored, &page->items);
    else
        buffer_add(&page->items, stored);
}

static bool examine(struct page *page, struct bytes stored, struct bytes item)
{
    page->readable = page->readable && item_is_whole(stored) && item_is_whole(item);
    if (!page->readable)
        return false;
    if (!page->filter || run_condition(page->filter, item))
        keep(page, item);
    page->work += ROW_WORK + item.size + program_work(page->filter);
    Pb__RangeResult *result = &page->result;
    result->scanned_count++;
    result->scanned_bytes += (uint32_t)item_size(stored);
    if (result->scanned_count < page->range->item_limit &&
        page_bytes(result) < page->range->byte_limit && page->work < PAGE_WORK_MAX)
        return true;
    result->last_key = to_field(schema_key_attributes(page->arena, page->key, stored));
    return false;
}

bool page_add(struct page *page, struct bytes stored)
{
    return examine(page, stored, stored);
}

bool page_add_fetched(struct page *page, struct bytes row, struct bytes item)
{
    page->result.fetched_blocks += capacity_read_halves(item_size(item), false);
    return examine(page, row, item);
}

bool page_finish(struct page *page, Pb__RangeResult *result)
{
    buffer_trim(&page->items); /* the answer may keep them for long, and is charged by their size */
    *result = page->result;
    result->items = to_field(buffer_bytes(&page->items));
    return page->readable;
}

size_t page_work(const struct page *page)
{
    return page->work;
}

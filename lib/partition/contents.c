/* Applying entries to a replica's rows, and reading them. */
#include "partition/row_keeper.h"

#include "base/memory.h"

enum {
    REST_MS = 1000 /* without an overwrite for this long, what is held is written back */
};

struct row_keeper *row_keeper_create(struct loop *loop, struct storage *storage, uint64_t seed)
{
    struct row_keeper *keeper = NEW(struct row_keeper);
    keeper->loop = loop;
    keeper->storage = storage;
    keeper->cache = row_cache_create(storage->kv, storage->limits.cache_bytes, seed);
    keeper->batch = kv_batch_create();
    keeper->seed = seed;
    return keeper;
}

void contents_init(struct contents *contents, struct row_keeper *keeper,
                   Pb__ReplicaState *const *state)
{
    *contents = (struct contents){.keeper = keeper, .state = state};
}

void contents_start(struct contents *contents)
{
    contents->running = true;
    contents_write_back(contents);
}

void contents_stop(struct contents *contents)
{
    contents->running = false;
    list_remove(&contents->in_queue);
    timer_stop(contents->keeper->loop, &contents->rest);
    row_cache_forget(contents->keeper->cache, &contents->cached);
}

void contents_clear(struct contents *contents)
{
    INVARIANT(!contents->running);
    for (size_t i = 0; i < contents->stash_count; i++)
        stash_release(contents->stashes[i]);
    row_cache_forget(contents->keeper->cache, &contents->cached);
    contents_init(contents, contents->keeper, contents->state);
}

uint64_t contents_held_index(const struct contents *contents)
{
    return contents->stash_count ? contents->stashes[0]->first_index : 0;
}

static void check_rest(struct timer *timer)
{
    struct contents *contents = CONTAINER_OF(timer, struct contents, rest);
    if (contents->was_written)
        timer_start(contents->keeper->loop, timer, REST_MS, check_rest);
    else
        contents_write_back(contents);
    contents->was_written = false;
}

static struct stash *open_stash(struct contents *contents, uint64_t index)
{
    if (contents->stash_count == contents->closed_count)
        contents->stashes[contents->stash_count++] =
            stash_create(index, &contents->keeper->storage->held_bytes);
    contents->was_written = true;
    if (!timer_is_running(&contents->rest))
        timer_start(contents->keeper->loop, &contents->rest, REST_MS, check_rest);
    return contents->stashes[contents->closed_count];
}

/* `holder` is the stash for the row, or NULL if the store has taken it. */
static void note_row(struct contents *contents, const Pb__Row *row, struct stash *holder)
{
    struct bytes key = from_field(row->key);
    if (!holder)
        row_cache_written(contents->keeper->cache, &contents->cached, key, from_field(row->value));
    if (!contents->stash_count || !is_item_key(key))
        return;
    struct stash_key hashed = stash_key_of(contents->keeper->seed, key);
    for (size_t i = 0; i < contents->stash_count; i++) {
        if (contents->stashes[i] == holder)
            stash_put(holder, hashed, from_field(row->value));
        else
            stash_outdate(contents->stashes[i], hashed, contents->moment + 1);
    }
}

bool contents_apply(struct contents *contents, struct arena *arena, uint64_t index,
                    const struct wal_entry *entry, struct transition *transition)
{
    struct kv_batch *batch = contents->keeper->batch;
    const struct storage *storage = contents->keeper->storage;
    /* What views keep from being freed can fill the limit, and then a new stash would be tiny. */
    uint64_t limit_bytes = storage->limits.held_bytes * (contents->stash_count ? 2 : 1);
    struct hold_back held = {contents_held_index(contents), contents->closed_count < MOST_STASHES &&
                                                                storage->held_bytes < limit_bytes};
    state_apply(arena, batch, *contents->state, index, entry, held, transition);
    if (contents->stash_count && (transition->child || transition->writes_back))
        contents->keeper->holds_up_split = true;
    /* The child, on another worker and with a log of its own, must find its rows in the store. */
    if (transition->child && contents->stash_count) {
        kv_batch_clear(batch);
        contents_write_back(contents);
        return false;
    }
    if (kv_write(storage->kv, batch, KV_MEMORY) != KV_OK)
        return false;
    struct stash *holder = transition->holds_rows ? open_stash(contents, index) : NULL;
    for (size_t i = 0; i < transition->row_count; i++)
        note_row(contents, transition->rows[i], transition->rows[i]->replaces ? holder : NULL);
    if (transition->writes_back ||
        (!contents->closed_count && storage->held_bytes > storage->limits.held_bytes))
        contents_write_back(contents);
    return true;
}

/* The view borrows the stashes, and has no `stored`. */
static struct contents_view view_of_now(const struct contents *contents)
{
    struct contents_view view = {contents->keeper->storage->kv,
                                 .stash_count = contents->stash_count, .moment = STASH_NOW,
                                 .seed = contents->keeper->seed};
    memcpy(view.stashes, contents->stashes, sizeof view.stashes);
    return view;
}

/* Empty unless the row is held. */
static struct bytes held_value(const struct contents_view *view, struct bytes key)
{
    struct bytes value = NO_BYTES;
    if (!view->stash_count || !is_item_key(key))
        return value;
    struct stash_key hashed = stash_key_of(view->seed, key);
    for (size_t i = view->stash_count; i-- && !value.size;)
        value = stash_find(view->stashes[i], hashed, view->moment);
    return value;
}

enum kv_result contents_get(struct contents *contents, struct bytes key, struct arena *arena,
                            struct bytes *value)
{
    struct contents_view now = view_of_now(contents);
    struct bytes held = held_value(&now, key);
    if (!held.size)
        return row_cache_get(contents->keeper->cache, &contents->cached, key, arena, value);
    *value = arena_copy(arena, held);
    return KV_OK;
}

/* A scan of the store whose visitor sees the held values in place of the stored ones. */
struct overlaid_scan {
    struct kv_scan of_store;
    const struct kv_scan *wanted;
    struct contents_view view;
};

static bool visit_overlaid(void *context, struct bytes key, struct bytes stored)
{
    const struct overlaid_scan *scan = context;
    struct bytes held = held_value(&scan->view, key);
    return scan->wanted->visit(scan->wanted->context, key, held.size ? held : stored);
}

static const struct kv_scan *overlay(struct overlaid_scan *scan, const struct kv_scan *wanted,
                                     struct contents_view view)
{
    *scan = (struct overlaid_scan){*wanted, wanted, view};
    scan->of_store.view = view.stored;
    if (view.stash_count) {
        scan->of_store.visit = visit_overlaid;
        scan->of_store.context = scan;
    }
    return &scan->of_store;
}

enum kv_result contents_scan(struct contents *contents, const struct kv_scan *scan)
{
    struct overlaid_scan overlaid;
    return kv_scan(contents->keeper->storage->kv, overlay(&overlaid, scan, view_of_now(contents)));
}

enum kv_result contents_scan_cached(struct contents *contents, const struct kv_scan *scan)
{
    struct overlaid_scan overlaid;
    return row_cache_scan(contents->keeper->cache, &contents->cached,
                          overlay(&overlaid, scan, view_of_now(contents)));
}

struct contents_view contents_view_of_store(struct kv *kv)
{
    return (struct contents_view){kv, .stored = kv_view_take(kv)};
}

struct contents_view contents_view_take(struct contents *contents, bool has_items)
{
    struct contents_view view = contents_view_of_store(contents->keeper->storage->kv);
    if (!has_items)
        return view;
    contents_write_back(contents); /* only a closed stash may be shared */
    view.moment = ++contents->moment;
    view.seed = contents->keeper->seed;
    for (; view.stash_count < contents->stash_count; view.stash_count++)
        view.stashes[view.stash_count] = stash_hold(contents->stashes[view.stash_count]);
    return view;
}

void contents_view_release(struct contents_view *view)
{
    if (view->stored)
        kv_view_release(view->kv, view->stored);
    for (size_t i = 0; i < view->stash_count; i++)
        stash_release(view->stashes[i]);
    *view = (struct contents_view){0};
}

struct bytes contents_view_get(const struct contents_view *view, enum kv_reach reach,
                               struct bytes key, struct arena *arena)
{
    struct bytes value = held_value(view, key);
    if (value.size)
        return arena_copy(arena, value);
    kv_get(view->kv, view->stored, reach, key, arena, &value);
    return value;
}

void contents_view_scan(const struct contents_view *view, const struct kv_scan *scan)
{
    struct overlaid_scan overlaid;
    kv_scan(view->kv, overlay(&overlaid, scan, *view));
}

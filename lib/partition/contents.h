/* A replica's rows, as of its applied index: the store, behind a cache and the overwrites that are
 * held back from it.
 *
 * An item that is written again and again is changed in memory, and reaches the store once, in key
 * order with many others. Only an overwrite is held back, so the store always has the right keys,
 * and a scan need only swap values. The progress that is stored with each entry names the first
 * whose rows may be lacking, and start-up takes those from the log again.
 *
 * Threads:  the worker's loop, but for views, which may be used and released on any. */
#pragma once

#include "partition/state.h"
#include "store/row_cache.h"

enum {
    MOST_STASHES = 2 /* one is written back while the next fills */
};

/* What a worker's replicas share. */
struct row_keeper;

struct contents {
    struct row_keeper *keeper;
    Pb__ReplicaState *const *state;
    struct row_owner cached;
    bool running;

    /* Oldest first. Only one of them has a row as current. */
    struct stash *stashes[MOST_STASHES];
    size_t stash_count;
    size_t closed_count; /* those that take no more rows */
    size_t written;      /* how many rows of the oldest the store has got */
    uint64_t moment;     /* rises with each view */
    struct list_node in_queue;
    struct timer rest;
    bool was_written; /* since that timer started */
};

struct row_keeper *row_keeper_create(struct loop *loop, struct storage *storage, uint64_t seed);

/* They are stopped. Neither they nor the place of the replica's state may move before
 * contents_clear. */
void contents_init(struct contents *contents, struct row_keeper *keeper,
                   Pb__ReplicaState *const *state);
void contents_start(struct contents *contents);
/* Nothing more is written to the store, so that somebody else may. */
void contents_stop(struct contents *contents);
/* For stopped contents that the store no longer has, or has had replaced. */
void contents_clear(struct contents *contents);

/* Gives the store the entry, but for what is held back. False, with nothing changed, if that has to
 * wait. The caller then advances the state, before it returns to the loop. */
bool contents_apply(struct contents *contents, struct arena *arena, uint64_t index,
                    const struct wal_entry *entry, struct transition *transition);
/* The first entry of which rows are held back; 0 if none are. */
uint64_t contents_held_index(const struct contents *contents);
/* Starts to give the store all that is held back so far. */
void contents_write_back(struct contents *contents);

/* As row_cache_get. After KV_WOULD_BLOCK the row is the store's, until the next entry. */
enum kv_result contents_get(struct contents *contents, struct bytes key, struct arena *arena,
                            struct bytes *value);
/* As kv_scan with KV_MEMORY and no view. The second, as row_cache_scan, is not for lanes. */
enum kv_result contents_scan(struct contents *contents, const struct kv_scan *scan);
enum kv_result contents_scan_cached(struct contents *contents, const struct kv_scan *scan);

/* The contents as they were at one moment. It may outlive them. A zeroed one is none. */
struct contents_view {
    struct kv *kv;
    struct kv_view *stored;
    struct stash *stashes[MOST_STASHES];
    size_t stash_count;
    uint64_t moment, seed;
};

/* Unless `has_items`, an item that is read through it may be stale: it is only good for the other
 * spaces, for keys, and for rows of which contents_get has just said that they are the store's. */
struct contents_view contents_view_take(struct contents *contents, bool has_items);
/* Of the store alone, for rows that no replica has. */
struct contents_view contents_view_of_store(struct kv *kv);
void contents_view_release(struct contents_view *view);
/* These block. An absent row gives an empty value. The scan's own view is ignored. */
struct bytes contents_view_get(const struct contents_view *view, enum kv_reach reach,
                               struct bytes key, struct arena *arena);
void contents_view_scan(const struct contents_view *view, const struct kv_scan *scan);

/* The node's ordered key-value store: RocksDB, with its own write-ahead log off.
 *
 * Durability: a write is atomic but not durable. After a crash the store holds a prefix of the
 *             writes made, which includes all those that ended before a completed flush began.
 * Threads:    every call may be made from any thread. Those marked "blocks" are not for a loop.
 * Full disk:  calls that block wait for space, except those that stage an import. Reads go on.
 *             Once there is space again, the process may restart.
 * Failure:    an I/O error or a bad checksum stops the node; the second raises the alarm, or is
 *             ERROR_DAMAGED on opening.
 *
 * The simulator has an in-memory twin, and one test suite holds both to this contract. */
#pragma once

#include "base/arena.h"
#include "store/alarm.h"

struct kv;
struct kv_batch;
struct kv_view; /* the store as it was at one moment; NULL stands for "now" */
struct kv_import;

struct kv_options {
    size_t cache_bytes;
    size_t memtable_bytes;
    struct alarm *alarm;
};

/* Blocks. */
int kv_open(struct host *host, const char *directory, const struct kv_options *options,
            struct kv **kv, struct error *error);
void kv_close(struct kv *kv);

struct row {
    struct bytes key, value;
};

enum kv_reach {
    KV_MEMORY, /* for a loop: gives KV_WOULD_BLOCK rather than touch the disk */
    KV_DISK,   /* blocks */
    KV_BULK,   /* blocks, reads ahead, and leaves the cache as it is */
};

enum kv_result {
    KV_OK,
    KV_ABSENT,
    KV_WOULD_BLOCK,
};

struct kv_view *kv_view_take(struct kv *kv);
void kv_view_release(struct kv *kv, struct kv_view *view);

/* The value is valid as long as `arena`. */
enum kv_result kv_get(struct kv *kv, const struct kv_view *view, enum kv_reach reach,
                      struct bytes key, struct arena *arena, struct bytes *value);

struct kv_scan {
    const struct kv_view *view;
    enum kv_reach reach;
    struct range range;
    bool reverse;
    /* Returns false to stop. The bytes are valid during the call only. */
    bool (*visit)(void *context, struct bytes key, struct bytes value);
    void *context;
};

/* KV_OK, or KV_WOULD_BLOCK, perhaps after some visits. With KV_MEMORY it also gives up rather than
 * step over a great many deleted or overwritten rows. */
enum kv_result kv_scan(struct kv *kv, const struct kv_scan *scan);

struct kv_batch *kv_batch_create(void);
void kv_batch_destroy(struct kv_batch *batch);
void kv_batch_clear(struct kv_batch *batch);
void kv_batch_put(struct kv_batch *batch, struct bytes key, struct bytes value);
void kv_batch_delete(struct kv_batch *batch, struct bytes key);
/* Gives up a range at a constant cost. Only for one that is never read again: reads may go on
 * finding any rows that it has ever had, until they are compacted away. */
void kv_batch_discard(struct kv_batch *batch, struct range range);
/* Writes the batch and empties it, whatever the result. With KV_MEMORY a store that is behind with
 * its flushes writes nothing and gives KV_WOULD_BLOCK. */
enum kv_result kv_write(struct kv *kv, struct kv_batch *batch, enum kv_reach reach);

struct kv_figures {
    uint64_t file_bytes, memtable_bytes, cache_bytes;
    uint64_t pending_compaction_bytes;
    bool stalled; /* writes are slowed or stopped */
};

/* Blocks. */
struct kv_figures kv_figures(struct kv *kv);
/* Blocks. */
void kv_flush(struct kv *kv);
/* Gives back the disk space of the deleted rows in `range`. Blocks. */
void kv_compact(struct kv *kv, struct range range);

/* An import replaces all rows of some ranges, and one row outside them, in one durable step. The
 * rows are staged on disk, in bounded memory. All these calls block. A crash discards a staged
 * import. */
struct kv_import *kv_import_begin(struct kv *kv, const struct spans *spans);
/* Keys must rise, and lie in the ranges. False once the disk has been full: it cannot commit. */
bool kv_import_add(struct kv_import *import, struct bytes key, struct bytes value);
/* Every write that ended before this call is durable no later than the import. Nothing may write to
 * the ranges during the call, which reads the rows that are there. `key` sorts before them.
 * Frees the import. False, with nothing changed, if the disk had no room to stage it. */
bool kv_import_commit(struct kv_import *import, struct bytes key, struct bytes value);
void kv_import_abandon(struct kv_import *import);

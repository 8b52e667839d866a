/* Reads and writes. A kv_view is a RocksDB snapshot, and a kv_batch a write batch. */
#include "store/kv_rocksdb.h"

#include <unistd.h>

enum {
    BLOCK_CACHE_TIER = 1,
    FORCE_BOTTOMMOST_ONCE = 3,
    MOST_SKIPPED_ROWS = 2000, /* between two visits on a loop */
    BULK_READAHEAD_SIZE = 1024 * 1024,
    FLUSH_POLL_US = 2000,
    FLUSH_POLLS = 1000, /* and then RocksDB is asked again, to hear of a new failure */
};

/* The C interface gives a status only as text. */
static bool is_incomplete(const char *failure)
{
    return bytes_start_with(bytes_of_text(failure), BYTES("Result incomplete"));
}

static enum kv_result result_of(struct kv *kv, enum kv_reach reach, const char *verb, char *failure)
{
    if (failure && reach == KV_MEMORY && is_incomplete(failure)) {
        rocksdb_free(failure);
        return KV_WOULD_BLOCK;
    }
    if (kv_check_database(kv, verb, failure))
        return KV_OK;
    if (reach != KV_MEMORY)
        host_fail(kv->host, "the store cannot %s: the disk is full", verb);
    return KV_WOULD_BLOCK;
}

rocksdb_readoptions_t *kv_read_options(enum kv_reach reach, const struct kv_view *view)
{
    rocksdb_readoptions_t *options = rocksdb_readoptions_create();
    /* An iterator of RocksDB 7.8 that heeds range deletions drops the status of a level that fails
     * on entering a file, and goes on without that level's rows: see SkipNextDeleted in its
     * table/merging_iterator.cc. A block that is not cached is such a failure. */
    rocksdb_readoptions_set_ignore_range_deletions(options, 1);
    if (view)
        rocksdb_readoptions_set_snapshot(options, (const rocksdb_snapshot_t *)view);
    if (reach == KV_MEMORY) {
        rocksdb_readoptions_set_read_tier(options, BLOCK_CACHE_TIER);
        rocksdb_readoptions_set_max_skippable_internal_keys(options, MOST_SKIPPED_ROWS);
    } else if (reach == KV_BULK) {
        rocksdb_readoptions_set_fill_cache(options, 0);
        rocksdb_readoptions_set_readahead_size(options, BULK_READAHEAD_SIZE);
    }
    return options;
}

struct kv_view *kv_view_take(struct kv *kv)
{
    return (struct kv_view *)rocksdb_create_snapshot(kv->db);
}

void kv_view_release(struct kv *kv, struct kv_view *view)
{
    if (view)
        rocksdb_release_snapshot(kv->db, (const rocksdb_snapshot_t *)view);
}

enum kv_result kv_get(struct kv *kv, const struct kv_view *view, enum kv_reach reach,
                      struct bytes key, struct arena *arena, struct bytes *value)
{
    char *failure = NULL;
    rocksdb_readoptions_t *options = view ? kv_read_options(reach, view) : kv->reading[reach];
    rocksdb_pinnableslice_t *found = rocksdb_get_pinned(kv->db, options, KV_SLICE(key), &failure);
    if (view)
        rocksdb_readoptions_destroy(options);
    if (!found)
        return failure ? result_of(kv, reach, "read", failure) : KV_ABSENT;
    size_t size = 0;
    const char *data = rocksdb_pinnableslice_value(found, &size);
    *value = arena_copy(arena, bytes_of(data, size));
    rocksdb_pinnableslice_destroy(found);
    return KV_OK;
}

static bool visit_row(const struct kv_scan *scan, const rocksdb_iterator_t *rows)
{
    struct bytes key = NO_BYTES;
    struct bytes value = NO_BYTES;
    key.data = (const uint8_t *)rocksdb_iter_key(rows, &key.size);
    value.data = (const uint8_t *)rocksdb_iter_value(rows, &value.size);
    return scan->visit(scan->context, key, value);
}

enum kv_result kv_scan(struct kv *kv, const struct kv_scan *scan)
{
    if (range_is_empty(scan->range))
        return KV_OK;
    rocksdb_readoptions_t *options = kv_read_options(scan->reach, scan->view);
    rocksdb_readoptions_set_iterate_lower_bound(options, KV_SLICE(scan->range.start));
    rocksdb_readoptions_set_iterate_upper_bound(options, KV_SLICE(scan->range.end));
    rocksdb_iterator_t *rows = rocksdb_create_iterator(kv->db, options);
    (scan->reverse ? rocksdb_iter_seek_to_last : rocksdb_iter_seek_to_first)(rows);
    while (rocksdb_iter_valid(rows) && visit_row(scan, rows))
        (scan->reverse ? rocksdb_iter_prev : rocksdb_iter_next)(rows);

    char *failure = NULL;
    rocksdb_iter_get_error(rows, &failure);
    rocksdb_iter_destroy(rows);
    rocksdb_readoptions_destroy(options);
    return result_of(kv, scan->reach, "scan", failure);
}

static rocksdb_writebatch_t *changes_of(struct kv_batch *batch)
{
    return (rocksdb_writebatch_t *)batch;
}

struct kv_batch *kv_batch_create(void)
{
    return (struct kv_batch *)rocksdb_writebatch_create();
}

void kv_batch_destroy(struct kv_batch *batch)
{
    rocksdb_writebatch_destroy(changes_of(batch));
}

void kv_batch_clear(struct kv_batch *batch)
{
    rocksdb_writebatch_clear(changes_of(batch));
}

void kv_batch_put(struct kv_batch *batch, struct bytes key, struct bytes value)
{
    rocksdb_writebatch_put(changes_of(batch), KV_SLICE(key), KV_SLICE(value));
}

void kv_batch_delete(struct kv_batch *batch, struct bytes key)
{
    rocksdb_writebatch_delete(changes_of(batch), KV_SLICE(key));
}

void kv_batch_discard(struct kv_batch *batch, struct range range)
{
    if (!range_is_empty(range))
        rocksdb_writebatch_delete_range(changes_of(batch), KV_SLICE(range.start),
                                        KV_SLICE(range.end));
}

/* Gives the failure. */
static char *write_batch(struct kv *kv, struct kv_batch *batch, enum kv_reach reach)
{
    char *failure = NULL;
    rocksdb_write(kv->db, kv->writing[reach], changes_of(batch), &failure);
    return failure;
}

enum kv_result kv_write(struct kv *kv, struct kv_batch *batch, enum kv_reach reach)
{
    enum kv_result result = KV_WOULD_BLOCK;
    if (reach != KV_MEMORY) {
        while (kv_should_retry(kv, "write", write_batch(kv, batch, reach)))
            continue;
        result = KV_OK;
    } else if (pthread_rwlock_tryrdlock(&kv->ingesting) == 0) {
        char *failure = write_batch(kv, batch, reach);
        pthread_rwlock_unlock(&kv->ingesting);
        result = result_of(kv, reach, "write", failure);
    }
    kv_batch_clear(batch);
    return result;
}

/* Gives the failure. */
static char *flush(struct kv *kv)
{
    char *failure = NULL;
    rocksdb_flushoptions_t *options = rocksdb_flushoptions_create();
    rocksdb_flushoptions_set_wait(options, 1);
    rocksdb_flush(kv->db, options, &failure);
    rocksdb_flushoptions_destroy(options);
    return failure;
}

/* After a failure RocksDB may only start a flush. It is done once no memtable waits. */
static bool await_started_flush(struct kv *kv)
{
    for (unsigned polls = 0; polls < FLUSH_POLLS; polls++) {
        if (!kv_property(kv, "rocksdb.num-immutable-mem-table"))
            return true;
        usleep(FLUSH_POLL_US);
    }
    return false;
}

uint64_t kv_property(struct kv *kv, const char *name)
{
    uint64_t value = 0;
    INVARIANT(rocksdb_property_int(kv->db, name, &value) == 0);
    return value;
}

struct kv_figures kv_figures(struct kv *kv)
{
    return (struct kv_figures){
        .file_bytes = kv_property(kv, "rocksdb.total-sst-files-size"),
        .memtable_bytes = kv_property(kv, "rocksdb.cur-size-all-mem-tables"),
        .cache_bytes = kv_property(kv, "rocksdb.block-cache-usage"),
        .pending_compaction_bytes = kv_property(kv, "rocksdb.estimate-pending-compaction-bytes"),
        .stalled = kv_property(kv, "rocksdb.is-write-stopped") ||
                   kv_property(kv, "rocksdb.actual-delayed-write-rate"),
    };
}

void kv_flush(struct kv *kv)
{
    while (kv_should_retry(kv, "flush", flush(kv)) ||
           (kv_has_failed(kv) && !await_started_flush(kv)))
        continue;
}

void kv_compact(struct kv *kv, struct range range)
{
    if (range_is_empty(range))
        return;
    rocksdb_compactoptions_t *options = rocksdb_compactoptions_create();
    rocksdb_compactoptions_set_exclusive_manual_compaction(options, 0);
    rocksdb_compactoptions_set_bottommost_level_compaction(options, FORCE_BOTTOMMOST_ONCE);
    rocksdb_compact_range_opt(kv->db, options, KV_SLICE(range.start), KV_SLICE(range.end));
    rocksdb_compactoptions_destroy(options);
}

/* An import is a series of table files, ingested in one call.
 *
 * Scans ignore range deletions, so each old row that is not replaced needs a tombstone of its own.
 * Those for the rows that were there at the beginning are merged with the new rows, because files
 * that overlap all go to level 0, where a few dozen stop every write. Only rows that have appeared
 * since get files of their own. Files are small, because a writer holds its index in memory. */
#include "base/memory.h"
#include "host/file.h"
#include "store/kv_rocksdb.h"

#include <inttypes.h>

#define FILE_BYTES (64 * MIB)
#define CURSOR_STEP_BYTES (4 * MIB)

/* The keys of a range in a view. It reads in steps, because an open iterator pins memtables. */
struct cursor {
    struct kv *kv;
    const struct kv_view *view;
    struct range unread;
    struct arena arena;
    struct buffer keys; /* of struct bytes: those of the latest step */
    size_t position;
    size_t step_bytes;
};

/* Files with rising keys. */
struct series {
    struct kv *kv;
    struct arena *arena;
    struct buffer paths; /* of pointers */
    rocksdb_sstfilewriter_t *writer;
    size_t file_bytes;
    bool failed; /* for lack of space; it takes no more rows */
};

struct kv_import {
    struct kv *kv;
    struct arena arena;
    struct spans spans;
    size_t span; /* that rows are being added to */
    struct kv_view *beginning;
    struct cursor old;
    struct series rows, latecomers;
};

static bool keep_key(void *context, struct bytes key, struct bytes value)
{
    struct cursor *cursor = context;
    struct bytes kept = arena_copy(&cursor->arena, key);
    if (cursor->step_bytes >= CURSOR_STEP_BYTES) {
        cursor->unread.start = kept;
        return false;
    }
    buffer_add(&cursor->keys, bytes_of(&kept, sizeof kept));
    cursor->step_bytes += sizeof kept + key.size + value.size;
    return true;
}

static void cursor_step(struct cursor *cursor)
{
    struct kv_scan scan = {cursor->view, KV_BULK, cursor->unread, false, keep_key, cursor};
    struct arena earlier = cursor->arena; /* which holds the start of this scan */
    cursor->arena = (struct arena){0};
    cursor->keys.size = cursor->position = cursor->step_bytes = 0;
    cursor->unread.start = cursor->unread.end;
    kv_scan(cursor->kv, &scan);
    arena_free(&earlier);
}

/* Takes the next key, unless that is after `last`. It is valid until the next call. */
static bool cursor_take(struct cursor *cursor, struct bytes last, struct bytes *key)
{
    if (cursor->position == cursor->keys.size && !range_is_empty(cursor->unread))
        cursor_step(cursor);
    if (cursor->position == cursor->keys.size)
        return false;
    memcpy(key, cursor->keys.data + cursor->position, sizeof *key);
    if (bytes_compare(*key, last) > 0)
        return false;
    cursor->position += sizeof *key;
    return true;
}

static void check_staging(struct series *series, char *failure)
{
    series->failed |= !kv_check(series->kv, "stage an import", failure);
}

static void begin_file(struct series *series)
{
    struct kv *kv = series->kv;
    const char *path = arena_format(series->arena, "%s/%" PRIuFAST64 ".sst", kv->staging,
                                    atomic_fetch_add(&kv->staged_files, 1));
    char *failure = NULL;
    rocksdb_envoptions_t *options = rocksdb_envoptions_create();
    series->writer = rocksdb_sstfilewriter_create(options, kv->options);
    rocksdb_envoptions_destroy(options);
    rocksdb_sstfilewriter_open(series->writer, path, &failure);
    check_staging(series, failure);
    if (!series->failed)
        buffer_add(&series->paths, bytes_of((const void *)&path, sizeof path));
}

static void finish_file(struct series *series)
{
    if (!series->writer || series->failed)
        return;
    char *failure = NULL;
    rocksdb_sstfilewriter_finish(series->writer, &failure);
    check_staging(series, failure);
    if (series->failed)
        series->paths.size -= sizeof(char *); /* RocksDB has removed it */
    rocksdb_sstfilewriter_destroy(series->writer);
    series->writer = NULL;
    series->file_bytes = 0;
}

/* A tombstone if `value` is NULL. */
static void stage(struct series *series, struct bytes key, const struct bytes *value)
{
    if (!series->writer && !series->failed)
        begin_file(series);
    if (series->failed)
        return;
    char *failure = NULL;
    if (value)
        rocksdb_sstfilewriter_put(series->writer, KV_SLICE(key), KV_SLICE(*value), &failure);
    else
        rocksdb_sstfilewriter_delete(series->writer, KV_SLICE(key), &failure);
    check_staging(series, failure);
    series->file_bytes += key.size + (value ? value->size : 0);
    if (series->file_bytes >= FILE_BYTES)
        finish_file(series);
}

static void import_free(struct kv_import *import)
{
    kv_view_release(import->kv, import->beginning);
    arena_free(&import->old.arena);
    buffer_free(&import->old.keys);
    buffer_free(&import->rows.paths);
    buffer_free(&import->latecomers.paths);
    arena_free(&import->arena);
    memory_free(import);
}

struct kv_import *kv_import_begin(struct kv *kv, const struct spans *spans)
{
    INVARIANT(spans->count > 0);
    kv_require_unfailed(kv); /* rather than at the end of the transfer */
    struct kv_import *import = NEW(struct kv_import);
    import->kv = kv;
    import->spans = arena_copy_spans(&import->arena, spans);
    import->beginning = kv_view_take(kv);
    import->old =
        (struct cursor){.kv = kv, .view = import->beginning, .unread = import->spans.ranges[0]};
    import->rows = import->latecomers = (struct series){.kv = kv, .arena = &import->arena};
    return import;
}

static void delete_old_rows_before(struct kv_import *import, struct bytes key)
{
    for (struct bytes old; cursor_take(&import->old, key, &old);)
        if (!bytes_equal(old, key))
            stage(&import->rows, old, NULL);
}

/* A file keeps to one range, so that it overlaps no other replica's rows. */
static void finish_span(struct kv_import *import)
{
    delete_old_rows_before(import, import->spans.ranges[import->span].end);
    finish_file(&import->rows);
    if (++import->span < import->spans.count)
        import->old.unread = import->spans.ranges[import->span];
}

bool kv_import_add(struct kv_import *import, struct bytes key, struct bytes value)
{
    while (import->span < import->spans.count &&
           !range_holds(import->spans.ranges[import->span], key))
        finish_span(import);
    INVARIANT(import->span < import->spans.count);
    delete_old_rows_before(import, key);
    stage(&import->rows, key, &value);
    return !import->rows.failed;
}

static bool delete_if_late(void *context, struct bytes key, struct bytes value)
{
    struct kv_import *import = context;
    (void)value;
    for (struct bytes old; cursor_take(&import->old, key, &old);)
        if (bytes_equal(old, key))
            return true;
    stage(&import->latecomers, key, NULL);
    return true;
}

/* Where files overlap, the later one wins. Gives the failure. */
static char *ingest(struct kv *kv, const struct buffer *paths)
{
    /* Ingested files are durable at once, and must not overtake the writes before them. */
    kv_flush(kv);
    kv_require_unfailed(kv);
    char *failure = NULL;
    rocksdb_ingestexternalfileoptions_t *options = rocksdb_ingestexternalfileoptions_create();
    rocksdb_ingestexternalfileoptions_set_move_files(options, 1);
    pthread_rwlock_wrlock(&kv->ingesting);
    rocksdb_ingest_external_file(kv->db, (const char *const *)paths->data,
                                 paths->size / sizeof(char *), options, &failure);
    pthread_rwlock_unlock(&kv->ingesting);
    rocksdb_ingestexternalfileoptions_destroy(options);
    return failure;
}

bool kv_import_commit(struct kv_import *import, struct bytes key, struct bytes value)
{
    INVARIANT(bytes_compare(key, import->spans.ranges[0].start) < 0);
    while (import->span < import->spans.count)
        finish_span(import);
    stage(&import->rows, key, &value);
    finish_file(&import->rows);

    for (size_t i = 0; i < import->spans.count; i++) {
        struct range range = import->old.unread = import->spans.ranges[i];
        kv_scan(import->kv, &(struct kv_scan){NULL, KV_BULK, range, false, delete_if_late, import});
        finish_file(&import->latecomers);
    }
    if (import->rows.failed || import->latecomers.failed) {
        kv_import_abandon(import);
        return false;
    }

    buffer_add(&import->latecomers.paths, buffer_bytes(&import->rows.paths));
    while (kv_should_retry(import->kv, "ingest an import",
                           ingest(import->kv, &import->latecomers.paths)))
        continue;
    import_free(import);
    return true;
}

static void remove_files(struct series *series)
{
    struct host *host = series->kv->host;
    if (series->writer)
        rocksdb_sstfilewriter_destroy(series->writer);
    const char *const *paths = (const char *const *)series->paths.data;
    struct error error;
    for (size_t i = 0; i < series->paths.size / sizeof *paths; i++)
        if (file_remove(host, paths[i], &error) < 0)
            host_fail(host, "%s", error.message);
}

void kv_import_abandon(struct kv_import *import)
{
    remove_files(&import->rows);
    remove_files(&import->latecomers);
    import_free(import);
}

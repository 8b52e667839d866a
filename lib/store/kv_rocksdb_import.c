/* An import is a series of table files, ingested in one call.
 *
 * Each file covers one slice of the range: it holds the slice's new rows, and a range deletion that
 * hides only older ones. Files are kept small, because a writer holds its index in memory. */
#include "base/memory.h"
#include "host/file.h"
#include "store/kv_rocksdb.h"

#include <inttypes.h>

enum {
    SLICE_SIZE = 64 * 1024 * 1024
};

struct kv_import {
    struct kv *kv;
    struct arena arena;
    struct range rest; /* from the start of the current slice */
    size_t slice_size;
    rocksdb_sstfilewriter_t *writer;
    const char **paths;
    size_t path_count;
};

static void begin_file(struct kv_import *import)
{
    struct kv *kv = import->kv;
    const char *path = arena_format(&import->arena, "%s/%" PRIuFAST64 ".sst", kv->staging,
                                    atomic_fetch_add(&kv->staged_files, 1));
    import->paths = memory_resize(import->paths, (import->path_count + 1) * sizeof path);
    import->paths[import->path_count++] = path;

    char *failure = NULL;
    rocksdb_envoptions_t *options = rocksdb_envoptions_create();
    import->writer = rocksdb_sstfilewriter_create(options, kv->options);
    rocksdb_envoptions_destroy(options);
    rocksdb_sstfilewriter_open(import->writer, path, &failure);
    kv_check(kv, "stage an import", failure);
}

static void put_row(struct kv_import *import, struct bytes key, struct bytes value)
{
    char *failure = NULL;
    rocksdb_sstfilewriter_put(import->writer, KV_SLICE(key), KV_SLICE(value), &failure);
    kv_check(import->kv, "stage an import", failure);
}

static void finish_file(struct kv_import *import)
{
    char *failure = NULL;
    rocksdb_sstfilewriter_finish(import->writer, &failure);
    kv_check(import->kv, "stage an import", failure);
    rocksdb_sstfilewriter_destroy(import->writer);
    import->writer = NULL;
}

/* Ends the current slice before `end`, and begins the next file. */
static void cut_slice(struct kv_import *import, struct bytes end)
{
    char *failure = NULL;
    rocksdb_sstfilewriter_delete_range(import->writer, KV_SLICE(import->rest.start), KV_SLICE(end),
                                       &failure);
    kv_check(import->kv, "stage an import", failure);
    finish_file(import);
    begin_file(import);
    import->rest.start = arena_copy(&import->arena, end);
    import->slice_size = 0;
}

static void import_free(struct kv_import *import)
{
    memory_free(import->paths);
    arena_free(&import->arena);
    memory_free(import);
}

struct kv_import *kv_import_begin(struct kv *kv, struct range range)
{
    INVARIANT(!range_is_empty(range));
    struct kv_import *import = NEW(struct kv_import);
    import->kv = kv;
    import->rest.start = arena_copy(&import->arena, range.start);
    import->rest.end = arena_copy(&import->arena, range.end);
    begin_file(import);
    return import;
}

void kv_import_add(struct kv_import *import, struct bytes key, struct bytes value)
{
    INVARIANT(range_holds(import->rest, key));
    if (import->slice_size >= SLICE_SIZE)
        cut_slice(import, key);
    put_row(import, key, value);
    import->slice_size += key.size + value.size;
}

void kv_import_commit(struct kv_import *import, struct bytes key, struct bytes value)
{
    struct kv *kv = import->kv;
    INVARIANT(bytes_compare(key, import->rest.start) < 0);
    cut_slice(import, import->rest.end);
    put_row(import, key, value);
    finish_file(import);

    /* Ingested files are durable at once, and must not overtake the writes before them. */
    kv_flush(kv);
    char *failure = NULL;
    rocksdb_ingestexternalfileoptions_t *options = rocksdb_ingestexternalfileoptions_create();
    rocksdb_ingestexternalfileoptions_set_move_files(options, 1);
    pthread_rwlock_wrlock(&kv->ingesting);
    rocksdb_ingest_external_file(kv->db, import->paths, import->path_count, options, &failure);
    pthread_rwlock_unlock(&kv->ingesting);
    rocksdb_ingestexternalfileoptions_destroy(options);
    kv_check(kv, "ingest an import", failure);
    import_free(import);
}

void kv_import_abandon(struct kv_import *import)
{
    struct host *host = import->kv->host;
    rocksdb_sstfilewriter_destroy(import->writer);
    struct error error;
    for (size_t i = 0; i < import->path_count; i++)
        if (file_remove(host, import->paths[i], &error) < 0)
            host_fail(host, "%s", error.message);
    import_free(import);
}

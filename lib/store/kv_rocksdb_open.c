/* Opens RocksDB, tuned to spend little CPU. docs/storage.md has the measurements. */
#include "base/memory.h"
#include "host/file.h"
#include "store/kv_rocksdb.h"

#include <unistd.h>

enum {
    LEVEL0_FILES = 8,
    BACKGROUND_NICENESS = 10,
};

static const char fixed_settings[] =
    "create_if_missing=true;"
    /* A get that may not touch the disk reports an empty value for a table that is not open. */
    "max_open_files=-1;"
    "max_file_opening_threads=4;"
    "skip_stats_update_on_db_open=true;"
    /* Nothing is logged after opening, so the info log is small, and a full disk cannot reach it.
     * Failures come back from the calls. */
    "info_log_level=HEADER_LEVEL;"
    "keep_log_file_num=2;"
    "stats_dump_period_sec=0;"
    "stats_persist_period_sec=0;"
    "max_manifest_file_size=33554432;"
    /* Inserting is a quarter of a write's cost, so workers must not take turns at it. */
    "allow_concurrent_memtable_write=true;"
    /* A loop neither spins behind another writer nor deletes files when it ends a scan. */
    "enable_write_thread_adaptive_yield=false;"
    "avoid_unnecessary_blocking_io=true;"
    /* One thread flushes and one compacts. Their output trickles out, so that the Raft log's syncs
     * do not queue behind a whole file. */
    "max_background_jobs=2;"
    "bytes_per_sync=4194304;"
    "max_write_buffer_number=4;"
    /* Most gets that precede a put are for a key that is in no memtable. */
    "memtable_whole_key_filtering=true;"
    "memtable_prefix_bloom_size_ratio=0.01;"
    /* The first levels are rewritten too soon to be worth compressing. */
    "compression_per_level=kNoCompression:kNoCompression:kLZ4Compression;"
    "level_compaction_dynamic_level_bytes=true;"
    "level0_slowdown_writes_trigger=24;"
    "level0_stop_writes_trigger=36;";

static const char table_settings[] =
    "block_size=16384;"
    "checksum=kXXH3;" /* Debian's build has no hardware CRC */
    /* A false match in any of a dozen files would send a put's get off the loop. */
    "filter_policy=bloomfilter:16:false;"
    /* Rows that were in memory stay so when they are flushed. */
    "prepopulate_block_cache=kFlushOnly;"
    /* The cache bounds indexes and filters too. */
    "cache_index_and_filter_blocks=true;"
    "pin_l0_filter_and_index_blocks_in_cache=true;";

static void *start_threads(void *unused)
{
    /* Only a saving, which a sandbox may refuse. On Linux it is of this thread alone. */
    (void)!nice(BACKGROUND_NICENESS);
    rocksdb_env_t *env = rocksdb_create_default_env();
    rocksdb_env_set_background_threads(env, 1);
    rocksdb_env_set_high_priority_background_threads(env, 1);
    rocksdb_env_destroy(env);
    return unused;
}

/* All replicas flush at about the same time, so one that takes a busy core from a loop delays
 * writes. RocksDB's own call would leave its threads a seventieth of such a core, and starve them;
 * this leaves them a tenth. They inherit the priority of the thread that starts them. */
static void start_threads_at_low_priority(void)
{
    pthread_t starter = 0;
    INVARIANT(pthread_create(&starter, NULL, start_threads, NULL) == 0);
    INVARIANT(pthread_join(starter, NULL) == 0);
}

static int open_database(struct kv *kv, const char *directory, const struct kv_options *options,
                         struct error *error)
{
    SCOPED_BUFFER(settings);
    buffer_format(&settings,
                  "%swrite_buffer_size=%zu;level0_file_num_compaction_trigger=%d;"
                  "max_bytes_for_level_base=%zu;"
                  "block_based_table_factory={%sblock_cache={capacity=%zu;num_shard_bits=3}}",
                  fixed_settings, options->memtable_bytes, LEVEL0_FILES,
                  options->memtable_bytes * LEVEL0_FILES, table_settings, options->cache_bytes);
    char *failure = NULL;
    rocksdb_options_t *defaults = rocksdb_options_create();
    rocksdb_get_options_from_string(defaults, (const char *)settings.data, kv->options, &failure);
    rocksdb_options_destroy(defaults);
    start_threads_at_low_priority();
    if (!failure)
        kv->db = rocksdb_open(kv->options, directory, &failure);
    if (!failure)
        return 0;
    error_format(error, kv_failure_type(failure), "cannot open the store in %s: %s", directory,
                 failure);
    rocksdb_free(failure);
    return -1;
}

static int prepare_directory(struct kv *kv, const char *directory, struct error *error)
{
    uint64_t free_bytes = 0;
    TRY(directory_create(kv->host, kv->staging, error));
    TRY(directory_free_bytes(kv->host, directory, &free_bytes, error));
    if (free_bytes < KV_FREE_MIB_TO_OPEN * MIB)
        return error_set(error, ERROR_DISK_FULL,
                         "cannot open the store in %s: the disk is full; free at least %d MiB",
                         directory, KV_FREE_MIB_TO_OPEN);
    return 0;
}

static int discard_staged_files(struct kv *kv, struct error *error)
{
    SCOPED_ARENA(arena);
    char **names = NULL;
    size_t count = 0;
    TRY(directory_list(kv->host, kv->staging, &arena, &names, &count, error));
    for (size_t i = 0; i < count; i++)
        TRY(file_remove(kv->host, arena_format(&arena, "%s/%s", kv->staging, names[i]), error));
    return 0;
}

int kv_open(struct host *host, const char *directory, const struct kv_options *options,
            struct kv **kv, struct error *error)
{
    struct kv *opened = NEW(struct kv);
    opened->host = host;
    opened->room_to_restart = KV_FREE_MIB_TO_OPEN * MIB + 2 * options->memtable_bytes;
    opened->alarm = options->alarm;
    opened->staging = arena_format(&opened->arena, "%s/staging", directory);
    opened->options = rocksdb_options_create();
    INVARIANT(pthread_rwlock_init(&opened->ingesting, NULL) == 0);
    for (enum kv_reach reach = KV_MEMORY; reach <= KV_BULK; reach++) {
        opened->reading[reach] = kv_read_options(reach, NULL);
        opened->writing[reach] = rocksdb_writeoptions_create();
        rocksdb_writeoptions_disable_WAL(opened->writing[reach], 1);
        rocksdb_writeoptions_set_no_slowdown(opened->writing[reach], reach == KV_MEMORY);
    }
    /* The staged files go only once RocksDB's lock shows that they are nobody else's. */
    if (prepare_directory(opened, directory, error) < 0 ||
        open_database(opened, directory, options, error) < 0 ||
        discard_staged_files(opened, error) < 0) {
        kv_close(opened);
        return -1;
    }
    *kv = opened;
    return 0;
}

void kv_close(struct kv *kv)
{
    if (kv->db)
        rocksdb_close(kv->db);
    for (enum kv_reach reach = KV_MEMORY; reach <= KV_BULK; reach++) {
        rocksdb_readoptions_destroy(kv->reading[reach]);
        rocksdb_writeoptions_destroy(kv->writing[reach]);
    }
    rocksdb_options_destroy(kv->options);
    pthread_rwlock_destroy(&kv->ingesting);
    arena_free(&kv->arena);
    memory_free(kv);
}

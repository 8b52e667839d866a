/* What the files that put kv.h on RocksDB share. Only they and their tests include it. */
#pragma once

#include "store/kv.h"

#include <pthread.h>
#include <rocksdb/c.h>
#include <stdatomic.h>

enum {
    KV_REACH_COUNT = KV_BULK + 1
};

struct kv {
    struct host *host;
    struct alarm *alarm;
    struct arena arena;
    rocksdb_t *db;
    rocksdb_options_t *options;
    rocksdb_readoptions_t *reading[KV_REACH_COUNT]; /* for gets without a view */
    rocksdb_writeoptions_t *writing[KV_REACH_COUNT];
    /* RocksDB makes every write wait while it ingests files. An import holds this meanwhile, so
     * that a loop can tell, and not wait. */
    pthread_rwlock_t ingesting;
    const char *staging; /* the directory for imports */
    atomic_uint_fast64_t staged_files;
};

/* RocksDB takes bytes as two arguments. */
#define KV_SLICE(run) (const char *)(run).data, (run).size

enum error_type kv_failure_type(const char *failure);
/* Stops the node if RocksDB has reported a failure. */
void kv_check(struct kv *kv, const char *verb, const char *failure);

rocksdb_readoptions_t *kv_read_options(enum kv_reach reach, const struct kv_view *view);

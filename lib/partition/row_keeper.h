/* What the files behind contents.h share. */
#pragma once

#include "host/offload.h"
#include "partition/contents.h"
#include "partition/stash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct row_keeper {
    struct loop *loop;
    struct storage *storage;
    struct row_cache *cache;
    struct kv_batch *batch;
    uint64_t seed;

    /* The writing back of closed stashes, of one replica after another. */
    struct flow flow;
    bool writes_back, holds_up_split;
    struct list queue; /* of running contents that have one */
    struct stash *sorting;
    struct flow_job job;
    size_t turn_work;
};

static inline struct stash_key stash_key_of(uint64_t seed, struct bytes key)
{
    return (struct stash_key){key, XXH3_64bits_withSeed(key.data, key.size, seed)};
}

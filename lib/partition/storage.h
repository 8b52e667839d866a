/* What all of a node's replicas share: the store, the log, and the table of who may use which keys.
 */
#pragma once

#include "base/message.h"
#include "partition.pb-c.h"
#include "store/kv.h"
#include "store/wal.h"

#include <pthread.h>
#include <stdatomic.h>

struct storage_limits {
    uint64_t snapshot_bytes_per_s;
    uint64_t collection_bytes; /* of one with a local index */
    uint64_t backlog_bytes;    /* that a partition holds for its indexes */
    uint64_t link_bytes;       /* and for each other site */
    uint64_t cache_bytes;      /* of rows, for each worker */
    uint64_t held_bytes;       /* of overwrites: written back at this, and never more than twice */
};

struct storage {
    struct kv *kv;
    struct wal *wal;
    struct storage_limits limits;
    _Atomic uint64_t snapshot_pace_us; /* no more of any snapshot is sent before this */
    atomic_size_t held_bytes;

    /* What start-up found, for the workers to take over; each owns the states that it takes. */
    Pb__ReplicaState **states;
    uint64_t *partitions; /* of those states */
    size_t state_count;

    pthread_mutex_t lock;
    struct reservation **reservations; /* sorted by start */
    size_t reservation_count;
};

/* Applies what the log knows to be committed and the store has lost, so that every replica that the
 * log speaks of exists again, also the child of a split. Blocks; before any writer is created. */
int storage_open(struct kv *kv, struct wal *wal, struct storage_limits limits,
                 struct storage **storage, struct error *error);

/* A partition holds its range from before its first row is written until its last is gone. These
 * may be called from any thread. */

/* False if the range overlaps another reservation. */
bool storage_reserve(struct storage *storage, struct range range);
/* Makes two of the reservation that holds `key`, the second starting there. */
void storage_divide(struct storage *storage, struct bytes key);
/* `range` is exactly one reservation. */
void storage_release(struct storage *storage, struct range range);

/* For storage that no node will run on again, and that no worker has taken over. */
#pragma once

#include "partition/storage.h"

/* As storage_open, but a store whose whole log is gone is taken as it is. A progress then keeps its
 * `held_index`. */
int storage_salvage(struct kv *kv, struct wal *wal, struct storage **storage, struct error *error);

/* What lay beyond the commit index in one replica's log. */
struct log_end {
    uint64_t entries;
    size_t children; /* of its splits; their states are added after all others, in order */
};

/* Applies every log to its end, committed or not. `ends` has room for one for each state. Blocks.
 */
int storage_apply_log_ends(struct storage *storage, struct log_end *ends, struct error *error);
/* Leaves the store and the log open. */
void storage_free(struct storage *storage);

/* A replica's own rows in the store, and what applying an entry does to them and to its items.
 * Nothing here knows of groups or loops, so start-up replays the log with the same code. */
#pragma once

#include "partition/spaces.h"
#include "partition/storage.h"

/* NULL if `node` is no member. */
const Pb__Member *membership_find(const Pb__Membership *membership, uint64_t node);

/* NULL if nothing has been taken from that partition. */
const Pb__Source *state_source(const Pb__ReplicaState *state, uint64_t partition);

/* Of a partition that is being founded, without a replica or a schema. It borrows the arguments. */
Pb__ReplicaState *state_first(struct arena *arena, const Pb__Membership *membership,
                              uint64_t partition, struct range range);

struct bytes state_key(struct arena *arena, uint64_t partition);
void state_put(struct kv_batch *batch, const Pb__ReplicaState *state);
/* `held_index` is the first entry of which the store may lack rows, or 0. */
void state_put_progress(struct kv_batch *batch, uint64_t partition, Pb__Progress progress,
                        uint64_t held_index);
/* Replaces the replica with a marker that says so. The items of a dropped one go too, since no
 * table has its keys again. Any other range may come back, and the caller deletes its rows one by
 * one. */
void state_mark_removed(struct kv_batch *batch, const Pb__ReplicaState *state);
void state_delete_marker(struct kv_batch *batch, const Pb__ReplicaState *state);
/* Every state in the store, by rising partition, each for message_free. A progress may have a
 * `held_index`, which the caller must clear. Blocks. */
int state_load_all(struct kv *kv, Pb__ReplicaState ***states, size_t *count, struct error *error);

/* What applying one entry has led to. It lives in the arena, and borrows from the earlier state. */
struct transition {
    Pb__Progress progress;
    const Pb__ReplicaState *state; /* NULL if nothing but the progress has changed */
    const Pb__ReplicaState *child; /* of a split */
    Pb__Row **rows;
    size_t row_count;
    Pb__Source **sources; /* those that have come further */
    size_t source_count;
    bool holds_rows; /* those that replace an item have been left out of the batch */
    bool writes_back;
    bool checks;
    bool adds_to_lanes;
};

/* What the caller holds back from the store; see contents.h. A zeroed one holds nothing. */
struct hold_back {
    uint64_t first_index;
    bool takes_more;
};

/* Adds the entry's effects, and the state after them, to `batch`. */
void state_apply(struct arena *arena, struct kv_batch *batch, const Pb__ReplicaState *state,
                 uint64_t index, const struct wal_entry *entry, struct hold_back held,
                 struct transition *transition);
/* Adds the items of an entry that has been applied before. */
void state_redo_items(struct kv_batch *batch, const struct wal_entry *entry);
/* Once the batch is written: brings an owned state up to date. */
void state_advance(Pb__ReplicaState **state, const struct transition *transition);

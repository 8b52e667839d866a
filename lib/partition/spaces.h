/* Where a partition's rows lie. The first byte of a key names its space.
 *
 * Items are in space 0. Local indexes, the sizes of item collections, the marks and receipts of
 * transactions, and the versions of a global table have spaces of their own in which a partition
 * has the same range, so a split moves none of them either. The change log is keyed by the
 * partition that wrote it, and stays with that.
 */
#pragma once

#include "base/message.h"
#include "partition.pb-c.h"

enum space {
    SPACE_ITEMS,
    SPACE_FIRST_LOCAL_INDEX,
    SPACE_COLLECTIONS = SPACE_FIRST_LOCAL_INDEX + 5,
    SPACE_MARKS,
    SPACE_RECEIPTS,
    SPACE_VERSIONS,
    SPACE_LANES = 0x10,
    SPACE_SCRATCH = 0x20, /* no partition's; see backup/scratch.h */
};

static inline struct range state_range(const Pb__ReplicaState *state)
{
    return (struct range){from_field(state->start), from_field(state->end)};
}

static inline bool is_item_key(struct bytes key)
{
    return key.size && key.data[0] == SPACE_ITEMS;
}

static inline bool range_has_items(struct range range)
{
    return !range.start.size || is_item_key(range.start);
}

/* A copy of `key` in another space. */
struct bytes space_key(struct arena *arena, enum space space, struct bytes key);
struct range space_range(struct arena *arena, enum space space, struct range range);
/* The space of the schema's local index at `place`. */
enum space space_of_index(const Pb__Schema *schema, size_t place);
/* Whether a table's collections must stay whole. */
bool schema_has_local_index(const Pb__Schema *schema);

/* All of the replica's rows but its own state. */
struct spans state_spans(struct arena *arena, const Pb__ReplicaState *state);

/* A lane has one row for each entry that added to it. */
enum {
    STREAM_LANE = 0,
    LINKS_LANE = 1, /* in an entry: the lane of every link */
    LANE_KEY_SIZE = 32,
};

struct lane_place {
    uint64_t shard_ms; /* 0 in the lanes of indexes */
    uint64_t index;
};

struct bytes lane_key(struct arena *arena, uint64_t partition, uint64_t lane,
                      struct lane_place place);
struct lane_place lane_place_of(struct bytes key);

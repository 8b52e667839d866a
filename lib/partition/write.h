/* The leader's pipeline, for every kind of request that changes rows.
 *
 * A write names the rows that it reads. Once all of them are in hand, as of the writes before it,
 * it is evaluated, in one step; all that it changes goes into one entry; and when that has been
 * applied, its visit is answered. A router's is answered as soon as the entry is committed. */
#pragma once

#include "partition/internal.h"

/* One row that a write reads. */
struct touch {
    struct bytes key;
    struct bytes value; /* empty for none. As read, it is valid during the evaluation only */

    struct write *write;
    uint64_t hash;
    bool loads; /* it is being read off the loop, or has been, and later writes wait for this one */
    bool changes;
    bool replaces;   /* an item that was there before the entry */
    bool superseded; /* by a later write in the same entry */
    int64_t count_change, bytes_change;
    const Pb__Entry *effects; /* of an item's change, if it has any */
    int64_t planned;          /* the evaluation's own */
};

struct write {
    struct visit *visit;
    struct touch *touches;
    size_t touch_count;
    struct range keys; /* the lowest and the highest item key that it is about, both included */
    bool grows;        /* it may add data */
    bool repeatable;   /* to take it twice does no harm, so the log need not keep its answer */
    /* Returns a status other than DONE to refuse, having changed nothing. */
    Pb__PartitionAnswer__Status (*evaluate)(struct replica *replica, struct write *write);
    /* Optional: runs when it has been applied. */
    void (*applied)(struct replica *replica, struct write *write);

    struct list_node node;
    struct list queue; /* the writes that wait for its loads */
    struct job job;
    bool answered;
    bool orphaned; /* the reign ended while it was loading */
    struct buffer rest_of_entry;
    size_t held_bytes;
    uint64_t index;
};

/* The most that one write may add to an entry. */
#define WRITE_BYTES_MAX (14 * MIB)
#define TOO_LARGE_TO_WRITE                                                                         \
    "The item and its copies in the table's indexes are too large for one write"

/* Adds a touch, for which `touches` must have room. */
struct touch *write_touch(struct write *write, struct bytes key);
/* Whether the partition's indexes must catch up before it takes more. */
bool writes_are_behind(const struct replica *replica);

/* Takes a write in the visit's arena whose first fields are set. */
void write_submit(struct write *write);

/* For the evaluation. The value must live as long as the visit. */
void touch_change(struct touch *touch, struct bytes value);
/* Adds the rest of what it does to its entry. Several merge as protobuf messages do. */
void write_add(struct write *write, const Pb__Entry *entry);

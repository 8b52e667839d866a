/* A worker's replicas. They answer routers and the coordinator by themselves; this is what the rest
 * of their own node may do with them.
 *
 * Lifetime: a replica can go whenever the loop turns, so keep its partition's id, not the pointer.
 */
#pragma once

#include "base/map.h"
#include "consensus/consensus.h"
#include "partition/marks.h"
#include "partition/served.h"
#include "partition/state.h"

struct replicas;
struct replica;

struct replicas_handlers {
    /* Whether this node is meant to have that replica, so that a snapshot of it may be taken in. */
    bool (*is_assigned)(void *owner, uint64_t partition, uint64_t replica);
    /* A split or a snapshot has made a replica. */
    void (*added)(void *owner, struct replica *replica);
    /* group_reign has changed. */
    void (*reign_changed)(void *owner, uint64_t partition);
};

/* Starts this worker's share of what `storage` has recovered. */
struct replicas *replicas_create(struct rpc *rpc, struct storage *storage,
                                 const struct replicas_handlers *handlers, void *owner);
struct consensus *replicas_consensus(const struct replicas *replicas);
/* For rows that are no replica's. It may have stale items: see replica_contents. */
struct kv *replicas_kv(const struct replicas *replicas);
/* Of `struct replica`, by partition. */
const struct map *replicas_all(const struct replicas *replicas);
struct replica *replicas_find(const struct replicas *replicas, uint64_t partition);

/* Creates this node's replica of a new, empty partition; NULL if that is not possible now. The
 * caller makes sure that the replica has never existed here, or it would forget its votes. */
struct replica *replicas_found(struct replicas *replicas, uint64_t partition, struct range range,
                               const Pb__Schema *schema, const Pb__Membership *membership);
/* The same for a replica that begins with rows: the caller reserves its range, which fails if
 * anything here has a part of that, and then either stores the rows and the state durably and has
 * it adopted, or releases the range. */
bool replicas_reserve(struct replicas *replicas, struct range range);
void replicas_adopt(struct replicas *replicas, const Pb__ReplicaState *state);
void replicas_release(struct replicas *replicas, struct range range);
/* Takes it out of service now, and deletes its rows and log in the background. Returns false, and
 * does nothing, while a snapshot is being installed in it. */
bool replica_remove(struct replica *replica);

const Pb__ReplicaState *replica_state(const struct replica *replica);
struct contents *replica_contents(struct replica *replica);
struct group *replica_group(const struct replica *replica);
/* If it leads, has the replica on `node` take over. */
void replica_hand_over(struct replica *replica, uint64_t node);

struct proposal {
    bool applied; /* if not, the entry may or may not commit */
    uint64_t index;

    struct list_node node;
    struct flow *flow;
};

/* Proposes an entry after all writes taken so far, and holds `flow` until it has been applied here
 * or the reign is over. */
void replica_propose(struct replica *replica, const Pb__Entry *entry, struct proposal *proposal,
                     struct flow *flow);

/* For the metrics. */

/* Since the node started. */
struct replicas_events {
    uint64_t reigns;
    uint64_t splits; /* applied as the leader */
};

struct replicas_events replicas_events(const struct replicas *replicas);

struct replica_units {
    uint64_t read_halves, write_units;
};

/* What it has served since the last call. */
struct replica_units replica_take_units(struct replica *replica);
/* Whether no majority of its voters is up. It does not know while it takes a snapshot. */
bool replica_lacks_quorum(const struct replica *replica);
/* The age of the oldest change that the feed has not delivered; 0 unless the replica reigns. */
uint64_t replica_feed_lag_ms(const struct replica *replica, uint64_t feed);

/* For advice. */

typedef void served_watcher(void *owner, uint64_t table, const Pb__Schema *schema,
                            const struct served *served);

/* Has `watcher` hear of every item and page that the replicas serve. */
void replicas_watch(struct replicas *replicas, served_watcher *watcher, void *owner);
/* Tells the watcher of what this worker's router has kept from a partition of that table. */
void replicas_note_throttle(const struct replicas *replicas, const Pb__Table *table,
                            const struct served *served);

/* For the readers of the change log. */

/* The term in which it takes writes, or 0. */
uint64_t replica_reign(const struct replica *replica);
/* Calls `stirred` when a replica's reign has changed, and while it reigns, when an entry has
 * changed its state, added to its lanes, or left marks. */
void replicas_observe(struct replicas *replicas,
                      void (*stirred)(void *owner, struct replica *replica), void *owner);

/* What the reports say of a feed beyond its state. */
struct feed_note {
    uint64_t
        oldest_ms; /* the time of the oldest change that is not delivered; 0 if there is none */
    char error[200];
};

/* The note must stay valid until it is replaced with NULL, or the reign is over. */
void replica_note_feed(struct replica *replica, uint64_t feed, const struct feed_note *note);
/* Of an expiry index: the earliest time among the rows that it has gained since the last call. */
uint64_t replica_take_earliest_expiry(struct replica *replica);
/* Of its reign. */
struct marks *replica_marks(struct replica *replica);
/* The index by which all that the leader has evaluated so far will have been applied. */
uint64_t replica_seal(struct replica *replica);

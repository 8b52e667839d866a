/* What the files that run replicas share. */
#pragma once

#include "host/offload.h"
#include "partition/contents.h"
#include "partition/misses.h"
#include "partition/replicas.h"
#include "partition/tally.h"

enum {
    MAX_PAGES_OFF_LOOP = 32 /* a worker; each may come to more than 1 MiB */
};

/* What a turn of the loop has spent, as program_work measures it. Either kind of request is refused
 * once it has spent TURN_WORK_MAX, so that other nodes never take a busy one for dead. */
struct turn {
    uint64_t began_ms;
    size_t read_work, condition_work;
};

#define TURN_WORK_MAX (16 * MIB)

struct replicas {
    struct loop *loop;
    struct rpc *rpc;
    struct consensus *consensus;
    struct storage *storage;
    const struct replicas_handlers *handlers;
    void *owner;
    void (*stirred)(void *owner, struct replica *replica);
    void *observer;
    served_watcher *watcher;
    void *watcher_owner;
    struct map all;
    struct row_keeper *keeper;
    struct misses misses;
    uint64_t incarnation; /* random */
    uint64_t hash_seed;
    size_t write_bytes; /* held by writes that are not yet answered */
    size_t reads_off_loop, pages_off_loop;
    struct turn turn; /* see replicas_turn */

    struct replicas_events events;

    unsigned snapshots_out;
    struct map intakes; /* by partition */
    struct remover *remover;
};

/* The one under way. */
struct turn *replicas_turn(struct replicas *replicas);

/* Capacity units in the current second and in the one before. */
struct meter {
    uint64_t second;
    uint64_t current, previous;
    uint64_t untaken; /* since replica_take_units */
};

/* A leader's writes. All is empty outside a reign. */
struct writes {
    uint64_t term;
    struct map latest; /* by key hash: the touch that loads or last changed that row */
    struct list loading;
    struct list open; /* evaluated, for the next entry */
    size_t open_bytes;
    struct list proposed;
    struct list proposals;
    uint64_t last_index; /* of the latest entry with writes */
    uint64_t committed_index;
    struct map fences;   /* by router: the last of its ids that will never be taken */
    struct map sources;  /* by partition: the last of its entries that has been evaluated */
    uint64_t held_until; /* no write is evaluated before this entry is applied */
    bool transacts;      /* as the state will say */
    uint64_t floor_ms;   /* the same */
    uint64_t clock;      /* the same, once a stamp has been issued or seen */
    struct marks marks;
    struct task seal;

    /* While a split is prepared: what writes have added from its key on, since it began to count.
     */
    struct bytes split_key;
    int64_t split_count_change, split_bytes_change;
    struct tallies split_tallies;
    bool split_proposed;
};

/* The latest that the log has asked for. */
struct checksum {
    uint64_t index;
    bool done;
    uint64_t value;
};

struct replica {
    struct replicas *replicas;
    Pb__ReplicaState *state;
    struct group *group;
    struct contents contents;
    bool installing;           /* a snapshot; the group is stopped */
    struct transfer *transfer; /* of a snapshot, to another member */
    struct writes writes;

    uint64_t active_ms;
    struct meter read_halves, write_units, replicated_units;
    struct errand *search; /* for a middle */
    struct errand *split;
    struct samples *samples;
    struct checksum checksum;
    uint64_t earliest_expiry_s;
    struct map notes; /* by feed */
};

/* A request, from its arrival until its answer. It lives in its own arena. */
struct visit {
    struct arena arena;
    struct replicas *replicas;
    uint64_t partition;
    struct rpc_sender sender;
    const Pb__PartitionRequest *request;
    Pb__PartitionAnswer answer;
};

/* replicas.c */
/* Takes an owned state whose range is reserved and whose rows are in the store. */
struct replica *replica_open(struct replicas *replicas, Pb__ReplicaState *state);
void replica_start(struct replica *replica);
void replica_stop(struct replica *replica);
/* A short step after a split was applied: has the child's worker start it. */
void split_announce(struct replica *parent, const Pb__ReplicaState *child);

/* visit.c */
void visit_receive(void *replicas, const struct rpc_message *message);
/* The replica, unless it is gone or stopped. */
struct replica *visit_replica(const struct visit *visit);
/* The replica if it holds `key`, or the keys just below it if `below`; else NULL, with the answer's
 * status set. */
struct replica *visit_holder(struct visit *visit, struct bytes key, bool below);
/* Sends the answer, with what the replica knows of its leader. Its index, if set, is kept. */
void visit_send(struct visit *visit);
/* The same, and frees the visit. */
void visit_answer(struct visit *visit);
/* The same without a copy, for an answer that borrows nothing from outside the visit's arena. */
void visit_give_answer(struct visit *visit);
void visit_end(struct visit *visit, Pb__PartitionAnswer__Status status);

/* write_item.c, transact.c, write_index.c, write_region.c */
void write_item_start(struct visit *visit);
void transact_start(struct visit *visit);
void write_fill_start(struct visit *visit);
void write_shipment_start(struct visit *visit);
/* For the first `count` rows of a site's shipment. */
void write_import_start(struct visit *visit, const struct replica *replica, size_t count);
void write_settled_start(struct visit *visit);

/* write.c */
void writes_committed(struct replica *replica, uint64_t index);
void writes_applied(struct replica *replica);
/* Answers all that waits, and begins the reign of `term` unless that is 0. */
void writes_restart(struct replica *replica, uint64_t term);
/* Proposes the writes that have been evaluated. */
void writes_seal(struct replica *replica);
/* A stamp above `above`, above all that the partition has had, and after this millisecond. */
uint64_t writes_stamp(struct replica *replica, uint64_t above);
/* No write with this id, or an earlier one of its router, is taken in this term from now on. */
void writes_fence(struct replica *replica, struct bytes id);
/* Starts to sum the changes from `key` on that are not yet applied; an empty key stops it. */
void writes_watch_split(struct replica *replica, struct bytes key);

enum {
    WRITE_ID_SIZE = 16
};

/* fate.c, harvest.c, read.c, command.c, middle.c, split.c, reconfigure.c */
void harvest_start(struct visit *visit);
void fate_start(struct visit *visit);
void read_start(struct visit *visit);
/* Whether this turn has read enough, or the visitor's link is full. */
bool read_is_overloaded(const struct visit *visit);
void read_changes_start(struct visit *visit);
void command_start(struct visit *visit);
void middle_start(struct visit *visit);
void split_start(struct visit *visit);
void reconfigure_start(struct visit *visit);

/* A command that may outlast its call. A repeat of it takes over the right to the answer. */
struct errand {
    struct flow flow;
    struct visit *visit;
};

/* Returns false, having ended `visit`, if `running` is an errand. */
bool errand_is_vacant(struct errand *running, struct visit *visit);

/* checksum.c */
/* Of what the replica holds now. */
void checksum_begin(struct replica *replica);
void checksum_answer(struct visit *visit);

/* load.c */
void load_count(struct replica *replica, const struct served *served);
void load_report(void *owner, const struct rpc_message *message);

/* snapshot_send.c, snapshot_receive.c, removal.c */
void snapshot_send(struct replica *replica, uint64_t to_replica, uint64_t to_node);
/* The size of the items that its transfer has read so far; 0 if it has none. */
uint64_t snapshot_sent_bytes(const struct replica *replica);
void snapshot_receive(void *owner, const struct rpc_message *message);
/* Takes the state and its stopped group. */
void removal_add(struct replicas *replicas, Pb__ReplicaState *state, struct group *group);

/* Raft groups: thousands a node, on one log and one set of connections.
 *
 * Threads:  each worker has a `struct consensus`, and a group belongs to the worker that
 *           rpc_worker_of names.
 * Order:    a group's handlers run from the loop, never from inside a call made here. They may call
 *           anything here but group_stop and group_destroy.
 * Idleness: a group with nothing to do sleeps, without timers or messages. Any use wakes it. */
#pragma once

#include "raft.pb-c.h"
#include "rpc/rpc.h"
#include "store/wal.h"

struct consensus;
struct group;

/* The numbers rest in the log. */
enum entry_type {
    ENTRY_COMMAND = 1,
    ENTRY_BARRIER,    /* empty */
    ENTRY_MEMBERSHIP, /* a Pb__Membership */
};

enum {
    MAX_MEMBERS = 5
};

/* Whether there is one, with a voter, within the limit, and with no replica or node twice. */
bool membership_is_valid(const Pb__Membership *membership);

struct consensus *consensus_create(struct rpc *rpc, struct wal *wal);
/* To read. */
const struct wal_writer *consensus_log_writer(const struct consensus *consensus);

struct sync_wait {
    struct list_node node;
    struct flow *flow;
    uint64_t ticket;
};

/* Holds `flow` until every change that this worker has made to the log is durable. */
void consensus_await_sync(struct consensus *consensus, struct sync_wait *wait, struct flow *flow);
enum disk_space {
    SPACE_AMPLE,
    SPACE_SHORT, /* groups with a majority this short should not grow */
    SPACE_NONE,  /* this node takes no more entries, and counts as down */
};

void consensus_set_space(struct consensus *consensus, enum disk_space space);
/* Whether so much waits for the disk that no new work should be taken. */
bool consensus_is_backlogged(const struct consensus *consensus);

struct group_handlers {
    /* A committed entry, in order. Returns false, having changed nothing, to be called again later.
     */
    bool (*apply)(void *owner, uint64_t index, const struct wal_entry *entry);
    /* group_reign has changed. Runs before any entry of another leader is applied. */
    void (*reign_changed)(void *owner);
    /* A member cannot be caught up from the log. Repeats for as long as that is so. */
    void (*needs_snapshot)(void *owner, uint64_t replica, uint64_t node);
    /* Optional, while it reigns: its entries up to `index` are committed, and yet to be applied. */
    void (*committed)(void *owner, uint64_t index);
    /* Optional, while it runs: as in wal_handlers. */
    uint64_t (*held_index)(void *owner);
    void (*write_back)(void *owner);
};

/* Claims the group's log. The group is stopped: it tells its peers that it is absent. */
struct group *group_open(struct consensus *consensus, uint64_t id,
                         const struct group_handlers *handlers, void *owner);
/* Gives a new group the first entry, which must be the same for all its members: index 1, term 1.
 */
void group_found(struct group *group, uint64_t replica, struct bytes command);

/* What the store holds of a group. */
struct group_state {
    uint64_t replica;
    uint64_t applied_index;
    uint64_t applied_term;
    uint64_t lowest_term; /* of whoever vouched that this much is committed */
    const Pb__Membership *membership;
    uint64_t membership_index;
};

/* Keeps the log if it continues `state`, and otherwise starts it afresh there. The membership must
 * stay valid until the next entry is applied or the group is stopped. */
void group_start(struct group *group, const struct group_state *state);
/* Fails the reads that wait. The log stays. */
void group_stop(struct group *group);
/* Removes a stopped group and its log. */
void group_destroy(struct group *group);

/* The node whose replica stands first when there is no leader. */
void group_favour(struct group *group, uint64_t node);

/* Has the group make sure of its leader. */
void group_wake(struct group *group);

uint64_t group_term(const struct group *group);
uint64_t group_commit_index(const struct group *group);
/* The node that is believed to lead, or 0. */
uint64_t group_leader(struct group *group);
/* The term in which this replica leads and has applied an entry of its own, or 0. Only then does
 * the store hold all that earlier leaders committed. */
uint64_t group_reign(const struct group *group);
/* Whether the nodes of a majority of the voters are up. */
bool group_has_quorum(const struct group *group);
/* Whether a majority of the voters has ample space. */
bool group_has_space(const struct group *group);
/* Whether this replica is in touch with a leader, and about as far as that. */
bool group_is_current(struct group *group);

/* The rest of this section is for a replica that reigns. */

/* Appends a command and returns its index, or 0 if the lead has been lost or is being handed over.
 */
uint64_t group_propose(struct group *group, struct bytes command);
bool group_takes_proposals(const struct group *group);
/* Adds, promotes or removes one member other than the leader. False if it cannot be done now. */
bool group_change_members(struct group *group, const Pb__Membership *membership);
/* Where the latest membership is in the log, committed or not. */
uint64_t group_membership_index(const struct group *group);
/* How many entries the member lacks; UINT64_MAX if that is not known. */
uint64_t group_member_lag(const struct group *group, uint64_t node);
/* Stops taking proposals, waits for the voter on `node` to have them all, and has it take over.
 * Gives up after a moment. */
void group_hand_over(struct group *group, uint64_t node);

/* The log itself, to read. */
const struct wal_group *group_log(const struct group *group);
/* Holds `flow` while the entries from `index` on are brought into memory. They may be gone again.
 */
void group_await_load(struct group *group, uint64_t index, struct sync_wait *wait,
                      struct flow *flow);
/* Keeps the entries after `index`, as far as the log's limit allows; 0 lets go. */
void group_pin(struct group *group, uint64_t index);
/* Writes the commit index to the log and, as leader, tells the followers, without the usual delay.
 */
void group_publish_commit(struct group *group);

struct confirmation {
    bool confirmed;

    struct list_node node;
    struct flow *flow;
    uint64_t index;
    uint64_t deadline_ms;
};

/* For a consistent read on any replica. Holds `flow` until this replica has applied every entry
 * that was committed, anywhere, before this call, or until it gives up. */
void group_confirm(struct group *group, struct confirmation *confirmation, struct flow *flow);

/* What the files of this folder share.
 *
 * libraft decides: elections, which entries match, what is committed, who is a member (engine.c).
 * What to send to whom, and when, is ours (replication.c), because it needs limits in bytes and
 * entries that are on disk only; so are the moment to stand (election.c) and reads (reads.c). */
#pragma once

#include "base/map.h"
#include "consensus/consensus.h"

#include <raft.h>

enum {
    TICK_MS = 100,
    ELECTION_TIMEOUT_MS = 1000, /* the last resort; a dead node is noticed by its connection */
    MAX_MARKS = 3,
};

struct consensus {
    struct loop *loop;
    struct rpc *rpc;
    struct wal_writer *writer;
    struct map groups;
    struct list awake;
    struct list to_wake;
    struct timer tick;
    struct timer wake_timer;
    struct list unsynced; /* groups with entries or a vote that are not yet durable */
    struct list held;     /* messages that wait for a vote to be durable */
    struct list sync_waits;
    unsigned unsynced_ticks;
    enum disk_space space;
    bool stalled;
};

struct member {
    uint64_t replica;
    uint64_t node;
    bool voter;

    /* What the leader knows of it. */
    uint64_t match;
    uint64_t next;
    uint64_t commit_sent;
    uint64_t round;       /* raised on going back, so that older rejections are ignored */
    uint64_t window_from; /* the entries after this and before `next` are in flight */
    size_t window_bytes;
    bool probing; /* it may lack more than the log has: send no entries until it answers */
    bool answered_reads;
};

struct reads {
    struct list unasked;
    struct list asked;
    struct list applying;
    uint64_t round;
    uint64_t asked_term;
    uint64_t asked_ms;
    uint64_t quickest; /* the replica that answered first last time */
    struct task task, release;
    struct timer timer;
};

/* libraft starts from every membership in the unapplied log, and some may be on disk only. */
struct starting {
    struct group_state state;
    struct arena arena;
    struct bytes *memberships; /* for each entry after the applied one */
    size_t gathered;
};

struct group {
    struct consensus *consensus;
    uint64_t id;
    const struct group_handlers *handlers;
    void *owner;
    struct wal_group *log;
    uint64_t pinned_index;
    struct list load_waits;

    struct starting *starting;
    bool running;
    uint64_t replica;
    struct raft raft;
    uint64_t clock_ms; /* libraft's; it moves by ticks, and stands still during sleep */
    struct member members[MAX_MEMBERS];
    size_t member_count;
    struct member sender; /* of the latest message; it may be no member that we know yet */
    uint64_t leader_commit;

    /* The entries up to `index` are durable once `ticket` is. */
    struct {
        uint64_t ticket, index;
    } marks[MAX_MARKS];
    size_t mark_count;
    uint64_t vote_ticket;
    struct list_node in_unsynced;

    uint64_t applied_index;
    uint64_t applied_term;
    uint64_t told_reign;
    uint64_t told_term, told_leader;
    struct task settle, late_apply;
    struct timer retry;

    struct list_node in_awake, in_to_wake;
    unsigned idle_ticks;

    uint64_t favourite;
    struct timer stand_timer;
    unsigned pre_votes, elections; /* since there was last a leader */

    struct task pump;
    struct timer commit_timer;
    uint64_t successor; /* the replica that is being handed the lead */
    unsigned hand_over_ticks;

    struct reads reads;
};

/* group.c */
/* Arranges for whatever has changed to be acted on: a new leader, entries to apply. */
void group_settle(struct group *group);
void group_sleep(struct group *group);
void group_tick(struct group *group);
void group_receive(struct group *group, uint64_t node, const Pb__RaftMessage *message);
void group_synced(struct group *group, uint64_t ticket);
void group_loaded(struct group *group);
struct member *group_member(struct group *group, uint64_t replica);
size_t group_majority(const struct group *group);
uint64_t group_term_at(const struct group *group, uint64_t index);

/* consensus.c */
/* Fills in the replicas and, unless it is set, the term. Waits for the group's vote to be durable.
 */
void group_send(struct group *group, const struct member *to, Pb__RaftMessage *message);
void consensus_wake_later(struct group *group);

/* engine.c */
void engine_start(struct group *group, const struct starting *starting);
void engine_stop(struct group *group);
bool engine_leads(const struct group *group);
/* The replica that leads this term as far as we know, which may be this one, or 0. */
uint64_t engine_leader(const struct group *group);
void engine_forget_leader(struct group *group);
void engine_tick(struct group *group);
/* Starts a pre-vote now. */
void engine_stand(struct group *group);
bool engine_in_election(const struct group *group);
/* Returns the entry's index, or 0. */
uint64_t engine_submit(struct group *group, enum entry_type type, struct bytes data);
/* Returns whether the message matched our log. */
bool engine_receive_append(struct group *group, const Pb__RaftMessage *message);
/* A member has answered the leader, and holds the entries up to `index`, which may be 0. */
void engine_receive_answer(struct group *group, const Pb__RaftMessage *message, uint64_t index);
void engine_receive_vote(struct group *group, const Pb__RaftMessage *message);
void engine_persisted(struct group *group, uint64_t index);
void engine_hand_over(struct group *group, uint64_t replica);
void engine_compact(struct group *group);

/* election.c */
/* Starts or stops the timer to stand, as the presence of a leader demands. */
void election_review(struct group *group);
void election_receive(struct group *group, const Pb__RaftMessage *message);

/* replication.c */
void replication_reset(struct group *group, struct member *member);
/* Sends what is new, at the end of this turn. */
void replication_pump(struct group *group);
void replication_tick(struct group *group);
void replication_receive(struct group *group, const Pb__RaftMessage *message);
/* Tells the member the commit index now. */
void replication_push_commit(struct group *group, struct member *member);
void replication_committed(struct group *group);
uint64_t replication_unpinned_index(const struct group *group);

/* reads.c */
void reads_receive(struct group *group, const Pb__RaftMessage *message);
/* Whether a confirmed read waits for an entry to be applied. */
bool reads_await_entries(const struct group *group);
/* After entries were applied, or the reign began. */
void reads_advance(struct group *group);
void reads_fail(struct group *group);

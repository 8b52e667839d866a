/* The Raft log: one a node, shared by its groups, with one sync for all groups in a batch.
 *
 * Threads:    each worker has one writer. A group belongs to the writer that claimed it, and only
 *             that writer's loop may touch it.
 * Order:      a change takes effect in memory at once, and joins the writer's open batch, which is
 *             handed to the disk in the LOOP_FLUSH phase or when the batch before it is synced.
 *             After a crash the log holds a prefix of each writer's batches.
 * Callbacks:  run from the loop, never from inside a call made here.
 * Failure:    a write waits out a full disk. Any other failed write, and any failed sync,
 *             stops the node. Opening cuts off a torn tail, and refuses
 *             a log that is damaged where it had been synced, with ERROR_DAMAGED. Damage that is
 *             found later raises the alarm. */
#pragma once

#include "base/bytes.h"
#include "store/alarm.h"

struct wal;
struct wal_writer;
struct wal_group;

struct wal_options {
    size_t segment_bytes;
    uint64_t keep_bytes;  /* past this size the oldest segments are reclaimed, unless pinned */
    uint64_t limit_bytes; /* past this size they are reclaimed even if pinned */
    size_t cache_bytes;   /* for all writers' copies of synced entries */
    unsigned writers;
    /* Makes all that has been applied so far durable in the store. Called on LANE_BULK. */
    void (*flush)(void *context);
    void *context;
    struct alarm *alarm;
};

/* Blocks. Syncs what it has read before it returns. */
int wal_open(struct host *host, const char *directory, const struct wal_options *options,
             struct wal **wal, struct error *error);
/* With no job under way, and its loops never to run again. For tests: a node ends without closing.
 */
void wal_close(struct wal *wal);

/* On worker 0, now and then. While the disk is short of space, pins keep nothing. */
void wal_set_short_of_space(struct wal *wal, bool short_of_space);

/* What a group's log holds: the entries from base_index + 1 to last_index. */
struct wal_state {
    uint64_t replica; /* whose log this is; 0 before the first wal_reset */
    uint64_t term;
    uint64_t vote;
    uint64_t commit_index; /* a lower bound */
    uint64_t base_index;
    uint64_t base_term;
    uint64_t last_index;
};

struct wal_entry {
    uint64_t term;
    uint8_t type; /* the caller's own */
    size_t size;
    const uint8_t *data; /* NULL if it is on disk only; else valid until the return to the loop */
};

const struct wal_state *wal_state(const struct wal_group *group);
/* Costs no I/O. The index must be in the log. */
struct wal_entry wal_entry(const struct wal_group *group, uint64_t index);

/* Start-up only, before any writer exists: the groups that were found, by rising id, and a blocking
 * read of an entry, valid until the next such read. */
size_t wal_recovered_count(const struct wal *wal);
struct wal_group *wal_recovered(struct wal *wal, size_t position, uint64_t *id);
int wal_read(struct wal_group *group, uint64_t index, struct bytes *data, struct error *error);

struct wal_handlers {
    /* Every batch up to `ticket` is durable. */
    void (*synced)(void *owner, uint64_t ticket);
    /* Asked before segments are reclaimed, with the group's own owner: the last entry that
     * has been applied, and the last that no lagging follower or running snapshot needs. */
    void (*progress)(void *group_owner, uint64_t *applied_index, uint64_t *unpinned_index);
    /* The group's base has risen, to no more than an applied index that it reported. */
    void (*compacted)(void *group_owner);
    /* A wal_load has finished. */
    void (*loaded)(void *group_owner);
    /* Optional: the first applied entry whose effects the owner still holds back from the store, or
     * 0. Such entries stay. Once they are in the way, `write_back` is called now and then, and no
     * segment is reclaimed until the store has got them. */
    uint64_t (*held_index)(void *group_owner);
    void (*write_back)(void *group_owner);
};

/* Every one of `options.writers` is created, each on its own loop. Nothing is reclaimed until all
 * recovered groups have been claimed. */
struct wal_writer *wal_writer_create(struct wal *wal, struct loop *loop,
                                     const struct wal_handlers *handlers, void *owner);
/* The ticket of the batch that holds the writer's latest change, and of the latest durable batch.
 * They are equal when nothing is waiting. */
uint64_t wal_latest_ticket(const struct wal_writer *writer);
uint64_t wal_synced_ticket(const struct wal_writer *writer);
/* How long the oldest change that is not yet durable has waited; 0 if there is none. */
uint64_t wal_waiting_ms(const struct wal_writer *writer);
/* Bytes that are not yet durable. */
size_t wal_backlog(const struct wal_writer *writer);
/* Whether the log has grown too far while it waits for a flush, without which it cannot shrink. */
bool wal_is_overrun(const struct wal_writer *writer);

/* The recovered group with this id, or a new one whose state is all zeros. While the log is open,
 * an id stays with one writer, also after a removal: two writers' batches have no order. */
struct wal_group *wal_claim(struct wal_writer *writer, uint64_t id, void *group_owner);
/* Forgets the group, on disk too, and frees it. No handler runs for it afterwards. */
void wal_remove(struct wal_group *group);

/* Drops all entries and starts again after `base_index`, which also becomes the commit index. The
 * term is raised to `base_term` if it is lower; a vote is kept with its term. A different `replica`
 * starts with no earlier term or vote. */
void wal_reset(struct wal_group *group, uint64_t replica, uint64_t base_index, uint64_t base_term);
void wal_set_vote(struct wal_group *group, uint64_t term, uint64_t vote);
/* Drops the entries from `index` on, and adds a copy of this one there. Up to 16 MiB. */
void wal_append(struct wal_group *group, uint64_t index, uint64_t term, uint8_t type,
                struct bytes data);
/* Raises the commit index. It reaches the disk with the group's next change, or as a change of its
 * own if `record` is set. */
void wal_set_commit(struct wal_group *group, uint64_t index, bool record);

/* Entries stay in memory until they are durable, and then until the cache needs the room, oldest
 * first. This brings back a run of them from `index` on: at least that one, and about 1 MiB at
 * most. They are in memory during `loaded`, unless the log has dropped them meanwhile. A call made
 * while the group's last load is under way does nothing but share its `loaded`. */
void wal_load(struct wal_group *group, uint64_t index);

/* What the files of the Raft log share. Nothing outside this folder includes it.
 *
 * The segments form one chain: those that wait to be freed, the live ones, the current one, and the
 * spares. Each part below belongs to one thread, and they meet only in posts and atomics.
 *
 * Replaying from any segment up to the oldest live one gives the same groups, because each group's
 * latest state record and a record of each of its entries lie in live segments, and because a
 * removal outlasts every record before it. */
#pragma once

#include "base/flow.h"
#include "base/map.h"
#include "store/wal_format.h"
#include "store/wal_segment.h"

enum {
    FULL_DISK_RETRY_MS = 100
};

/* One entry of a group. */
struct slot {
    uint64_t term;
    const uint8_t *data;     /* inside a chunk's record, or NULL */
    struct segment *segment; /* NULL until its latest record is durable */
    uint64_t offset;         /* of that record */
    uint32_t size;
    uint8_t type;
    bool carried; /* if not, every later entry of the group lies after it in the log */
};

struct wal_group {
    struct wal *wal;
    struct wal_writer *writer;
    void *owner;
    uint64_t id;
    struct list_node node;
    struct wal_state state;
    struct slot *slots; /* `first_slot` holds base_index + 1 */
    size_t first_slot, slot_capacity;
    bool recorded;                          /* the log has a state record of it */
    uint64_t state_segment;                 /* which holds its latest durable one; 0 if none does */
    uint64_t recorded_commit;               /* the commit index in its latest record */
    uint64_t applied_index, unpinned_index; /* as reported to the latest survey */
    struct load *load;                      /* the owner's, while under way */
};

struct batch {
    uint64_t ticket;
    uint64_t began_ms;
    struct buffer spans; /* of struct bytes: its records, inside chunks */
    size_t size;
    /* Set on LANE_LOG. */
    struct batch *next_in_frame;
    struct segment *segment;
    uint64_t offset;
};

static inline struct bytes *batch_spans(const struct batch *batch)
{
    return (struct bytes *)batch->spans.data;
}

static inline size_t batch_span_count(const struct batch *batch)
{
    return batch->spans.size / sizeof(struct bytes);
}

/* Records in memory. They never move, and a slot's `data` tells whether one is still its own. */
struct chunk {
    struct list_node node;
    uint64_t ticket; /* of the last batch with a record in it */
    size_t size, capacity;
    uint8_t records[];
};

/* A writer's part in a reclaiming run. */
struct checkpoint {
    struct task message; /* from the reclaimer, and then back */
    struct flow flow;
    struct timer survey_again;
    uint64_t pinned_segment;       /* the survey's answer */
    uint64_t cost_bytes;           /* at least what the checkpoint has added to the log */
    uint64_t awaited_ticket;       /* holds the flow, unless 0 */
    struct list unvisited;         /* groups */
    uint64_t group_id, next_index; /* what is being carried */
    struct load *load;
};

struct wal_writer {
    struct wal *wal;
    struct loop *loop;
    const struct wal_handlers *handlers;
    void *owner;
    struct map groups_by_id;
    struct list groups;
    struct batch open, sealed;       /* the second is empty unless it is on its way to the disk */
    _Atomic(struct batch *) offered; /* the sealed one, until LANE_LOG takes it */
    uint64_t synced_ticket;
    struct task submit;
    struct job job;
    bool written; /* the job's answer */
    struct timer retry;
    struct list chunks; /* oldest first */
    struct chunk *filling;
    size_t chunk_bytes;
    struct list loads;
    struct checkpoint checkpoint;
};

/* Where frames are written. It belongs to LANE_LOG. */
struct tail {
    _Atomic(struct segment *) segment;
    uint64_t offset;
    uint64_t first_segment;
    atomic_uint_fast64_t written_bytes;
    struct buffer buffer;
    /* A frame in the buffer that is not yet on the disk. A part of it may be, so it cannot move. */
    struct bytes frame;
    struct segment *frame_segment;
    uint64_t frame_offset;
};

/* Turns freed segments into spares. Its job owns the two ends of the chain. */
struct supply {
    struct job job;
    struct segment *oldest, *newest;
    uint64_t first_segment; /* the job frees those before it */
    bool busy, wanted_again;
    bool failed;  /* the job's answer: it could not make a spare */
    bool starved; /* the latest answer */
};

/* Decides when segments are freed, and leads the writers through it. It runs on worker 0. */
struct reclaimer {
    struct task poke;
    atomic_bool poked;
    struct flow flow;
    struct job job;
    bool running;
    bool short_of_space, ran_short; /* now, and when the latest run began */
    bool recorded;                  /* the answer of the job that writes the horizon */
    struct segment *first_live;
    uint64_t horizon;             /* this run frees the segments before it */
    uint64_t forced_horizon;      /* pins count for nothing before it */
    uint64_t due_horizon;         /* effects that are held back must leave the segments before it */
    uint64_t rests_until_written; /* a count of the tail's bytes */
    atomic_uint_fast64_t overrun_at; /* the same, until the store is flushed; else 0 */
};

struct recovered {
    uint64_t id;
    struct wal_group *group; /* NULL once claimed */
};

struct wal {
    struct segment_directory directory;
    struct wal_options options;
    struct arena arena;
    struct recovered *recovered;
    size_t recovered_count;
    struct load *startup_load; /* behind wal_read */
    struct wal_writer *writers;
    atomic_uint writers_created;
    atomic_size_t unsettled; /* writers yet to be created, and groups yet to be claimed */
    struct tail tail;
    struct supply supply;
    struct reclaimer reclaimer;
};

/* wal_recovery.c: fills `recovered` and the tail from the chain at `supply.oldest`. */
int recovery_run(struct wal *wal, struct error *error);

/* wal_group.c */

static inline struct slot *group_slot(const struct wal_group *group, uint64_t index)
{
    if (index <= group->state.base_index || index > group->state.last_index)
        return NULL;
    return &group->slots[group->first_slot + (index - group->state.base_index - 1)];
}

struct wal_group *group_create(struct wal *wal, uint64_t id);
void group_free(struct wal_group *group);
/* Sets the base and the last index. Slots that are new are zeroed. */
void group_set_bounds(struct wal_group *group, uint64_t base_index, uint64_t last_index);
/* Points the slot of `entry`, which must exist, at no copy of it yet. */
struct slot *group_fill_slot(struct wal_group *group, const struct record *entry);
void group_record_state(struct wal_group *group);
void group_record_entry(struct wal_group *group, struct record *entry);

/* wal_writer.c */

/* Adds a record to the open batch, and returns its copy. */
const uint8_t *writer_add(struct wal_writer *writer, const struct record *record);
/* The slot that an entry's record is about, if it still exists. */
struct slot *writer_slot(const struct wal_writer *writer, const struct record *entry);
void writer_free(struct wal_writer *writer);

/* wal_cache.c */

struct chunk *chunk_create(size_t capacity);
void cache_add(struct wal_writer *writer, struct chunk *chunk);
/* Room for a record of the open batch. */
uint8_t *cache_take(struct wal_writer *writer, size_t size);
/* Evicts. Only from the loop, because callers hold entries' data until they return to it. */
void cache_trim(struct wal_writer *writer);

/* wal_tail.c, on LANE_LOG. Both give false if the disk is full, and keep the frame for later. */

/* Writes and syncs the frame that was kept, if there is one. */
bool tail_finish(struct wal *wal);
/* The same, and then a new frame, with every batch that is on offer. */
bool tail_write(struct wal *wal);

/* wal_load.c */

struct load_piece {
    uint64_t index;
    const struct segment *segment;
    uint64_t offset;
    size_t size;  /* of the whole record */
    size_t place; /* in the chunk */
};

/* Reads some durable entries of one group. */
struct load {
    struct list_node node;
    struct job job;
    struct wal_writer *writer;
    struct wal_group *group; /* for wal_load; NULL once it is removed */
    uint64_t group_id, first_index;
    struct buffer pieces;
    size_t size;
    struct chunk *chunk; /* the pieces' records, in order */
    struct flow *held;   /* released when the reading is over */
};

struct load *load_create(const struct wal_group *group);
/* False if the load has no room for it. */
bool load_add(struct load *load, uint64_t index, const struct slot *slot);
void load_start(struct load *load);
/* After the reading: calls `visit` for each entry that its group still has in the same place. */
void load_visit(struct load *load, struct wal_group *group,
                void (*visit)(struct wal_group *group, struct record *entry));
/* Takes NULL too. */
void load_free(struct load *load);

/* wal_checkpoint.c. Both are posted as `checkpoint.message`, and end with reclaimer_answer. */
void checkpoint_survey(struct task *message);
void checkpoint_start(struct task *message);
void checkpoint_hear_sync(struct wal_writer *writer);

/* wal_supply.c, on worker 0. */
void supply_run(struct wal *wal);

/* wal_reclaim.c */

/* Starts a run if one is due. On worker 0. */
void reclaimer_consider(struct wal *wal);
/* Has worker 0 see to both spares and runs. This and the next are for any thread. */
void reclaimer_poke(struct wal *wal);
void reclaimer_answer(struct wal_writer *writer);

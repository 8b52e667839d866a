/* A Raft log on a simulated machine, beside a model of what it should hold.
 *
 * Every change is made to both. Every start checks that the log holds a prefix of each writer's
 * batches, with all that were synced; every handler checks its own part of the contract. */
#pragma once

#include "base/buffer.h"
#include "sim/world/world.h"
#include "store/wal.h"

enum {
    RIG_MOST_WRITERS = 3
};

/* Entries are shared between the versions of a group's model. */
struct model_entry {
    const struct model_entry *previous;
    uint64_t index, term;
    uint64_t seed; /* of its type and its data */
    size_t size;
};

struct model {
    bool on_disk;
    struct wal_state state;
    uint64_t recorded_commit;
    const struct model_entry *last;
};

struct rig_group {
    struct rig *rig;
    uint64_t id;
    struct wal_group *log; /* NULL while it is not claimed */
    struct model model;
    struct model at_start;
    uint64_t highest_commit;
    uint64_t applied_index, reported_index, flushed_index;
    uint64_t unpinned_index, reported_unpinned_index;
    uint64_t held_index; /* until it has been asked to write back twice */
    uint64_t write_backs;
    uint64_t loading_index; /* 0 unless a load is under way */
};

struct rig_writer {
    struct rig *rig;
    struct wal_writer *writer;
    struct loop *loop;
    struct buffer versions; /* of the groups' models, since the start */
    uint64_t synced_ticket;
    struct timer timer; /* the test's own */
};

struct rig {
    struct world *world;
    struct machine *machine;
    struct arena arena;
    struct wal_options options; /* for the next start */
    bool leaves_one_unclaimed;
    bool pins_may_break;
    struct wal *wal;
    struct error error; /* why the latest start failed */
    struct rig_writer writers[RIG_MOST_WRITERS];
    unsigned writer_count;
    struct rig_group *groups; /* by id */
    size_t group_count;
    uint64_t flushes, compactions, loads;
};

enum change_kind {
    CHANGE_APPEND,  /* `number` entries of `size` bytes */
    CHANGE_REPLACE, /* the entry at `number`, and all after it, by one of `size` bytes */
    CHANGE_VOTE,    /* for `number`, in the next term */
    CHANGE_RESET,   /* to the base `number`, as the same replica if it has one */
    CHANGE_REPLICA, /* the same, as a new replica */
    CHANGE_COMMIT,  /* up to `number` */
    CHANGE_RECORD,  /* the same, as a change of its own */
    CHANGE_APPLY,   /* commits and applies all entries */
    CHANGE_PIN,     /* the entries after `number` */
    CHANGE_HOLD,    /* the effects of the entries from `number` on */
    CHANGE_LOAD,    /* from `number` on */
    CHANGE_REMOVE,
};

struct change {
    enum change_kind kind;
    uint64_t group;
    uint64_t number;
    size_t size;
};

/* With small segments and one writer. */
struct rig *rig_create(uint64_t seed, size_t group_count);
void rig_destroy(struct rig *rig);
/* False if the log did not open, or the process ended. */
bool rig_start(struct rig *rig);
/* Cuts the power, and starts again. */
void rig_restart(struct rig *rig);

/* From inside the process. */
void rig_change(struct rig *rig, struct change change);
/* Compares the group with its model, and says how many of its entries are in memory. */
size_t rig_check(const struct rig_group *group);

/* From outside. The second also waits until every writer's changes are synced. */
void rig_begin(struct rig *rig, struct change change);
void rig_do(struct rig *rig, struct change change);
void rig_await_syncs(struct rig *rig);

struct rig_files {
    char **paths; /* by rising number */
    size_t count;
    uint64_t bytes;
};

struct rig_files rig_files(struct rig *rig);

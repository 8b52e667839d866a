/* Start-up: brings the store up to what the log knows to be committed.
 *
 * The store may be back before a split, or before a replica was founded, while the log already
 * holds that replica's votes and entries. Those must count again before the node says anything. */
#include "partition/state.h"

#include "base/map.h"
#include "base/memory.h"
#include "partition/salvage.h"

struct recovery {
    struct storage *storage;
    struct kv_batch *batch;
    struct map logs;   /* by partition */
    struct map states; /* the same; only which exist */
    bool salvages;
};

static void add_state(struct recovery *recovery, const Pb__ReplicaState *state)
{
    struct storage *storage = recovery->storage;
    storage->states =
        memory_resize(storage->states, (storage->state_count + 1) * sizeof(Pb__ReplicaState *));
    storage->states[storage->state_count++] = message_copy_owned(state);
    map_put(&recovery->states, state->partition, storage);
}

static int read_entry(struct wal_group *log, uint64_t index, struct wal_entry *entry,
                      struct error *error)
{
    struct bytes data;
    TRY(wal_read(log, index, &data, error));
    *entry = wal_entry(log, index);
    entry->data = data.data;
    return 0;
}

static int found_again(struct recovery *recovery, struct wal_group *log, struct error *error)
{
    struct wal_entry first;
    TRY(read_entry(log, 1, &first, error));
    SCOPED_ARENA(arena);
    const Pb__Entry *entry =
        message_unpack(&arena, &pb__entry__descriptor, bytes_of(first.data, first.size));
    INVARIANT(entry && entry->found);
    entry->found->replica = wal_state(log)->replica;
    state_put(recovery->batch, entry->found);
    kv_write(recovery->storage->kv, recovery->batch, KV_DISK);
    add_state(recovery, entry->found);
    return 0;
}

static bool log_continues(const struct wal_group *log, const Pb__ReplicaState *state)
{
    const struct wal_state *stored = wal_state(log);
    uint64_t index = state->progress->applied_index;
    return index <= stored->last_index &&
           state->progress->applied_term ==
               (index == stored->base_index ? stored->base_term : wal_entry(log, index).term);
}

/* Gives the store the items that were held back from it. After a crash it goes on where it was. */
static int redo_held(struct recovery *recovery, Pb__ReplicaState *state, struct error *error)
{
    Pb__Progress *progress = state->progress;
    struct wal_group *log = map_get(&recovery->logs, state->partition);
    if (!progress->held_index || (recovery->salvages && !recovery->logs.count))
        return 0;
    if (!log || wal_state(log)->replica != state->replica ||
        wal_state(log)->base_index >= progress->held_index || !log_continues(log, state))
        return error_set(error, ERROR_DAMAGED,
                         "the log lacks entries that the store needs: one has lost files");
    for (uint64_t index = progress->held_index; index <= progress->applied_index; index++) {
        struct wal_entry entry;
        TRY(read_entry(log, index, &entry, error));
        state_redo_items(recovery->batch, &entry);
        progress->held_index = index < progress->applied_index ? index + 1 : 0;
        state_put_progress(recovery->batch, state->partition, *progress, progress->held_index);
        kv_write(recovery->storage->kv, recovery->batch, KV_DISK);
    }
    return 0;
}

/* Up to the commit index, or with `wholly` to the log's end. */
static int replay(struct recovery *recovery, size_t place, bool wholly, struct error *error)
{
    struct storage *storage = recovery->storage;
    const Pb__ReplicaState *state = storage->states[place];
    struct wal_group *log = map_get(&recovery->logs, state->partition);
    if (!log || state->removed)
        return 0;
    const struct wal_state *stored = wal_state(log);
    if (stored->replica == state->replica && stored->base_index > state->progress->applied_index)
        return error_set(error, ERROR_DAMAGED,
                         "the store is older than the log: it has lost files");
    if (stored->replica != state->replica || !log_continues(log, state))
        return 0; /* a snapshot has superseded it */
    for (uint64_t index = state->progress->applied_index + 1;
         index <= MIN(wholly ? UINT64_MAX : stored->commit_index, stored->last_index); index++) {
        struct wal_entry entry;
        TRY(read_entry(log, index, &entry, error));
        SCOPED_ARENA(arena);
        struct transition transition;
        state_apply(&arena, recovery->batch, storage->states[place], index, &entry,
                    (struct hold_back){0}, &transition);
        kv_write(storage->kv, recovery->batch, KV_DISK);
        if (transition.child)
            add_state(recovery, transition.child);
        state_advance(&storage->states[place], &transition);
    }
    return 0;
}

static int recover(struct recovery *recovery, struct error *error)
{
    struct storage *storage = recovery->storage;
    TRY(state_load_all(storage->kv, &storage->states, &storage->state_count, error));
    for (size_t i = 0; i < storage->state_count; i++)
        map_put(&recovery->states, storage->states[i]->partition, storage);
    size_t log_count = wal_recovered_count(storage->wal);
    uint64_t id = 0;
    for (size_t i = 0; i < log_count; i++) {
        struct wal_group *log = wal_recovered(storage->wal, i, &id);
        map_put(&recovery->logs, id, log);
        if (!map_get(&recovery->states, id) && wal_state(log)->base_index == 0 &&
            wal_state(log)->last_index > 0)
            TRY(found_again(recovery, log, error));
    }
    for (size_t i = 0; i < storage->state_count; i++)
        TRY(redo_held(recovery, storage->states[i], error));
    for (size_t i = 0; i < storage->state_count; i++) /* children are added as it goes */
        TRY(replay(recovery, i, false, error));
    storage->partitions = memory_new(storage->state_count * sizeof *storage->partitions);
    for (size_t i = 0; i < storage->state_count; i++) {
        storage->partitions[i] = storage->states[i]->partition;
        if (!storage_reserve(storage, state_range(storage->states[i])))
            return error_set(error, ERROR_INTERNAL, "the store holds replicas that overlap");
    }
    /* Whatever makes a state durable comes before the first record of its log, or is in that log.
     */
    for (size_t i = 0; i < log_count; i++) {
        wal_recovered(storage->wal, i, &id);
        if (!map_get(&recovery->states, id))
            return error_set(error, ERROR_DAMAGED,
                             "the log has a replica that the store lacks: it has lost files");
    }
    return 0;
}

static void recovery_free(struct recovery *recovery)
{
    kv_batch_destroy(recovery->batch);
    map_free(&recovery->logs);
    map_free(&recovery->states);
}

static int open_storage(struct kv *kv, struct wal *wal, struct storage_limits limits, bool salvages,
                        struct storage **storage, struct error *error)
{
    struct recovery recovery = {NEW(struct storage), kv_batch_create(), .salvages = salvages};
    recovery.storage->kv = kv;
    recovery.storage->wal = wal;
    recovery.storage->limits = limits;
    pthread_mutex_init(&recovery.storage->lock, NULL);
    int status = recover(&recovery, error);
    recovery_free(&recovery);
    if (status == 0)
        *storage = recovery.storage;
    else
        storage_free(recovery.storage);
    return status;
}

int storage_open(struct kv *kv, struct wal *wal, struct storage_limits limits,
                 struct storage **storage, struct error *error)
{
    return open_storage(kv, wal, limits, false, storage, error);
}

int storage_salvage(struct kv *kv, struct wal *wal, struct storage **storage, struct error *error)
{
    return open_storage(kv, wal, (struct storage_limits){0}, true, storage, error);
}

int storage_apply_log_ends(struct storage *storage, struct log_end *ends, struct error *error)
{
    __attribute__((cleanup(recovery_free))) struct recovery recovery = {storage,
                                                                        .batch = kv_batch_create()};
    for (size_t i = 0; i < wal_recovered_count(storage->wal); i++) {
        uint64_t id = 0;
        struct wal_group *log = wal_recovered(storage->wal, i, &id);
        map_put(&recovery.logs, id, log);
    }
    for (size_t i = 0, count = storage->state_count; i < count; i++) {
        uint64_t index = storage->states[i]->progress->applied_index;
        size_t states = storage->state_count;
        TRY(replay(&recovery, i, true, error));
        ends[i] = (struct log_end){storage->states[i]->progress->applied_index - index,
                                   storage->state_count - states};
    }
    return 0;
}

void storage_free(struct storage *storage)
{
    for (size_t i = 0; i < storage->state_count; i++)
        message_free(storage->states[i]);
    for (size_t i = 0; i < storage->reservation_count; i++)
        memory_free(storage->reservations[i]);
    memory_free(storage->states);
    memory_free(storage->partitions);
    memory_free(storage->reservations);
    pthread_mutex_destroy(&storage->lock);
    memory_free(storage);
}

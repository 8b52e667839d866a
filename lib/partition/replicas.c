/* Replicas as state machines: starting and stopping them, and applying their logs. */
#include "partition/internal.h"

#include "base/memory.h"
#include "partition/feeds.h"

static bool apply(void *owner, uint64_t index, const struct wal_entry *entry)
{
    struct replica *replica = owner;
    struct replicas *replicas = replica->replicas;
    SCOPED_ARENA(arena);
    struct transition transition;
    if (!contents_apply(&replica->contents, &arena, index, entry, &transition))
        return false;
    if (transition.child)
        split_announce(replica, transition.child);
    state_advance(&replica->state, &transition);
    if (transition.checks)
        checksum_begin(replica);
    replica->active_ms = replicas->loop->now_ms;
    writes_applied(replica);
    if (replica->writes.term && replicas->stirred &&
        (transition.state || transition.adds_to_lanes || replica->writes.marks.young ||
         replica->writes.marks.closing_index))
        replicas->stirred(replicas->observer, replica);
    return true;
}

static void set_reign(struct replica *replica, uint64_t term)
{
    struct replicas *replicas = replica->replicas;
    if (replica->writes.term == term)
        return;
    replicas->events.reigns += term != 0;
    writes_restart(replica, term);
    map_free(&replica->notes);
    replica->active_ms = replicas->loop->now_ms;
    replicas->handlers->reign_changed(replicas->owner, replica->state->partition);
    if (replicas->stirred)
        replicas->stirred(replicas->observer, replica);
}

static void reign_changed(void *owner)
{
    struct replica *replica = owner;
    set_reign(replica, group_reign(replica->group));
}

static void needs_snapshot(void *owner, uint64_t replica, uint64_t node)
{
    snapshot_send(owner, replica, node);
}

static void committed(void *owner, uint64_t index)
{
    writes_committed(owner, index);
}

static uint64_t held_index(void *owner)
{
    return contents_held_index(replica_contents(owner));
}

static void write_back(void *owner)
{
    contents_write_back(replica_contents(owner));
}

static const struct group_handlers group_handlers = {apply,     reign_changed, needs_snapshot,
                                                     committed, held_index,    write_back};

struct replica *replica_open(struct replicas *replicas, Pb__ReplicaState *state)
{
    struct replica *replica = NEW(struct replica);
    replica->replicas = replicas;
    replica->state = state;
    contents_init(&replica->contents, replicas->keeper, &replica->state);
    replica->group = group_open(replicas->consensus, state->partition, &group_handlers, replica);
    map_put(&replicas->all, state->partition, replica);
    return replica;
}

void replica_start(struct replica *replica)
{
    const Pb__ReplicaState *state = replica->state;
    replica->active_ms = replica->replicas->loop->now_ms;
    contents_start(&replica->contents);
    group_start(replica->group, &(struct group_state){
                                    .replica = state->replica,
                                    .applied_index = state->progress->applied_index,
                                    .applied_term = state->progress->applied_term,
                                    .lowest_term = state->lowest_term,
                                    .membership = state->membership,
                                    .membership_index = state->membership_index,
                                });
}

void replica_stop(struct replica *replica)
{
    group_stop(replica->group);
    set_reign(replica, 0);
    contents_stop(&replica->contents);
}

bool replica_remove(struct replica *replica)
{
    if (replica->installing)
        return false;
    replica_stop(replica);
    contents_clear(&replica->contents);
    map_remove(&replica->replicas->all, replica->state->partition);
    removal_add(replica->replicas, replica->state, replica->group);
    memory_free(replica);
    return true;
}

struct replica *replicas_found(struct replicas *replicas, uint64_t partition, struct range range,
                               const Pb__Schema *schema, const Pb__Membership *membership)
{
    if (!storage_reserve(replicas->storage, range))
        return NULL;
    SCOPED_ARENA(arena);
    Pb__ReplicaState state = *state_first(&arena, membership, partition, range);
    if (schema)
        feeds_set_schema(&arena, &state, schema);
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.found = &state;
    struct bytes command = message_pack(&arena, &entry);

    state.replica = membership_find(membership, rpc_self(replicas->rpc))->replica;
    struct kv_batch *batch = kv_batch_create();
    state_put(batch, &state);
    enum kv_result written = kv_write(replicas->storage->kv, batch, KV_MEMORY);
    kv_batch_destroy(batch);
    if (written != KV_OK) {
        storage_release(replicas->storage, range);
        return NULL;
    }
    struct replica *replica = replica_open(replicas, message_copy_owned(&state));
    group_found(replica->group, state.replica, command);
    replica_start(replica);
    return replica;
}

bool replicas_reserve(struct replicas *replicas, struct range range)
{
    return storage_reserve(replicas->storage, range);
}

void replicas_adopt(struct replicas *replicas, const Pb__ReplicaState *state)
{
    struct replica *replica = replica_open(replicas, message_copy_owned(state));
    replica_start(replica);
    replicas->handlers->added(replicas->owner, replica);
}

void replicas_release(struct replicas *replicas, struct range range)
{
    storage_release(replicas->storage, range);
}

struct replicas *replicas_create(struct rpc *rpc, struct storage *storage,
                                 const struct replicas_handlers *handlers, void *owner)
{
    struct replicas *replicas = NEW(struct replicas);
    replicas->loop = rpc_loop(rpc);
    replicas->misses.loop = replicas->loop;
    replicas->rpc = rpc;
    replicas->consensus = consensus_create(rpc, storage->wal);
    replicas->storage = storage;
    replicas->handlers = handlers;
    replicas->owner = owner;
    replicas->incarnation = random_next(&replicas->loop->random);
    replicas->hash_seed = random_next(&replicas->loop->random);
    replicas->keeper = row_keeper_create(replicas->loop, storage, replicas->hash_seed);
    rpc_handle(rpc, RPC_PARTITION, visit_receive, replicas);
    rpc_handle(rpc, RPC_SNAPSHOT, snapshot_receive, replicas);
    rpc_handle(rpc, RPC_REPORT, load_report, replicas);
    for (size_t i = 0; i < storage->state_count; i++) {
        if (rpc_worker_of(rpc, storage->partitions[i]) != rpc_worker(rpc))
            continue;
        struct replica *replica = replica_open(replicas, storage->states[i]);
        if (replica->state->removed)
            replica_remove(replica);
        else
            replica_start(replica);
    }
    return replicas;
}

struct turn *replicas_turn(struct replicas *replicas)
{
    if (replicas->turn.began_ms != replicas->loop->now_ms)
        replicas->turn = (struct turn){.began_ms = replicas->loop->now_ms};
    return &replicas->turn;
}

struct consensus *replicas_consensus(const struct replicas *replicas)
{
    return replicas->consensus;
}

struct kv *replicas_kv(const struct replicas *replicas)
{
    return replicas->storage->kv;
}

const struct map *replicas_all(const struct replicas *replicas)
{
    return &replicas->all;
}

struct replica *replicas_find(const struct replicas *replicas, uint64_t partition)
{
    return map_get(&replicas->all, partition);
}

const Pb__ReplicaState *replica_state(const struct replica *replica)
{
    return replica->state;
}

struct contents *replica_contents(struct replica *replica)
{
    return &replica->contents;
}

struct group *replica_group(const struct replica *replica)
{
    return replica->group;
}

void replica_hand_over(struct replica *replica, uint64_t node)
{
    writes_seal(replica);
    group_hand_over(replica->group, node);
}

uint64_t replica_reign(const struct replica *replica)
{
    return replica->writes.term == group_reign(replica->group) ? replica->writes.term : 0;
}

void replicas_observe(struct replicas *replicas,
                      void (*stirred)(void *owner, struct replica *replica), void *owner)
{
    replicas->stirred = stirred;
    replicas->observer = owner;
}

void replica_note_feed(struct replica *replica, uint64_t feed, const struct feed_note *note)
{
    if (note)
        map_put(&replica->notes, feed, (void *)note);
    else
        map_remove(&replica->notes, feed);
}

uint64_t replica_take_earliest_expiry(struct replica *replica)
{
    uint64_t earliest_s = replica->earliest_expiry_s;
    replica->earliest_expiry_s = UINT64_MAX;
    return earliest_s;
}

uint64_t replica_seal(struct replica *replica)
{
    writes_seal(replica);
    return replica->writes.last_index;
}

struct marks *replica_marks(struct replica *replica)
{
    return &replica->writes.marks;
}

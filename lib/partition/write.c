/* The leader evaluates; the log carries effects.
 *
 * A write is evaluated against the store, overlaid with the writes that are not yet applied, so a
 * hot item takes many updates in one round. It is answered when its entry has been applied. A write
 * that changes nothing, such as a failed condition, rides in an entry all the same: that orders it
 * after the writes that it saw, and proves that we led when it was evaluated. */
#include "partition/internal.h"

#include "item/item.h"
#include "partition/evaluate.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* With more entries than this under way, writes gather in the next one. */
    ENTRIES_IN_FLIGHT = 2,
    /* How far back a write may start the search for its fate. */
    MAX_INDEX_AGE = 1024,
};

#define ENTRY_BYTES MIB
#define MAX_WRITE_BYTES (64 * MIB) /* for all of a worker's replicas */

struct write {
    struct visit *visit;
    struct list_node node;
    struct bytes key;
    uint64_t hash;
    size_t held_bytes;

    /* While its item is read off the loop, later writes to that item queue here. */
    bool loads;
    struct list queue;
    struct job job;
    struct bytes stored;

    struct write_outcome outcome;
    int64_t count_change, bytes_change;
    bool superseded; /* by a later write in the same entry */
    uint64_t index;
};

static void write_end(struct write *write, Pb__PartitionAnswer__Status status)
{
    write->visit->replicas->write_bytes -= write->held_bytes;
    visit_end(write->visit, status);
}

static void hold_bytes(struct write *write)
{
    write->visit->replicas->write_bytes += write->visit->arena.size - write->held_bytes;
    write->held_bytes = write->visit->arena.size;
}

static bool is_fenced(const struct writes *writes, struct bytes id)
{
    return load_big_endian(id.data + 8, 8) <=
           (uintptr_t)map_get(&writes->fences, load_big_endian(id.data, 8));
}

void writes_fence(struct replica *replica, struct bytes id)
{
    uintptr_t sequence = load_big_endian(id.data + 8, 8);
    if (!is_fenced(&replica->writes, id)) // NOLINTNEXTLINE(performance-no-int-to-ptr): a number
        map_put(&replica->writes.fences, load_big_endian(id.data, 8), (void *)sequence);
}

static bool is_beyond_split(const struct writes *writes, const struct write *write)
{
    return writes->split_key.size && bytes_compare(write->key, writes->split_key) >= 0;
}

/* Then no leader is worth waiting for. */
static bool is_stopped_by_space(const struct replica *replica)
{
    return !group_has_space(replica->group) && !group_has_quorum(replica->group);
}

/* The replica if it may evaluate the write now; else NULL, and the write has ended. */
static struct replica *admit(struct write *write)
{
    struct visit *visit = write->visit;
    const Pb__PartitionRequest *request = visit->request;
    struct replica *replica = visit_holder(visit, write->key, false);
    if (!replica) {
        write_end(write, visit->answer.status);
        return NULL;
    }
    const struct writes *writes = &replica->writes;
    if (is_stopped_by_space(replica) ||
        (request->write->kind != PB__WRITE__KIND__DELETE && !group_has_space(replica->group)))
        write_end(write, PB__PARTITION_ANSWER__STATUS__FULL);
    else if (!request->term || request->term != writes->term ||
             request->term != group_reign(replica->group) ||
             request->index + MAX_INDEX_AGE < replica->state->progress->applied_index)
        write_end(write, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
    else if (!group_takes_proposals(replica->group) || !group_has_quorum(replica->group) ||
             is_fenced(writes, from_field(request->id)) || writes->drop_proposed ||
             (writes->split_proposed && is_beyond_split(writes, write)))
        write_end(write, PB__PARTITION_ANSWER__STATUS__LATER);
    else
        return replica;
    return NULL;
}

static void count_for_split(struct writes *writes, const struct write *write)
{
    if (is_beyond_split(writes, write)) {
        writes->split_count_change += write->count_change;
        writes->split_bytes_change += write->bytes_change;
    }
}

void writes_watch_split(struct replica *replica, struct bytes key)
{
    struct writes *writes = &replica->writes;
    writes->split_key = key;
    writes->split_count_change = writes->split_bytes_change = 0;
    writes->split_proposed = false;
    LIST_EACH (write, &writes->proposed, struct write, node)
        count_for_split(writes, write);
    LIST_EACH (write, &writes->open, struct write, node)
        count_for_split(writes, write);
}

static struct bytes pack_entry(struct arena *arena, const struct list *open)
{
    Pb__Entry entry = PB__ENTRY__INIT;
    Pb__Outcomes outcomes = PB__OUTCOMES__INIT;
    entry.rows = arena_take(arena, open->count * sizeof(Pb__Row *));
    outcomes.outcomes = arena_take(arena, open->count * sizeof(Pb__Outcome *));
    LIST_EACH (write, open, struct write, node) {
        Pb__Outcome *outcome = outcomes.outcomes[outcomes.n_outcomes++] =
            message_new(arena, &pb__outcome__descriptor);
        outcome->id = write->visit->request->id;
        outcome->result = &write->outcome.result;
        entry.count_change += write->count_change;
        entry.bytes_change += write->bytes_change;
        if (write->outcome.changes && !write->superseded) {
            Pb__Row *row = entry.rows[entry.n_rows++] = message_new(arena, &pb__row__descriptor);
            row->key = to_field(write->key);
            row->value = to_field(write->outcome.item);
        }
    }
    entry.outcomes = to_field(message_pack(arena, &outcomes));
    return message_pack(arena, &entry);
}

void writes_seal(struct replica *replica)
{
    struct writes *writes = &replica->writes;
    if (!writes->open.count || writes->term != group_reign(replica->group))
        return;
    SCOPED_ARENA(arena);
    uint64_t index = group_propose(replica->group, pack_entry(&arena, &writes->open));
    INVARIANT(index != 0); /* a hand-over seals first, and admits nothing afterwards */
    for (struct write *write; (write = LIST_POP(&writes->open, struct write, node));) {
        write->index = index;
        list_push(&writes->proposed, &write->node);
    }
    writes->open_bytes = 0;
    writes->last_index = index;
}

static void seal_if_due(struct task *task)
{
    struct replica *replica = CONTAINER_OF(task, struct replica, writes.seal);
    if (replica->writes.last_index < replica->state->progress->applied_index + ENTRIES_IN_FLIGHT)
        writes_seal(replica);
}

static void evaluate(struct replica *replica, struct write *write, struct bytes stored)
{
    struct writes *writes = &replica->writes;
    struct write_outcome *outcome = &write->outcome;
    evaluate_write(&write->visit->arena, replica->state->schema, write->visit->request->write,
                   stored, outcome);
    /* The item that it saw belongs to an earlier write, which is answered and freed first. */
    outcome->result.item =
        to_field(arena_copy(&write->visit->arena, from_field(outcome->result.item)));
    if (outcome->changes) {
        write->count_change = (outcome->item.size > 0) - (stored.size > 0);
        write->bytes_change = (int64_t)item_size(outcome->item) - (int64_t)item_size(stored);
        count_for_split(writes, write);
        struct write *earlier = map_get(&writes->latest, write->hash);
        if (earlier && !earlier->index)
            earlier->superseded = true;
        map_put(&writes->latest, write->hash, write);
    }
    load_count(replica, &replica->write_units, outcome->result.write_units, write->key);
    hold_bytes(write);
    list_push(&writes->open, &write->node);
    writes->open_bytes += write->key.size + outcome->item.size + outcome->result.item.len + 64;
    if (writes->open_bytes >= ENTRY_BYTES)
        writes_seal(replica);
    else
        loop_defer(replica->replicas->loop, LOOP_BATCH, &writes->seal, seal_if_due);
}

static void process(struct write *write);

static void load_work(struct job *job)
{
    struct write *write = CONTAINER_OF(job, struct write, job);
    struct visit *visit = write->visit;
    if (kv_get(visit->replicas->storage->kv, NULL, KV_DISK, write->key, &visit->arena,
               &write->stored) != KV_OK)
        write->stored = NO_BYTES;
}

static void load_done(struct job *job)
{
    struct write *write = CONTAINER_OF(job, struct write, job);
    if (!write->loads) { /* the reign ended meanwhile */
        write_end(write, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
        return;
    }
    struct list queue = {0};
    list_move_all(&queue, &write->queue);
    write->loads = false;
    list_remove(&write->node);
    map_remove(&visit_replica(write->visit)->writes.latest, write->hash);
    struct replica *replica = admit(write);
    if (replica)
        evaluate(replica, write, write->stored);
    for (struct write *queued; (queued = LIST_POP(&queue, struct write, node));)
        process(queued);
}

static void process(struct write *write)
{
    struct replica *replica = admit(write);
    if (!replica)
        return;
    struct writes *writes = &replica->writes;
    struct write *latest = map_get(&writes->latest, write->hash);
    if (latest && !bytes_equal(latest->key, write->key)) {
        write_end(write, PB__PARTITION_ANSWER__STATUS__LATER); /* two keys with one secret hash */
    } else if (latest && latest->loads) {
        list_push(&latest->queue, &write->node);
    } else if (latest) {
        evaluate(replica, write, latest->outcome.item);
    } else {
        struct bytes stored = NO_BYTES;
        if (kv_get(replica->replicas->storage->kv, NULL, KV_MEMORY, write->key,
                   &write->visit->arena, &stored) != KV_WOULD_BLOCK) {
            evaluate(replica, write, stored);
            return;
        }
        write->loads = true;
        map_put(&writes->latest, write->hash, write);
        list_push(&writes->loading, &write->node);
        loop_offload(replica->replicas->loop, LANE_READ, &write->job, load_work, load_done);
    }
}

static Pb__PartitionAnswer__Status refusal(const struct visit *visit)
{
    const struct rpc *rpc = visit->replicas->rpc;
    const struct replica *replica = visit_replica(visit);
    if (rpc_is_up(rpc, rpc_self(rpc)))
        return PB__PARTITION_ANSWER__STATUS__OVERLOADED;
    if (replica && is_stopped_by_space(replica))
        return PB__PARTITION_ANSWER__STATUS__FULL;
    /* It is only this node's disk, and another replica is about to lead. */
    return PB__PARTITION_ANSWER__STATUS__ELSEWHERE;
}

void write_start(struct visit *visit)
{
    struct replicas *replicas = visit->replicas;
    if (replicas->write_bytes > MAX_WRITE_BYTES || consensus_is_backlogged(replicas->consensus) ||
        rpc_is_crowded(replicas->rpc, visit->sender)) {
        visit_end(visit, refusal(visit));
        return;
    }
    struct write *write = ARENA_NEW(&visit->arena, struct write);
    write->visit = visit;
    write->key = from_field(visit->request->write->key);
    write->hash = XXH3_64bits_withSeed(write->key.data, write->key.size, replicas->hash_seed);
    hold_bytes(write);
    process(write);
}

void replica_propose(struct replica *replica, const Pb__Entry *entry, struct proposal *proposal,
                     struct flow *flow)
{
    *proposal = (struct proposal){.flow = flow};
    if (!replica->writes.term || replica->writes.term != group_reign(replica->group))
        return;
    writes_seal(replica);
    SCOPED_ARENA(arena);
    proposal->index = group_propose(replica->group, message_pack(&arena, entry));
    if (!proposal->index)
        return;
    flow_hold(flow);
    list_push(&replica->writes.proposals, &proposal->node);
}

void writes_applied(struct replica *replica)
{
    struct writes *writes = &replica->writes;
    uint64_t applied_index = replica->state->progress->applied_index;
    LIST_EACH (write, &writes->proposed, struct write, node) {
        if (write->index > applied_index)
            break;
        list_remove(&write->node);
        if (map_get(&writes->latest, write->hash) == write)
            map_remove(&writes->latest, write->hash);
        write->visit->answer.write = &write->outcome.result;
        write_end(write, PB__PARTITION_ANSWER__STATUS__DONE);
    }
    LIST_EACH (proposal, &writes->proposals, struct proposal, node) {
        if (proposal->index > applied_index)
            break;
        list_remove(&proposal->node);
        proposal->applied = true;
        flow_release(proposal->flow);
    }
    if (writes->open.count)
        loop_defer(replica->replicas->loop, LOOP_BATCH, &writes->seal, seal_if_due);
}

static void end_all(struct list *list, Pb__PartitionAnswer__Status status)
{
    for (struct write *write; (write = LIST_POP(list, struct write, node));)
        write_end(write, status);
}

void writes_restart(struct replica *replica, uint64_t term)
{
    struct writes *writes = &replica->writes;
    end_all(&writes->proposed, PB__PARTITION_ANSWER__STATUS__UNKNOWN);
    end_all(&writes->open, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
    for (struct write *write; (write = LIST_POP(&writes->loading, struct write, node));) {
        end_all(&write->queue, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
        write->loads = false;
    }
    for (struct proposal *waiting; (waiting = LIST_POP(&writes->proposals, struct proposal, node));)
        flow_release(waiting->flow);
    task_cancel(&writes->seal);
    map_free(&writes->latest);
    map_free(&writes->fences);
    *writes = (struct writes){.term = term};
}

/* The leader evaluates; the log carries effects.
 *
 * A write is evaluated against the store, overlaid with the writes that are not yet applied, so a
 * hot item takes many updates in one round. A write that changes nothing, such as a failed
 * condition, rides in an entry all the same: that orders it after the writes that it saw, and
 * proves that we led when it was evaluated. */
#include "partition/write.h"

#include "item/item.h"
#include "item/sites.h"
#include "partition/effects.h"
#include "partition/feeds.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* With more entries than this under way, writes gather in the next one. */
    ENTRIES_IN_FLIGHT = 2,
    /* How far back a write may start the search for its fate. */
    MAX_INDEX_AGE = 1024,
    ROW_OVERHEAD = 64,
};

#define ENTRY_BYTES MIB
#define MAX_WRITE_BYTES (64 * MIB) /* for all of a worker's replicas */

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name
#define EACH_TOUCH(touch, write)                                                                   \
    for (struct touch *touch = (write)->touches; touch < (write)->touches + (write)->touch_count;  \
         touch++)
// NOLINTEND(bugprone-macro-parentheses)

static void write_end(struct write *write, Pb__PartitionAnswer__Status status)
{
    write->visit->replicas->write_bytes -= write->held_bytes;
    buffer_free(&write->rest_of_entry);
    if (write->answered)
        arena_free(&write->visit->arena);
    else
        visit_end(write->visit, status);
}

static void hold_bytes(struct write *write)
{
    size_t bytes = write->visit->arena.size + write->rest_of_entry.capacity;
    write->visit->replicas->write_bytes += bytes - write->held_bytes;
    write->held_bytes = bytes;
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

static bool is_beyond_split(const struct writes *writes, struct bytes key)
{
    return writes->split_key.size && bytes_compare(key, writes->split_key) >= 0;
}

/* Then no leader is worth waiting for. */
static bool is_stopped_by_space(const struct replica *replica)
{
    return !group_has_space(replica->group) && !group_has_quorum(replica->group);
}

/* Whether the replica may evaluate the write now. One with an id may be taken in one term only. */
static Pb__PartitionAnswer__Status admit(struct write *write)
{
    const Pb__PartitionRequest *request = write->visit->request;
    const struct replica *replica = visit_holder(write->visit, write->keys.start, false);
    if (!replica)
        return write->visit->answer.status;
    const struct writes *writes = &replica->writes;
    if (is_stopped_by_space(replica) || (write->grows && !group_has_space(replica->group)))
        return PB__PARTITION_ANSWER__STATUS__FULL;
    uint64_t applied_index = replica->state->progress->applied_index;
    if (!replica_reign(replica) ||
        (request->id.len &&
         (request->term != writes->term || request->index + MAX_INDEX_AGE < applied_index)))
        return PB__PARTITION_ANSWER__STATUS__ELSEWHERE;
    if (!group_takes_proposals(replica->group) || !group_has_quorum(replica->group) ||
        (request->id.len && is_fenced(writes, from_field(request->id))) ||
        applied_index < writes->held_until ||
        !range_holds(state_range(replica->state), write->keys.end) ||
        (writes->split_proposed && is_beyond_split(writes, write->keys.end)))
        return PB__PARTITION_ANSWER__STATUS__LATER;
    return PB__PARTITION_ANSWER__STATUS__DONE;
}

static void count_for_split(struct writes *writes, const struct write *write)
{
    EACH_TOUCH(touch, write)
    {
        if (is_beyond_split(writes, touch->key)) {
            writes->split_count_change += touch->count_change;
            writes->split_bytes_change += touch->bytes_change;
            if (touch->effects)
                tallies_add(&writes->split_tallies, touch->effects->tally_changes,
                            touch->effects->n_tally_changes, 1);
        }
    }
}

void writes_watch_split(struct replica *replica, struct bytes key)
{
    struct writes *writes = &replica->writes;
    writes->split_key = key;
    writes->split_count_change = writes->split_bytes_change = 0;
    writes->split_tallies = (struct tallies){0};
    writes->split_proposed = false;
    LIST_EACH (write, &writes->proposed, struct write, node)
        count_for_split(writes, write);
    LIST_EACH (write, &writes->open, struct write, node)
        count_for_split(writes, write);
}

/* Packed messages that follow one another are one message, with their repeated fields joined. */
static void pack_entry(const struct writes *writes, struct buffer *packed)
{
    const struct list *open = &writes->open;
    SCOPED_ARENA(arena);
    size_t touches = 0;
    LIST_EACH (write, open, struct write, node)
        touches += write->touch_count;
    Pb__Entry entry = PB__ENTRY__INIT;
    Pb__Outcomes outcomes = PB__OUTCOMES__INIT;
    entry.rows = arena_take(&arena, touches * sizeof(Pb__Row *));
    outcomes.outcomes = arena_take(&arena, open->count * sizeof(Pb__Outcome *));
    LIST_EACH (write, open, struct write, node) {
        if (write->visit->request->id.len && !write->repeatable) {
            Pb__Outcome *outcome = outcomes.outcomes[outcomes.n_outcomes++] =
                message_new(&arena, &pb__outcome__descriptor);
            outcome->id = write->visit->request->id;
            outcome->result = write->visit->answer.write;
            outcome->transact = write->visit->answer.transact;
        }
        EACH_TOUCH(touch, write)
        {
            entry.count_change += touch->count_change;
            entry.bytes_change += touch->bytes_change;
            if (!touch->changes || touch->superseded)
                continue;
            Pb__Row *row = entry.rows[entry.n_rows++] =
                row_create(&arena, touch->key, touch->value);
            row->replaces = touch->replaces && !writes->split_key.size;
        }
    }
    entry.clock = writes->clock;
    entry.outcomes = to_field(message_pack(&arena, &outcomes));
    message_append(packed, &entry);
    LIST_EACH (write, open, struct write, node)
        buffer_add(packed, buffer_bytes(&write->rest_of_entry));
}

void writes_seal(struct replica *replica)
{
    struct writes *writes = &replica->writes;
    if (!writes->open.count || !replica_reign(replica))
        return;
    SCOPED_BUFFER(packed);
    buffer_reserve(&packed, writes->open_bytes);
    pack_entry(writes, &packed);
    uint64_t index = group_propose(replica->group, buffer_bytes(&packed));
    INVARIANT(index != 0); /* a hand-over seals first, and admits nothing afterwards */
    for (struct write *write; (write = LIST_POP(&writes->open, struct write, node));) {
        write->index = index;
        list_push(&writes->proposed, &write->node);
    }
    writes->open_bytes = 0;
    writes->last_index = index;
}

uint64_t writes_stamp(struct replica *replica, uint64_t above)
{
    uint64_t wall = host_wall_ms(loop_host(replica->replicas->loop)) * STAMPS_A_MS;
    uint64_t clock = MAX(replica->writes.clock, replica->state->progress->clock);
    return replica->writes.clock = MAX(MAX(wall, clock), above) + 1;
}

static void seal_if_due(struct task *task)
{
    struct replica *replica = CONTAINER_OF(task, struct replica, writes.seal);
    uint64_t applied_index = replica->state->progress->applied_index;
    /* A store that is behind holds up the next entry all the same. */
    uint64_t done_index =
        MAX(applied_index, MIN(replica->writes.committed_index, applied_index + ENTRIES_IN_FLIGHT));
    if (replica->writes.last_index < done_index + ENTRIES_IN_FLIGHT)
        writes_seal(replica);
}

void touch_change(struct touch *touch, struct bytes value)
{
    if (is_item_key(touch->key)) {
        touch->replaces = value.size && touch->value.size && (!touch->changes || touch->replaces);
        touch->count_change = (value.size > 0) - (touch->value.size > 0);
        touch->bytes_change = (int64_t)item_size(value) - (int64_t)item_size(touch->value);
    }
    touch->value = value;
    touch->changes = true;
}

void write_add(struct write *write, const Pb__Entry *entry)
{
    message_append(&write->rest_of_entry, entry);
}

struct touch *write_touch(struct write *write, struct bytes key)
{
    struct touch *touch = &write->touches[write->touch_count++];
    *touch = (struct touch){key, .write = write};
    return touch;
}

bool writes_are_behind(const struct replica *replica)
{
    return replica->state->progress->backlog_bytes >
           replica->replicas->storage->limits.backlog_bytes;
}

static void add_to_entry(struct replica *replica, struct write *write)
{
    struct writes *writes = &replica->writes;
    const Pb__PartitionAnswer *answer = &write->visit->answer;
    writes->open_bytes += ROW_OVERHEAD + write->rest_of_entry.size +
                          (answer->write ? answer->write->item.len : 0) +
                          (answer->transact && !write->repeatable
                               ? pb__transact_result__get_packed_size(answer->transact)
                               : 0);
    EACH_TOUCH(touch, write)
    {
        if (!touch->changes)
            continue;
        struct touch *earlier = map_get(&writes->latest, touch->hash);
        if (earlier && !earlier->write->index) {
            earlier->superseded = true;
            touch->replaces &= earlier->replaces;
        }
        map_put(&writes->latest, touch->hash, touch);
        writes->open_bytes += ROW_OVERHEAD + touch->key.size + touch->value.size;
    }
    count_for_split(writes, write);
    hold_bytes(write);
    list_push(&writes->open, &write->node);
    if (writes->open_bytes >= ENTRY_BYTES)
        writes_seal(replica);
    else
        loop_defer(replica->replicas->loop, LOOP_BATCH, &writes->seal, seal_if_due);
}

/* Gives up the rows that the write has read off the loop, and moves those who waited to `ready`. */
static void unlock_rows(struct replica *replica, struct write *write, struct list *ready)
{
    EACH_TOUCH(touch, write)
    {
        if (touch->loads)
            map_remove(&replica->writes.latest, touch->hash);
        touch->loads = false;
    }
    list_move_all(ready, &write->queue);
}

enum gathered {
    GATHERED_ALL,
    GATHERED_SOME,      /* the rest is on disk, and now locked */
    GATHERED_WAIT,      /* for the write in `*holder` */
    GATHERED_COLLISION, /* two keys with one secret hash */
};

/* A receipt is seldom read twice, and would only crowd the cache. */
static enum kv_result read_in_memory(struct replica *replica, struct touch *touch)
{
    struct replicas *replicas = replica->replicas;
    struct arena *arena = &touch->write->visit->arena;
    if (touch->key.data[0] == SPACE_RECEIPTS)
        return kv_get(replicas->storage->kv, NULL, KV_MEMORY, touch->key, arena, &touch->value);
    return contents_get(&replica->contents, touch->key, arena, &touch->value);
}

static enum gathered gather_rows(struct replica *replica, struct write *write,
                                 struct write **holder)
{
    struct map *latest = &replica->writes.latest;
    enum gathered gathered = GATHERED_ALL;
    EACH_TOUCH(touch, write)
    {
        const struct touch *earlier = map_get(latest, touch->hash);
        if (earlier == touch)
            continue;
        if (earlier && !bytes_equal(earlier->key, touch->key))
            return GATHERED_COLLISION;
        if (earlier && earlier->loads) {
            *holder = earlier->write;
            return GATHERED_WAIT;
        }
        touch->value = earlier ? earlier->value : NO_BYTES;
        if (!earlier && read_in_memory(replica, touch) == KV_WOULD_BLOCK) {
            touch->loads = true;
            map_put(latest, touch->hash, touch);
            gathered = GATHERED_SOME;
        }
    }
    return gathered;
}

static void load_work(struct job *job)
{
    struct write *write = CONTAINER_OF(job, struct write, job);
    struct visit *visit = write->visit;
    EACH_TOUCH(touch, write)
    if (touch->loads && !touch->value.size)
        kv_get(visit->replicas->storage->kv, NULL, KV_DISK, touch->key, &visit->arena,
               &touch->value);
}

static void load_done(struct job *job);

/* Takes the write as far as it can go now. A write that waits holds no rows, so none waits in a
 * circle. */
static void advance(struct write *write, struct list *ready)
{
    struct replica *replica = visit_replica(write->visit);
    Pb__PartitionAnswer__Status status = admit(write);
    INVARIANT(replica || status);
    struct write *holder = NULL;
    enum gathered gathered = status ? GATHERED_ALL : gather_rows(replica, write, &holder);
    if (gathered == GATHERED_SOME) {
        list_push(&replica->writes.loading, &write->node);
        misses_add(&replica->replicas->misses, &write->job, load_work, load_done);
        return;
    }
    if (replica)
        unlock_rows(replica, write, ready);
    if (holder) {
        list_push(&holder->queue, &write->node);
        return;
    }
    if (!status)
        status = gathered == GATHERED_ALL ? write->evaluate(replica, write)
                                          : PB__PARTITION_ANSWER__STATUS__LATER;
    if (status)
        write_end(write, status);
    else
        add_to_entry(replica, write);
}

static void advance_all(struct write *first)
{
    struct list ready = {0};
    for (struct write *write = first; write; write = LIST_POP(&ready, struct write, node))
        advance(write, &ready);
}

static void load_done(struct job *job)
{
    struct write *write = CONTAINER_OF(job, struct write, job);
    list_remove(&write->node);
    if (write->orphaned)
        write_end(write, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
    else
        advance_all(write);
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

void write_submit(struct write *write)
{
    struct replicas *replicas = write->visit->replicas;
    if (replicas->write_bytes > MAX_WRITE_BYTES || consensus_is_backlogged(replicas->consensus) ||
        rpc_is_crowded(replicas->rpc, write->visit->sender)) {
        visit_end(write->visit, refusal(write->visit));
        return;
    }
    EACH_TOUCH(touch, write)
    {
        touch->hash = XXH3_64bits_withSeed(touch->key.data, touch->key.size, replicas->hash_seed);
    }
    hold_bytes(write);
    advance_all(write);
}

void replica_propose(struct replica *replica, const Pb__Entry *entry, struct proposal *proposal,
                     struct flow *flow)
{
    *proposal = (struct proposal){.flow = flow};
    if (!replica_reign(replica))
        return;
    writes_seal(replica);
    SCOPED_ARENA(arena);
    proposal->index = group_propose(replica->group, message_pack(&arena, entry));
    if (!proposal->index)
        return;
    /* Writes are evaluated against the applied state, so none may follow a change of it unseen. */
    if (entry->drop || entry->schema || entry->settlement ||
        (entry->cut && !state_feed(replica->state, entry->cut->feed)))
        replica->writes.held_until = proposal->index;
    replica->writes.clock = MAX(replica->writes.clock, entry->clock);
    flow_hold(flow);
    list_push(&replica->writes.proposals, &proposal->node);
}

/* The writes stay until they are applied, since later ones are evaluated against them. */
void writes_committed(struct replica *replica, uint64_t index)
{
    struct writes *writes = &replica->writes;
    if (index <= writes->committed_index)
        return;
    writes->committed_index = index;
    LIST_EACH (write, &writes->proposed, struct write, node) {
        if (write->index > index)
            break;
        if (write->answered || !write->visit->request->id.len)
            continue;
        write->answered = true;
        write->visit->answer.index = index;
        visit_send(write->visit);
    }
    if (writes->open.count)
        loop_defer(replica->replicas->loop, LOOP_BATCH, &writes->seal, seal_if_due);
}

void writes_applied(struct replica *replica)
{
    struct writes *writes = &replica->writes;
    uint64_t applied_index = replica->state->progress->applied_index;
    LIST_EACH (write, &writes->proposed, struct write, node) {
        if (write->index > applied_index)
            break;
        list_remove(&write->node);
        EACH_TOUCH(touch, write)
        if (touch->changes && map_get(&writes->latest, touch->hash) == touch)
            map_remove(&writes->latest, touch->hash);
        if (write->applied)
            write->applied(replica, write);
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
    for (struct write *write; (write = LIST_POP(list, struct write, node));) {
        write->visit->answer.write = NULL;
        write->visit->answer.transact = NULL;
        write_end(write, status);
    }
}

void writes_restart(struct replica *replica, uint64_t term)
{
    struct writes *writes = &replica->writes;
    end_all(&writes->proposed, PB__PARTITION_ANSWER__STATUS__UNKNOWN);
    end_all(&writes->open, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
    for (struct write *write; (write = LIST_POP(&writes->loading, struct write, node));) {
        end_all(&write->queue, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
        write->orphaned = true;
    }
    for (struct proposal *waiting; (waiting = LIST_POP(&writes->proposals, struct proposal, node));)
        flow_release(waiting->flow);
    task_cancel(&writes->seal);
    map_free(&writes->latest);
    map_free(&writes->fences);
    map_free(&writes->sources);
    *writes =
        (struct writes){.term = term, .marks.reign = random_next(&replica->replicas->loop->random)};
}

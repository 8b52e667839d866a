/* Tells a router what became of a write whose answer it lost.
 *
 * The write could be taken in one term only, and its id and result are in its entry. Once nothing
 * more of that term can commit with that id, the log has the answer. */
#include "partition/internal.h"

enum {
    ENTRIES_A_TURN = 256
};

struct inquiry {
    struct flow flow;
    struct visit *visit;
    struct proposal barrier;
    struct sync_wait load;
    uint64_t next, last; /* the entries still to search */
    bool has_gap;        /* the log has dropped entries that might hold it */
};

enum {
    FATE_FENCE,
    FATE_BOUND,
    FATE_SEARCH
};

static int conclude(struct inquiry *inquiry, Pb__PartitionAnswer__Status status)
{
    inquiry->visit->answer.status = status;
    return FLOW_DONE;
}

static int fate_fence(struct flow *flow)
{
    struct inquiry *inquiry = CONTAINER_OF(flow, struct inquiry, flow);
    const Pb__PartitionRequest *request = inquiry->visit->request;
    struct replica *replica = visit_replica(inquiry->visit);
    if (!replica)
        return conclude(inquiry, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
    /* Any replica that has applied a later term has applied all of this one that ever commits. */
    inquiry->barrier.applied = replica->state->progress->applied_term > request->term;
    if (!inquiry->barrier.applied && replica->writes.term == request->term) {
        writes_fence(replica, from_field(request->id));
        replica_propose(replica, &(Pb__Entry)PB__ENTRY__INIT, &inquiry->barrier, flow);
    }
    return FATE_BOUND;
}

static int fate_bound(struct flow *flow)
{
    struct inquiry *inquiry = CONTAINER_OF(flow, struct inquiry, flow);
    const struct replica *replica = visit_replica(inquiry->visit);
    if (!replica || !inquiry->barrier.applied)
        return conclude(inquiry, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
    inquiry->next = inquiry->visit->request->index + 1;
    inquiry->last = replica->state->progress->applied_index;
    return FATE_SEARCH;
}

static bool find_outcome(struct visit *visit, const struct wal_entry *stored)
{
    struct bytes id = from_field(visit->request->id);
    if (!memmem(stored->data, stored->size, id.data, id.size))
        return false;
    const Pb__Entry *entry =
        message_unpack(&visit->arena, &pb__entry__descriptor, bytes_of(stored->data, stored->size));
    const Pb__Outcomes *outcomes =
        message_unpack(&visit->arena, &pb__outcomes__descriptor, from_field(entry->outcomes));
    for (size_t i = 0; i < outcomes->n_outcomes; i++) {
        if (bytes_equal(from_field(outcomes->outcomes[i]->id), id)) {
            visit->answer.write = outcomes->outcomes[i]->result;
            visit->answer.transact = outcomes->outcomes[i]->transact;
            return true;
        }
    }
    return false;
}

static int fate_search(struct flow *flow)
{
    struct inquiry *inquiry = CONTAINER_OF(flow, struct inquiry, flow);
    struct replica *replica = visit_replica(inquiry->visit);
    if (!replica)
        return conclude(inquiry, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
    uint64_t term = inquiry->visit->request->term;
    const struct wal_group *log = group_log(replica->group);
    const struct wal_state *held = wal_state(log);
    if (inquiry->next <= held->base_index && held->base_term >= term)
        inquiry->has_gap = true;
    inquiry->next = MAX(inquiry->next, held->base_index + 1);
    for (size_t seen = 0; inquiry->next <= MIN(inquiry->last, held->last_index); inquiry->next++) {
        struct wal_entry entry = wal_entry(log, inquiry->next);
        if (entry.term != term || entry.type != ENTRY_COMMAND || !entry.size)
            continue;
        if (!entry.data) {
            group_await_load(replica->group, inquiry->next, &inquiry->load, flow);
            return FATE_SEARCH;
        }
        if (++seen > ENTRIES_A_TURN) {
            flow_sleep(flow, 0);
            return FATE_SEARCH;
        }
        if (find_outcome(inquiry->visit, &entry))
            return conclude(inquiry, PB__PARTITION_ANSWER__STATUS__DONE);
    }
    return conclude(inquiry, inquiry->has_gap || inquiry->next <= inquiry->last
                                 ? PB__PARTITION_ANSWER__STATUS__UNKNOWN
                                 : PB__PARTITION_ANSWER__STATUS__NEVER_TAKEN);
}

static const struct flow_step fate_steps[] = {
    [FATE_FENCE] = {"fence", fate_fence, BIT(FATE_BOUND) | BIT(FLOW_DONE)},
    [FATE_BOUND] = {"bound", fate_bound, BIT(FATE_SEARCH) | BIT(FLOW_DONE)},
    [FATE_SEARCH] = {"search", fate_search, BIT(FATE_SEARCH) | BIT(FLOW_DONE)},
};

static void fate_done(struct flow *flow)
{
    visit_answer(CONTAINER_OF(flow, struct inquiry, flow)->visit);
}

void fate_start(struct visit *visit)
{
    struct inquiry *inquiry = ARENA_NEW(&visit->arena, struct inquiry);
    inquiry->visit = visit;
    flow_start(&inquiry->flow, visit->replicas->loop, fate_steps, fate_done);
}

/* Finds the replica, the leader or the coordinator to talk to. */
#include "placement/internal.h"

enum {
    PROMPT_ATTEMPTS = 3, /* enough to be sent on by each replica in turn */
    BRIEF_ATTEMPTS = 16, /* enough for a split or a hand-over */
    LONGEST_PAUSE_MS = 20,
};

static void pause_after(unsigned attempts, struct flow *flow)
{
    if (attempts >= PROMPT_ATTEMPTS)
        flow_sleep(flow, attempts < BRIEF_ATTEMPTS ? 1 : MIN(attempts / 4, LONGEST_PAUSE_MS));
}

void dispatch_pause(const struct dispatch *dispatch, struct flow *flow)
{
    pause_after(dispatch->attempts, flow);
}

static void take_newer(struct hint *hint, struct hint other)
{
    uint64_t index = MAX(hint->index, other.index);
    /* A term without a leader may come to nothing, and must not hide the leader of an earlier one.
     */
    if (other.leader && (!hint->leader || other.term >= hint->term))
        *hint = other;
    hint->index = index;
}

static struct hint own_hint(const struct placement *placement, uint64_t id)
{
    const struct replica *replica = replicas_find(placement->replicas, id);
    if (!replica)
        return (struct hint){0};
    struct group *group = replica_group(replica);
    return (struct hint){group_leader(group), group_term(group), group_commit_index(group)};
}

static size_t nearest(const struct rpc *rpc, const uint64_t *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (nodes[i] == rpc_self(rpc))
            return i;
    const char *zone = rpc_node(rpc, rpc_self(rpc))->zone;
    for (size_t i = 0; i < count; i++)
        if (rpc_node(rpc, nodes[i]) && strcmp(rpc_node(rpc, nodes[i])->zone, zone) == 0)
            return i;
    return 0;
}

/* The next in turn that is up, or failing that, the next. */
static uint64_t take_turn(const struct rpc *rpc, const uint64_t *nodes, size_t count, size_t turn)
{
    INVARIANT(count > 0);
    for (size_t i = 0; i < count; i++)
        if (rpc_is_up(rpc, nodes[(turn + i) % count]))
            return nodes[(turn + i) % count];
    return nodes[turn % count];
}

void dispatch_aim(struct dispatch *dispatch, struct placement *placement,
                  struct partition *partition, uint64_t id, bool any)
{
    const struct rpc *rpc = placement->rpc;
    if (dispatch->call.group != id)
        dispatch->hint = (struct hint){0};
    dispatch->call.group = id;
    dispatch->call.kind = RPC_PARTITION;
    dispatch->call.answer_type = &pb__partition_answer__descriptor;
    if (!any) {
        if (partition->record->id == id)
            take_newer(&dispatch->hint, partition->hint);
        take_newer(&dispatch->hint, own_hint(placement, id));
    }
    /* Every few attempts another replica is asked all the same, in case the hint is a dead end. */
    unsigned attempt = dispatch->attempts++;
    if (!any && dispatch->hint.leader && rpc_is_up(rpc, dispatch->hint.leader) &&
        attempt % 4 != 3) {
        dispatch->call.node = dispatch->hint.leader;
        return;
    }
    uint64_t nodes[MAX_MEMBERS];
    size_t count = record_nodes(partition->record, nodes);
    size_t turn = any || !dispatch->hint.leader ? attempt : attempt + attempt / 4;
    dispatch->call.node = take_turn(rpc, nodes, count, nearest(rpc, nodes, count) + turn);
}

void dispatch_learn(struct dispatch *dispatch, struct partition *partition)
{
    const Pb__PartitionAnswer *answer = dispatch->call.answer;
    if (!answer)
        return;
    struct hint *kept =
        partition && partition->record->id == dispatch->call.group ? &partition->hint : NULL;
    struct hint heard = {answer->leader, answer->term, answer->index};
    /* A node's word that it does not lead outweighs what others said of it. */
    if (heard.leader != dispatch->call.node && dispatch->hint.leader == dispatch->call.node)
        dispatch->hint.leader = 0;
    take_newer(&dispatch->hint, heard);
    if (kept && heard.leader != dispatch->call.node && kept->leader == dispatch->call.node)
        kept->leader = 0;
    if (kept)
        take_newer(kept, heard);
}

static uint64_t coordinator_to_try(struct placement *placement, unsigned attempt)
{
    const struct rpc *rpc = placement->rpc;
    if (!placement->coordinator)
        placement->coordinator = own_hint(placement, CATALOG_PARTITION).leader;
    if (placement->coordinator && rpc_is_up(rpc, placement->coordinator) && attempt % 4 != 3)
        return placement->coordinator;
    const Pb__Directory *directory = rpc_directory(rpc);
    size_t turn = random_next(&placement->loop->random) % directory->n_nodes;
    for (size_t i = 0; i < directory->n_nodes; i++) {
        const Pb__Node *node = directory->nodes[(turn + i) % directory->n_nodes];
        if (node->stores && rpc_is_up(rpc, node->id))
            return node->id;
    }
    return rpc_self(rpc);
}

enum {
    CONSULT_ASK,
    CONSULT_CHECK
};

static int consult_ask(struct flow *flow)
{
    struct consultation *consultation = CONTAINER_OF(flow, struct consultation, flow);
    struct placement *placement = consultation->placement;
    if (flow->loop->now_ms >= consultation->deadline_ms)
        return FLOW_DONE;
    consultation->call = (struct call){
        .node = coordinator_to_try(placement, consultation->attempts++),
        .group = CATALOG_PARTITION,
        .kind = RPC_COORDINATOR,
        .deadline_ms = consultation->deadline_ms,
        .answer_type = &pb__coordinator_answer__descriptor,
        .arena = consultation->arena,
    };
    rpc_call(placement->rpc, &consultation->call, &consultation->request, flow);
    return CONSULT_CHECK;
}

static int consult_check(struct flow *flow)
{
    struct consultation *consultation = CONTAINER_OF(flow, struct consultation, flow);
    const Pb__CoordinatorAnswer *answer = consultation->call.answer;
    consultation->placement->coordinator = answer ? answer->leader : 0;
    if (answer && answer->leads) {
        consultation->answer = answer;
        return FLOW_DONE;
    }
    if (answer ? answer->uncertain : consultation->call.outcome == CALL_UNKNOWN)
        consultation->request.repeated = true;
    pause_after(consultation->attempts, flow);
    return CONSULT_ASK;
}

static const struct flow_step consult_steps[] = {
    [CONSULT_ASK] = {"ask", consult_ask, BIT(CONSULT_CHECK) | BIT(FLOW_DONE)},
    [CONSULT_CHECK] = {"check", consult_check, BIT(CONSULT_ASK) | BIT(FLOW_DONE)},
};

static void consulted(struct flow *flow)
{
    flow_release(CONTAINER_OF(flow, struct consultation, flow)->waiter);
}

void placement_consult(struct placement *placement, struct consultation *consultation,
                       struct flow *flow)
{
    consultation->request.version = placement->catalog.version;
    consultation->request.worker = rpc_worker(placement->rpc);
    consultation->request.repeated = false;
    consultation->answer = NULL;
    consultation->attempts = 0;
    consultation->placement = placement;
    consultation->waiter = flow;
    flow_hold(flow);
    flow_start(&consultation->flow, placement->loop, consult_steps, consulted);
}

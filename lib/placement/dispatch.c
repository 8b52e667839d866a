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
    return (struct hint){group_leader(group), group_term(group), group_commit_index(group), 0};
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

/* Aims at the leader, through the witness if a partial partition keeps us from it. Every few
 * attempts it declines, in case the hint is a dead end. */
static bool follow_hint(const struct rpc *rpc, const struct hint *hint, unsigned attempt,
                        struct call *call)
{
    bool relayed = !rpc_is_reachable(rpc, hint->leader);
    call->via = 0;
    if (!hint->leader || attempt % 4 == 3 ||
        !rpc_is_up(rpc, relayed ? hint->witness : hint->leader))
        return false;
    call->node = hint->leader;
    call->via = relayed ? hint->witness : 0;
    return true;
}

/* `heard` is what the call's answer said, or nothing if there was none. */
static void revise_hint(struct hint *hint, const struct call *call, struct hint heard)
{
    /* A node's word that it does not lead outweighs what others said of it. */
    if (call->answer && heard.leader != call->node && hint->leader == call->node)
        hint->leader = 0;
    if (!call->answer && hint->witness == call->via)
        hint->witness = 0;
    heard.witness = call->via ? call->via : call->node;
    take_newer(hint, heard);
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
    unsigned attempt = dispatch->attempts++;
    if (follow_hint(rpc, any ? &(struct hint){0} : &dispatch->hint, attempt, &dispatch->call))
        return;
    uint64_t nodes[MAX_MEMBERS];
    size_t count = record_nodes(partition->record, nodes);
    size_t turn = any || !dispatch->hint.leader ? attempt : attempt + attempt / 4;
    dispatch->call.node = take_turn(rpc, nodes, count, nearest(rpc, nodes, count) + turn);
}

void dispatch_learn(struct dispatch *dispatch, struct partition *partition)
{
    const Pb__PartitionAnswer *answer = dispatch->call.answer;
    struct hint heard =
        answer ? (struct hint){answer->leader, answer->term, answer->index, 0} : (struct hint){0};
    revise_hint(&dispatch->hint, &dispatch->call, heard);
    if (partition && partition->record->id == dispatch->call.group)
        revise_hint(&partition->hint, &dispatch->call, heard);
}

static uint64_t any_storage_node(const struct placement *placement)
{
    const struct rpc *rpc = placement->rpc;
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
        .group = CATALOG_PARTITION,
        .kind = RPC_COORDINATOR,
        .deadline_ms = consultation->deadline_ms,
        .answer_type = &pb__coordinator_answer__descriptor,
        .arena = consultation->arena,
    };
    take_newer(&placement->coordinator, own_hint(placement, CATALOG_PARTITION));
    if (!follow_hint(placement->rpc, &placement->coordinator, consultation->attempts++,
                     &consultation->call))
        consultation->call.node = any_storage_node(placement);
    rpc_call(placement->rpc, &consultation->call, &consultation->request, flow);
    return CONSULT_CHECK;
}

static int consult_check(struct flow *flow)
{
    struct consultation *consultation = CONTAINER_OF(flow, struct consultation, flow);
    const Pb__CoordinatorAnswer *answer = consultation->call.answer;
    revise_hint(&consultation->placement->coordinator, &consultation->call,
                answer ? (struct hint){answer->leader, answer->term, 0, 0} : (struct hint){0});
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
    consultation->request.asker = rpc_self(placement->rpc);
    consultation->request.worker = rpc_worker(placement->rpc);
    consultation->request.repeated = false;
    consultation->answer = NULL;
    consultation->attempts = 0;
    consultation->placement = placement;
    consultation->waiter = flow;
    flow_hold(flow);
    flow_start(&consultation->flow, placement->loop, consult_steps, consulted);
}

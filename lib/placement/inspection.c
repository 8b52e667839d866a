#include "placement/inspection.h"

#include "placement/internal.h"

enum {
    PATIENCE_MS = 5000, /* for a leader, and for a replica to reach the index */
    MAX_ROUNDS = 3,     /* a replica that restarts, or another inspection, spoils one */
    LONGEST_POLL_MS = 200,
};

enum {
    INSPECT_MARK,
    INSPECT_MARKED,
    INSPECT_ASK,
    INSPECT_HEAR,
    INSPECT_JUDGE,
    INSPECT_ORDERED
};

static struct partition *partition_of(const struct inspection *inspection)
{
    return map_get(&inspection->placement->catalog.partitions, inspection->partition);
}

static void command(struct inspection *inspection, struct call *call, Pb__Command__Kind kind)
{
    Pb__Command command = PB__COMMAND__INIT;
    command.kind = kind;
    command.index = inspection->index;
    Pb__PartitionRequest request = PB__PARTITION_REQUEST__INIT;
    request.command = &command;
    call->arena = &inspection->arena;
    call->deadline_ms = inspection->flow.loop->now_ms + PATIENCE_MS;
    rpc_call(inspection->placement->rpc, call, &request, &inspection->flow);
}

static int inspect_mark(struct flow *flow)
{
    struct inspection *inspection = CONTAINER_OF(flow, struct inspection, flow);
    struct partition *partition = partition_of(inspection);
    if (!partition)
        return FLOW_DONE;
    for (size_t zone = 0; zone < ZONE_COUNT; zone++)
        inspection->findings[zone] = (struct finding){
            .node = partition->record->members->members[zone]->node, .waits = true};
    if (flow->loop->now_ms >= inspection->deadline_ms)
        return FLOW_DONE;
    arena_free(&inspection->arena);
    dispatch_aim(&inspection->dispatch, inspection->placement, partition, inspection->partition,
                 false);
    command(inspection, &inspection->dispatch.call, PB__COMMAND__KIND__CHECK);
    return INSPECT_MARKED;
}

static int inspect_marked(struct flow *flow)
{
    struct inspection *inspection = CONTAINER_OF(flow, struct inspection, flow);
    const Pb__PartitionAnswer *answer = inspection->dispatch.call.answer;
    dispatch_learn(&inspection->dispatch, partition_of(inspection));
    if (!answer || !answer->checked_index) {
        dispatch_pause(&inspection->dispatch, flow);
        return INSPECT_MARK;
    }
    inspection->index = answer->checked_index;
    inspection->deadline_ms = flow->loop->now_ms + PATIENCE_MS;
    inspection->polls = 0;
    return INSPECT_ASK;
}

static int inspect_ask(struct flow *flow)
{
    struct inspection *inspection = CONTAINER_OF(flow, struct inspection, flow);
    arena_free(&inspection->arena);
    for (struct finding *finding = inspection->findings;
         finding < inspection->findings + ZONE_COUNT; finding++) {
        finding->call = (struct call){.node = finding->node,
                                      .group = inspection->partition,
                                      .kind = RPC_PARTITION,
                                      .answer_type = &pb__partition_answer__descriptor};
        if (finding->waits)
            command(inspection, &finding->call, PB__COMMAND__KIND__CHECKSUM);
    }
    return INSPECT_HEAR;
}

static int inspect_hear(struct flow *flow)
{
    struct inspection *inspection = CONTAINER_OF(flow, struct inspection, flow);
    bool waits = false;
    for (struct finding *finding = inspection->findings;
         finding < inspection->findings + ZONE_COUNT; finding++) {
        const Pb__PartitionAnswer *answer = finding->call.answer;
        if (!finding->waits)
            continue;
        if (answer && answer->status != PB__PARTITION_ANSWER__STATUS__LATER) {
            finding->replica = answer->replica;
            finding->checksum = answer->checksum;
            finding->waits = false;
        } else if (!answer ||
                   answer->checked_index != inspection->index) { /* it is not yet reading */
            finding->waits = flow->loop->now_ms < inspection->deadline_ms &&
                             rpc_is_up(inspection->placement->rpc, finding->node);
        }
        waits |= finding->waits;
    }
    if (!waits)
        return INSPECT_JUDGE;
    inspection->polls++;
    flow_sleep(flow, MIN(inspection->polls, LONGEST_POLL_MS));
    return INSPECT_ASK;
}

static bool agree(const struct finding *a, const struct finding *b)
{
    return a->replica && b->replica && a->checksum == b->checksum;
}

static void order_rebuild(struct inspection *inspection, const struct finding *odd)
{
    struct consultation *consultation = &inspection->consultation;
    *consultation =
        (struct consultation){.request = PB__COORDINATOR_REQUEST__INIT,
                              .arena = &inspection->arena,
                              .deadline_ms = inspection->flow.loop->now_ms + PATIENCE_MS};
    consultation->request.kind = PB__COORDINATOR_REQUEST__KIND__REBUILD;
    consultation->request.id = inspection->partition;
    consultation->request.node = odd->node;
    consultation->request.replica = odd->replica;
    placement_consult(inspection->placement, consultation, &inspection->flow);
}

static int inspect_judge(struct flow *flow)
{
    struct inspection *inspection = CONTAINER_OF(flow, struct inspection, flow);
    const struct finding *odd = NULL;
    bool differs = false;
    bool complete = true;
    bool all_up = true;
    for (size_t i = 0; i < ZONE_COUNT; i++) {
        const struct finding *finding = &inspection->findings[i];
        const struct finding *next = &inspection->findings[(i + 1) % ZONE_COUNT];
        complete &= finding->replica != 0;
        all_up &= rpc_is_up(inspection->placement->rpc, finding->node);
        if (!finding->replica || !next->replica || agree(finding, next))
            continue;
        differs = true;
        if (agree(next, &inspection->findings[(i + 2) % ZONE_COUNT]))
            odd = finding;
    }
    inspection->verdict = differs ? VERDICT_DIFFERS : complete ? VERDICT_EQUAL : VERDICT_INCOMPLETE;
    if (!complete && !differs && all_up && ++inspection->rounds < MAX_ROUNDS) {
        inspection->deadline_ms = flow->loop->now_ms + PATIENCE_MS;
        return INSPECT_MARK;
    }
    if (differs)
        host_log(loop_host(flow->loop), SEVERITY_ERROR,
                 "the replicas of partition %" PRIu64 " differ at index %" PRIu64 "%s",
                 inspection->partition, inspection->index, odd ? "" : ", and no two agree");
    if (!odd)
        return FLOW_DONE;
    order_rebuild(inspection, odd);
    return INSPECT_ORDERED;
}

static int inspect_ordered(struct flow *flow)
{
    struct inspection *inspection = CONTAINER_OF(flow, struct inspection, flow);
    const Pb__CoordinatorAnswer *answer = inspection->consultation.answer;
    if (answer && !answer->failure)
        inspection->rebuilt = inspection->consultation.request.node;
    return FLOW_DONE;
}

static const struct flow_step inspect_steps[] = {
    [INSPECT_MARK] = {"mark", inspect_mark, BIT(INSPECT_MARKED) | BIT(FLOW_DONE)},
    [INSPECT_MARKED] = {"marked", inspect_marked, BIT(INSPECT_MARK) | BIT(INSPECT_ASK)},
    [INSPECT_ASK] = {"ask", inspect_ask, BIT(INSPECT_HEAR)},
    [INSPECT_HEAR] = {"hear", inspect_hear, BIT(INSPECT_ASK) | BIT(INSPECT_JUDGE)},
    [INSPECT_JUDGE] = {"judge", inspect_judge,
                       BIT(INSPECT_MARK) | BIT(INSPECT_ORDERED) | BIT(FLOW_DONE)},
    [INSPECT_ORDERED] = {"ordered", inspect_ordered, BIT(FLOW_DONE)},
};

static void inspect_done(struct flow *flow)
{
    struct inspection *inspection = CONTAINER_OF(flow, struct inspection, flow);
    arena_free(&inspection->arena);
    flow_release(inspection->waiter);
}

void inspection_start(struct inspection *inspection, struct placement *placement,
                      uint64_t partition, struct flow *flow)
{
    *inspection = (struct inspection){.waiter = flow,
                                      .placement = placement,
                                      .partition = partition,
                                      .deadline_ms = placement->loop->now_ms + PATIENCE_MS};
    flow_hold(flow);
    flow_start(&inspection->flow, placement->loop, inspect_steps, inspect_done);
}

/* The coordinator's commands: which does what, and the two that are just an entry, drop and check.
 */
#include "partition/internal.h"

struct mark {
    struct flow flow;
    struct visit *visit;
    struct proposal proposal;
};

enum {
    MARK_PROPOSE,
    MARK_ANSWER
};

static bool drops(const struct visit *visit)
{
    return visit->request->command->kind == PB__COMMAND__KIND__DROP;
}

static int mark_propose(struct flow *flow)
{
    struct mark *mark = CONTAINER_OF(flow, struct mark, flow);
    struct replica *replica = visit_replica(mark->visit);
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.drop = drops(mark->visit);
    entry.checks = !entry.drop;
    if (replica && entry.drop && replica->state->dropped) {
        mark->proposal.applied = true;
    } else if (replica) {
        replica_propose(replica, &entry, &mark->proposal, flow);
        replica->writes.drop_proposed |= entry.drop && mark->proposal.index;
    }
    return MARK_ANSWER;
}

static int mark_answer(struct flow *flow)
{
    struct mark *mark = CONTAINER_OF(flow, struct mark, flow);
    if (!mark->proposal.applied)
        mark->visit->answer.status = PB__PARTITION_ANSWER__STATUS__ELSEWHERE;
    else if (!drops(mark->visit))
        mark->visit->answer.checked_index = mark->proposal.index;
    return FLOW_DONE;
}

static const struct flow_step mark_steps[] = {
    [MARK_PROPOSE] = {"propose", mark_propose, BIT(MARK_ANSWER)},
    [MARK_ANSWER] = {"answer", mark_answer, BIT(FLOW_DONE)},
};

static void mark_done(struct flow *flow)
{
    visit_answer(CONTAINER_OF(flow, struct mark, flow)->visit);
}

static void mark_start(struct visit *visit)
{
    struct mark *mark = ARENA_NEW(&visit->arena, struct mark);
    mark->visit = visit;
    flow_start(&mark->flow, visit->replicas->loop, mark_steps, mark_done);
}

bool errand_is_vacant(struct errand *running, struct visit *visit)
{
    if (!running)
        return true;
    if (bytes_equal(message_pack(&visit->arena, running->visit->request->command),
                    message_pack(&visit->arena, visit->request->command))) {
        struct rpc_sender earlier = running->visit->sender;
        running->visit->sender = visit->sender;
        visit->sender = earlier;
    }
    visit_end(visit, PB__PARTITION_ANSWER__STATUS__LATER);
    return false;
}

void command_start(struct visit *visit)
{
    const Pb__Command *command = visit->request->command;
    if (command->kind == PB__COMMAND__KIND__DROP || command->kind == PB__COMMAND__KIND__CHECK)
        mark_start(visit);
    else if (command->kind == PB__COMMAND__KIND__CHECKSUM)
        checksum_answer(visit);
    else if (command->kind == PB__COMMAND__KIND__SPLIT && command->split)
        split_start(visit);
    else if (command->kind == PB__COMMAND__KIND__RECONFIGURE && command->goal)
        reconfigure_start(visit);
    else
        middle_start(visit);
}

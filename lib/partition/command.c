/* The coordinator's commands: which does what, and the simplest of them, the drop. */
#include "partition/internal.h"

struct drop {
    struct flow flow;
    struct visit *visit;
    struct proposal proposal;
};

enum {
    DROP_PROPOSE,
    DROP_CHECK
};

static int drop_propose(struct flow *flow)
{
    struct drop *drop = CONTAINER_OF(flow, struct drop, flow);
    struct replica *replica = visit_replica(drop->visit);
    if (replica && !replica->state->dropped) {
        Pb__Entry entry = PB__ENTRY__INIT;
        entry.drop = true;
        replica_propose(replica, &entry, &drop->proposal, flow);
        replica->writes.drop_proposed |= drop->proposal.index != 0;
    }
    return DROP_CHECK;
}

static int drop_check(struct flow *flow)
{
    struct drop *drop = CONTAINER_OF(flow, struct drop, flow);
    const struct replica *replica = visit_replica(drop->visit);
    if (!replica || !replica->state->dropped)
        drop->visit->answer.status = PB__PARTITION_ANSWER__STATUS__ELSEWHERE;
    return FLOW_DONE;
}

static const struct flow_step drop_steps[] = {
    [DROP_PROPOSE] = {"propose", drop_propose, BIT(DROP_CHECK)},
    [DROP_CHECK] = {"check", drop_check, BIT(FLOW_DONE)},
};

static void drop_done(struct flow *flow)
{
    visit_answer(CONTAINER_OF(flow, struct drop, flow)->visit);
}

static void drop_start(struct visit *visit)
{
    struct drop *drop = ARENA_NEW(&visit->arena, struct drop);
    drop->visit = visit;
    flow_start(&drop->flow, visit->replicas->loop, drop_steps, drop_done);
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
    if (command->kind == PB__COMMAND__KIND__DROP)
        drop_start(visit);
    else if (command->kind == PB__COMMAND__KIND__SPLIT && command->split)
        split_start(visit);
    else if (command->kind == PB__COMMAND__KIND__RECONFIGURE && command->goal)
        reconfigure_start(visit);
    else
        middle_start(visit);
}

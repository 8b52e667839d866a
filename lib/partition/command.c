/* The coordinator's commands: which does what, and those that are just an entry or a look.
 */
#include "partition/internal.h"

#include "partition/feeds.h"

struct mark {
    struct flow flow;
    struct visit *visit;
    struct proposal proposal;
};

enum {
    MARK_PROPOSE,
    MARK_ANSWER
};

/* Whether the command needs no further entry. */
static bool is_in_effect(const Pb__Command *command, const Pb__ReplicaState *state)
{
    return command->kind == PB__COMMAND__KIND__DROP
               ? state->dropped
               : command->schema && state->schema &&
                     state->schema->version >= command->schema->version;
}

/* Whether the partition may be dropped now. If not, its leader begins to make it so. */
static bool is_closed(struct replica *replica)
{
    if (!replica || !replica_reign(replica) || replica->state->dropped)
        return true;
    struct marks *marks = &replica->writes.marks;
    if (marks->closed || (!replica->state->transacts && !replica->writes.transacts))
        return true;
    if (!marks->closing_index) {
        writes_seal(replica);
        SCOPED_ARENA(arena);
        Pb__Entry entry = PB__ENTRY__INIT;
        entry.transacts = true;
        marks->closing_index = group_propose(replica->group, message_pack(&arena, &entry));
    }
    return false;
}

static int mark_propose(struct flow *flow)
{
    struct mark *mark = CONTAINER_OF(flow, struct mark, flow);
    const Pb__Command *command = mark->visit->request->command;
    struct replica *replica = visit_replica(mark->visit);
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.drop = command->kind == PB__COMMAND__KIND__DROP;
    entry.checks = command->kind == PB__COMMAND__KIND__CHECK;
    entry.schema = replica && replica->state->schema ? command->schema : NULL;
    if (entry.drop && !is_closed(replica)) {
        mark->visit->answer.status = PB__PARTITION_ANSWER__STATUS__LATER;
        return FLOW_DONE;
    }
    if (replica && is_in_effect(command, replica->state))
        mark->proposal.applied = true;
    else if (replica)
        replica_propose(replica, &entry, &mark->proposal, flow);
    return MARK_ANSWER;
}

static int mark_answer(struct flow *flow)
{
    struct mark *mark = CONTAINER_OF(flow, struct mark, flow);
    if (mark->proposal.applied)
        mark->visit->answer.checked_index = mark->proposal.index;
    else
        mark->visit->answer.status = PB__PARTITION_ANSWER__STATUS__ELSEWHERE;
    return FLOW_DONE;
}

static const struct flow_step mark_steps[] = {
    [MARK_PROPOSE] = {"propose", mark_propose, BIT(MARK_ANSWER) | BIT(FLOW_DONE)},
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

/* A feed that is gone here is about to go in the child that asks, and holds nothing up. */
static void answer_feed(struct visit *visit)
{
    const Pb__Command *command = visit->request->command;
    const struct replica *replica = visit_replica(visit);
    const Pb__Feed *feed = replica ? state_feed(replica->state, command->feed) : NULL;
    bool passed = replica && replica->state->progress->applied_index >= command->index &&
                  (!feed || feed->index >= command->index);
    visit_end(visit,
              passed ? PB__PARTITION_ANSWER__STATUS__DONE : PB__PARTITION_ANSWER__STATUS__LATER);
}

void command_start(struct visit *visit)
{
    const Pb__Command *command = visit->request->command;
    if (command->kind == PB__COMMAND__KIND__DROP || command->kind == PB__COMMAND__KIND__CHECK ||
        command->kind == PB__COMMAND__KIND__SET_SCHEMA)
        mark_start(visit);
    else if (command->kind == PB__COMMAND__KIND__AWAIT_FEED)
        answer_feed(visit);
    else if (command->kind == PB__COMMAND__KIND__CHECKSUM)
        checksum_answer(visit);
    else if (command->kind == PB__COMMAND__KIND__SPLIT && command->split)
        split_start(visit);
    else if (command->kind == PB__COMMAND__KIND__RECONFIGURE && command->goal)
        reconfigure_start(visit);
    else
        middle_start(visit);
}

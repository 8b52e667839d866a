/* Requests to a partition: their arrival, the checks that they share, and their answer. */
#include "partition/internal.h"

enum {
    MAX_RECORDS = 10000
};

static bool is_sound(const Pb__Shipment *shipment)
{
    return shipment->n_rows &&
           (shipment->site || (shipment->source && shipment->n_indexes == shipment->n_rows));
}

static bool is_well_formed(const struct visit *visit)
{
    const Pb__PartitionRequest *request = visit->request;
    const Pb__Command *command = request->command;
    if (command &&
        ((command->goal && !membership_is_valid(command->goal)) ||
         (command->split && (!command->split->child || command->split->child == visit->partition))))
        return false;
    /* The catalog has no schema and no items: it is only moved and checked. */
    const struct replica *replica = replicas_find(visit->replicas, visit->partition);
    if (!replica || replica->state->schema)
        return true;
    return command && !request->get && !request->range && !request->write && !request->shipment &&
           !request->fill && !request->n_settled_keys && !request->changes && !request->transact &&
           !request->cut && !request->copy &&
           (command->kind == PB__COMMAND__KIND__CHECK ||
            command->kind == PB__COMMAND__KIND__CHECKSUM ||
            (command->kind == PB__COMMAND__KIND__RECONFIGURE && command->goal));
}

static void dispatch(struct visit *visit)
{
    const Pb__PartitionRequest *request = visit->request;
    bool has_id = request->id.len == WRITE_ID_SIZE;
    bool is_own = visit->sender.node == rpc_self(visit->replicas->rpc);
    if (request->get || request->range) {
        read_start(visit);
    } else if (request->write && has_id) {
        write_item_start(visit);
    } else if (request->transact && has_id) {
        transact_start(visit);
    } else if (request->shipment && is_sound(request->shipment)) {
        write_shipment_start(visit);
    } else if (request->fill && is_own) {
        write_fill_start(visit);
    } else if (request->n_settled_keys && is_own) {
        write_settled_start(visit);
    } else if (request->changes && request->changes->position &&
               request->changes->limit <= MAX_RECORDS) {
        read_changes_start(visit);
    } else if (request->cut || request->copy) {
        harvest_start(visit);
    } else if (request->resolves && has_id) {
        fate_start(visit);
    } else if (request->command) {
        command_start(visit);
    } else {
        if (request->child && is_own)
            replicas_adopt(visit->replicas, request->child);
        arena_free(&visit->arena);
    }
}

void visit_receive(void *replicas, const struct rpc_message *message)
{
    struct arena arena = {0};
    struct visit *visit = arena_take(&arena, sizeof *visit);
    const Pb__PartitionRequest *request =
        message_unpack(&arena, &pb__partition_request__descriptor, message->payload);
    *visit = (struct visit){arena,           replicas, message->group,
                            message->sender, request,  PB__PARTITION_ANSWER__INIT};
    if (request && is_well_formed(visit))
        dispatch(visit);
    else
        arena_free(&visit->arena);
}

struct replica *visit_replica(const struct visit *visit)
{
    struct replica *replica = replicas_find(visit->replicas, visit->partition);
    return replica && !replica->installing ? replica : NULL;
}

struct replica *visit_holder(struct visit *visit, struct bytes key, bool below)
{
    struct replica *replica = visit_replica(visit);
    Pb__PartitionAnswer *answer = &visit->answer;
    if (!replica) {
        answer->status = PB__PARTITION_ANSWER__STATUS__ELSEWHERE;
        return NULL;
    }
    if (replica->state->dropped) {
        answer->status = PB__PARTITION_ANSWER__STATUS__DROPPED;
        return NULL;
    }
    struct range range = state_range(replica->state);
    bool starts_before = bytes_compare(range.start, key) < (below ? 0 : 1);
    if (starts_before && bytes_compare(key, range.end) < (below ? 1 : 0))
        return replica;
    answer->status = PB__PARTITION_ANSWER__STATUS__SPLIT_OFF;
    answer->key = replica->state->end;
    answer->child = starts_before ? replica->state->last_child : 0;
    return NULL;
}

static void sign_answer(struct visit *visit)
{
    const struct replica *replica = visit_replica(visit);
    if (replica) {
        /* A follower that sleeps could go on naming a leader whose replica is gone. */
        if (visit->answer.status == PB__PARTITION_ANSWER__STATUS__ELSEWHERE)
            group_wake(replica->group);
        visit->answer.leader = group_leader(replica->group);
        visit->answer.term = group_term(replica->group);
        visit->answer.index = MAX(visit->answer.index, replica->state->progress->applied_index);
    }
}

void visit_send(struct visit *visit)
{
    sign_answer(visit);
    rpc_answer(visit->replicas->rpc, visit->sender, &visit->answer);
}

void visit_give_answer(struct visit *visit)
{
    sign_answer(visit);
    rpc_give_answer(visit->replicas->rpc, visit->sender, &visit->answer, &visit->arena);
}

void visit_answer(struct visit *visit)
{
    visit_send(visit);
    arena_free(&visit->arena);
}

void visit_end(struct visit *visit, Pb__PartitionAnswer__Status status)
{
    visit->answer.status = status;
    visit_answer(visit);
}

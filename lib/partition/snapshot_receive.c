/* Takes in a snapshot: stages its rows on disk, and then swaps them in, with the state, in one
 * durable step. A replica that is already here goes on working until that moment. */
#include "partition/internal.h"

#include "base/memory.h"
#include "item/key.h"
#include "item/schema.h"

enum {
    MAX_INTAKES = 8, /* a worker */
    SILENCE_MS = 5000,
};

struct intake {
    struct flow flow;
    struct replicas *replicas;
    uint64_t transfer;
    Pb__ReplicaState *state;
    struct arena arena;
    struct range range; /* what is replaced: all that the replica here holds, or else the state's */
    bool reserved;      /* there is no replica here */
    struct kv_import *import; /* NULL after its commit */
    bool lacks_space;
    struct buffer last_key;
    struct flow_job job;

    /* The request that is being served. */
    bool serving;
    struct rpc_sender sender;
    struct arena piece;
    const Pb__SnapshotRequest *request;
};

enum {
    INTAKE_BEGIN,
    INTAKE_WAIT,
    INTAKE_STAGE,
    INTAKE_INSTALL,
    INTAKE_START,
    INTAKE_ABANDON
};

static void answer(struct rpc *rpc, struct rpc_sender sender, bool accepted)
{
    Pb__SnapshotAnswer message = PB__SNAPSHOT_ANSWER__INIT;
    message.accepted = accepted;
    rpc_answer(rpc, sender, &message);
}

static void finish_request(struct intake *intake, bool accepted)
{
    if (intake->serving)
        answer(intake->replicas->rpc, intake->sender, accepted);
    intake->serving = false;
    intake->request = NULL;
    arena_free(&intake->piece);
}

static struct intake *intake_of(struct job *job)
{
    return CONTAINER_OF(job, struct intake, job.job);
}

static void begin_work(struct job *job)
{
    struct intake *intake = intake_of(job);
    Pb__ReplicaState replaced = *intake->state;
    replaced.end = to_field(intake->range.end);
    struct spans spans = state_spans(&intake->arena, &replaced);
    intake->import = kv_import_begin(intake->replicas->storage->kv, &spans);
}

static int intake_begin(struct flow *flow)
{
    flow_offload(flow, LANE_BULK, &CONTAINER_OF(flow, struct intake, flow)->job, begin_work);
    return INTAKE_WAIT;
}

static int intake_wait(struct flow *flow)
{
    struct intake *intake = CONTAINER_OF(flow, struct intake, flow);
    if (intake->lacks_space)
        return INTAKE_ABANDON;
    finish_request(intake, true);
    if (!flow->cancelled)
        flow_sleep(flow, SILENCE_MS);
    return INTAKE_STAGE;
}

static void stage_work(struct job *job)
{
    struct intake *intake = intake_of(job);
    for (size_t i = 0; i < intake->request->n_rows; i++) {
        const Pb__Row *row = intake->request->rows[i];
        intake->lacks_space =
            !kv_import_add(intake->import, from_field(row->key), from_field(row->value));
    }
}

static int intake_stage(struct flow *flow)
{
    struct intake *intake = CONTAINER_OF(flow, struct intake, flow);
    if (!intake->request || flow->cancelled)
        return INTAKE_ABANDON;
    flow_offload(flow, LANE_BULK, &intake->job, stage_work);
    return intake->request->last ? INTAKE_INSTALL : INTAKE_WAIT;
}

static bool improves_on(const Pb__ReplicaState *offered, const struct replica *replica)
{
    const Pb__ReplicaState *own = replica->state;
    return own->replica == offered->replica &&
           group_commit_index(replica->group) < offered->progress->applied_index;
}

static void install_work(struct job *job)
{
    struct intake *intake = intake_of(job);
    intake->lacks_space =
        !kv_import_commit(intake->import, state_key(&intake->arena, intake->state->partition),
                          message_pack(&intake->arena, intake->state));
    intake->import = NULL;
}

static int intake_install(struct flow *flow)
{
    struct intake *intake = CONTAINER_OF(flow, struct intake, flow);
    struct replica *replica = replicas_find(intake->replicas, intake->state->partition);
    if (!intake->reserved) {
        /* Meanwhile it may have been removed, or have caught up, or have split. */
        if (!replica || !improves_on(intake->state, replica) ||
            !range_covers(state_range(replica->state), intake->range))
            return INTAKE_ABANDON;
        replica->installing = true;
        replica_stop(replica);
    }
    flow_offload(flow, LANE_BULK, &intake->job, install_work);
    return INTAKE_START;
}

static int intake_start(struct flow *flow)
{
    struct intake *intake = CONTAINER_OF(flow, struct intake, flow);
    struct replicas *replicas = intake->replicas;
    struct replica *replica = replicas_find(replicas, intake->state->partition);
    if (intake->lacks_space && replica) {
        replica->installing = false;
        replica_start(replica);
    }
    if (intake->lacks_space)
        return INTAKE_ABANDON;
    struct range split_off = {from_field(intake->state->end), intake->range.end};
    if (!range_is_empty(split_off)) {
        storage_divide(replicas->storage, split_off.start);
        storage_release(replicas->storage, split_off);
    }
    if (replica) {
        contents_clear(&replica->contents);
        message_free(replica->state);
        replica->state = intake->state;
        replica->installing = false;
    } else {
        replica = replica_open(replicas, intake->state);
    }
    map_remove(&replicas->intakes, intake->state->partition);
    intake->state = NULL;
    replica_start(replica);
    replicas->handlers->added(replicas->owner, replica);
    finish_request(intake, true);
    return FLOW_DONE;
}

static void abandon_work(struct job *job)
{
    kv_import_abandon(intake_of(job)->import);
}

static int intake_abandon(struct flow *flow)
{
    struct intake *intake = CONTAINER_OF(flow, struct intake, flow);
    finish_request(intake, false);
    map_remove(&intake->replicas->intakes, intake->state->partition);
    if (intake->reserved)
        storage_release(intake->replicas->storage, intake->range);
    if (intake->import)
        flow_offload(flow, LANE_BULK, &intake->job, abandon_work);
    return FLOW_DONE;
}

static const struct flow_step intake_steps[] = {
    [INTAKE_BEGIN] = {"begin", intake_begin, BIT(INTAKE_WAIT)},
    [INTAKE_WAIT] = {"wait", intake_wait, BIT(INTAKE_STAGE) | BIT(INTAKE_ABANDON)},
    [INTAKE_STAGE] = {"stage", intake_stage,
                      BIT(INTAKE_WAIT) | BIT(INTAKE_INSTALL) | BIT(INTAKE_ABANDON)},
    [INTAKE_INSTALL] = {"install", intake_install, BIT(INTAKE_START) | BIT(INTAKE_ABANDON)},
    [INTAKE_START] = {"start", intake_start, BIT(INTAKE_ABANDON) | BIT(FLOW_DONE)},
    [INTAKE_ABANDON] = {"abandon", intake_abandon, BIT(FLOW_DONE)},
};

static void intake_done(struct flow *flow)
{
    struct intake *intake = CONTAINER_OF(flow, struct intake, flow);
    message_free(intake->state);
    buffer_free(&intake->last_key);
    arena_free(&intake->arena);
    memory_free(intake);
}

/* `replica` is the one that is here, or NULL. Only the catalog has no schema. */
static bool is_well_formed(const Pb__ReplicaState *state, const struct replica *replica)
{
    struct range range = state_range(state);
    if (!state->progress || !state->progress->applied_term || state->removed ||
        state->membership_index > state->progress->applied_index ||
        !membership_is_valid(state->membership) || range_is_empty(range) ||
        !key_table_id(range.start) || (state->schema && !schema_is_valid(state->schema)))
        return false;
    return !replica || (!replica->state->schema == !state->schema &&
                        bytes_equal(from_field(replica->state->start), range.start) &&
                        range_covers(state_range(replica->state), range));
}

static bool accept_offer(struct replicas *replicas, const Pb__SnapshotRequest *offer,
                         struct rpc_sender sender)
{
    const Pb__ReplicaState *state = offer->state;
    if (!is_well_formed(state, replicas_find(replicas, state->partition)) ||
        replicas->intakes.count >= MAX_INTAKES ||
        rpc_is_short_of_space(replicas->rpc, rpc_self(replicas->rpc)))
        return false;
    /* A replica that is here needs no word from the catalog, which may itself be waiting for this.
     */
    const struct replica *replica = replicas_find(replicas, state->partition);
    if (replica
            ? !improves_on(state, replica)
            : !replicas->handlers->is_assigned(replicas->owner, state->partition, state->replica) ||
                  !storage_reserve(replicas->storage, state_range(state)))
        return false;
    struct range range = state_range(replica ? replica->state : state);
    struct intake *intake = NEW(struct intake);
    intake->replicas = replicas;
    intake->transfer = offer->transfer;
    intake->state = message_copy_owned(state);
    intake->range.start = arena_copy(&intake->arena, range.start);
    intake->range.end = arena_copy(&intake->arena, range.end);
    intake->reserved = !replica;
    intake->serving = true;
    intake->sender = sender;
    map_put(&replicas->intakes, state->partition, intake);
    flow_start(&intake->flow, replicas->loop, intake_steps, intake_done);
    return true;
}

/* Whether the keys go on rising, within the replica's ranges. */
static bool rows_continue(struct intake *intake, const Pb__SnapshotRequest *request)
{
    struct spans spans = state_spans(&intake->piece, intake->state);
    struct bytes last = buffer_bytes(&intake->last_key);
    for (size_t i = 0; i < request->n_rows; i++) {
        struct bytes key = from_field(request->rows[i]->key);
        if (bytes_compare(last, key) >= 0 || !spans_hold(&spans, key))
            return false;
        last = key;
    }
    if (request->n_rows)
        buffer_set(&intake->last_key, last);
    return true;
}

void snapshot_receive(void *owner, const struct rpc_message *message)
{
    struct replicas *replicas = owner;
    SCOPED_ARENA(arena);
    const Pb__SnapshotRequest *request =
        message_unpack(&arena, &pb__snapshot_request__descriptor, message->payload);
    if (!request)
        return;
    struct intake *intake = map_get(&replicas->intakes, message->group);
    if (intake && intake->transfer == request->transfer && !intake->serving) {
        intake->serving = true;
        intake->sender = message->sender;
        intake->request = request;
        intake->piece = arena;
        arena = (struct arena){0};
        if (rows_continue(intake, request))
            flow_wake(&intake->flow);
        else
            flow_cancel(&intake->flow);
        return;
    }
    /* A sender that offers again has given up its last transfer, and one that is down cannot go on.
     */
    if (intake && request->state &&
        (intake->sender.node == message->sender.node ||
         !rpc_is_up(replicas->rpc, intake->sender.node)))
        flow_cancel(&intake->flow);
    if (intake || !request->state || request->state->partition != message->group ||
        !accept_offer(replicas, request, message->sender))
        answer(replicas->rpc, message->sender, false);
}

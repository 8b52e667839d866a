/* Reads one shard of the stream, on any replica. The read is a consistent one, so that what is said
 * of the shard's end, or of its latest position, is never taken back. */
#include "partition/internal.h"

#include "partition/feeds.h"
#include "partition/row_run.h"

struct reading {
    struct flow flow;
    struct visit *visit;
    struct confirmation confirmation;
    struct row_run run;
    bool closed;
    uint64_t end_index; /* the first that was not applied */
    Pb__Position next;
    Pb__ChangesResult result;
};

enum {
    CHANGES_CONFIRM,
    CHANGES_READ,
    CHANGES_ANSWER
};

static int changes_confirm(struct flow *flow)
{
    struct reading *reading = CONTAINER_OF(flow, struct reading, flow);
    const struct replica *replica = visit_replica(reading->visit);
    if (replica)
        group_confirm(replica->group, &reading->confirmation, flow);
    return CHANGES_READ;
}

static int changes_read(struct flow *flow)
{
    struct reading *reading = CONTAINER_OF(flow, struct reading, flow);
    struct visit *visit = reading->visit;
    struct replica *replica = visit_replica(visit);
    if (!replica || !reading->confirmation.confirmed || replica->state->dropped) {
        visit->answer.status = replica && replica->state->dropped
                                   ? PB__PARTITION_ANSWER__STATUS__DROPPED
                                   : PB__PARTITION_ANSWER__STATUS__ELSEWHERE;
        return FLOW_DONE;
    }
    if (read_is_overloaded(visit) || visit->replicas->pages_off_loop >= MAX_PAGES_OFF_LOOP) {
        visit->answer.status = PB__PARTITION_ANSWER__STATUS__OVERLOADED;
        return FLOW_DONE;
    }
    const Pb__ReplicaState *state = replica->state;
    const Pb__ReadChanges *request = visit->request->changes;
    const Pb__Feed *retention = state_feed(state, STREAM_LANE);
    Pb__Position *next = &reading->next;
    *next = *request->position;
    uint64_t first_kept = retention && retention->shard_ms == next->shard_ms  ? retention->index + 1
                          : retention && retention->shard_ms > next->shard_ms ? UINT64_MAX
                                                                              : 0;
    visit->answer.changes = &reading->result;
    reading->result.trimmed =
        request->start == PB__READ_CHANGES__START__AT && next->index && next->index < first_kept;
    if (reading->result.trimmed)
        return FLOW_DONE;
    reading->closed = state->shard_ms > next->shard_ms;
    reading->end_index = state->progress->applied_index + 1;
    if (request->start == PB__READ_CHANGES__START__LATEST) {
        *next = (Pb__Position){next->base, next->shard_ms, reading->end_index, 0};
        reading->result.next = next;
        return FLOW_DONE;
    }
    if (request->start == PB__READ_CHANGES__START__OLDEST || !next->index)
        *next = (Pb__Position){next->base, next->shard_ms, first_kept, 0};
    reading->run = (struct row_run){
        &visit->arena,
        {lane_key(&visit->arena, state->partition, STREAM_LANE,
                  (struct lane_place){next->shard_ms, next->index}),
         lane_key(&visit->arena, state->partition, STREAM_LANE,
                  (struct lane_place){next->shard_ms + 1, 0})},
        .row_limit = (size_t)request->limit + 1,
        .byte_limit = MIB,
    };
    row_run_read(&reading->run, &replica->contents, flow);
    if (reading->run.left_loop)
        visit->replicas->pages_off_loop++;
    else
        replicas_turn(visit->replicas)->read_work += reading->run.bytes;
    return CHANGES_ANSWER;
}

/* Returns false once the page is full. */
static bool add_records(struct reading *reading, const struct row *row, size_t *bytes)
{
    struct arena *arena = &reading->visit->arena;
    Pb__ChangesResult *result = &reading->result;
    Pb__Position *next = &reading->next;
    const Pb__Changes *changes = message_unpack(arena, &pb__changes__descriptor, row->value);
    uint64_t index = lane_place_of(row->key).index;
    if (index != next->index)
        *next = (Pb__Position){next->base, next->shard_ms, index, 0};
    for (; next->offset < changes->n_changes; next->offset++) {
        Pb__Change *change = changes->changes[next->offset];
        *bytes += change->keys.len + change->old_image.len + change->new_image.len;
        if (result->n_records == reading->visit->request->changes->limit ||
            (result->n_records && *bytes > MIB))
            return false;
        Pb__Record *record = result->records[result->n_records++] =
            message_new(arena, &pb__record__descriptor);
        *(record->position = ARENA_NEW(arena, Pb__Position)) = *next;
        record->change = change;
    }
    *next = (Pb__Position){next->base, next->shard_ms, index + 1, 0};
    return true;
}

static int changes_answer(struct flow *flow)
{
    struct reading *reading = CONTAINER_OF(flow, struct reading, flow);
    const struct row_run *run = &reading->run;
    reading->visit->replicas->pages_off_loop -= run->left_loop;
    reading->result.records = arena_take(
        &reading->visit->arena, reading->visit->request->changes->limit * sizeof(Pb__Record *));
    bool at_end = true;
    size_t bytes = 0;
    for (size_t i = 0; at_end && i < run->count; i++)
        at_end = add_records(reading, &run->rows[i], &bytes);
    at_end &= run->exhausted;
    if (at_end && !reading->closed && reading->next.index < reading->end_index)
        reading->next =
            (Pb__Position){reading->next.base, reading->next.shard_ms, reading->end_index, 0};
    reading->result.next = at_end && reading->closed ? NULL : &reading->next;
    return FLOW_DONE;
}

static const struct flow_step changes_steps[] = {
    [CHANGES_CONFIRM] = {"confirm", changes_confirm, BIT(CHANGES_READ)},
    [CHANGES_READ] = {"read", changes_read, BIT(CHANGES_ANSWER) | BIT(FLOW_DONE)},
    [CHANGES_ANSWER] = {"answer", changes_answer, BIT(FLOW_DONE)},
};

static void changes_done(struct flow *flow)
{
    visit_answer(CONTAINER_OF(flow, struct reading, flow)->visit);
}

void read_changes_start(struct visit *visit)
{
    struct reading *reading = ARENA_NEW(&visit->arena, struct reading);
    reading->visit = visit;
    pb__changes_result__init(&reading->result);
    flow_start(&reading->flow, visit->replicas->loop, changes_steps, changes_done);
}

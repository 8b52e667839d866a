/* The two requests by which a partition is archived: a cut of its changes, at the leader, and a
 * copy of its items, on any replica. Each reads one view of the store, taken together with the
 * state. */
#include "partition/internal.h"

#include "partition/archives.h"
#include "partition/feeds.h"
#include "partition/walk.h"

#define HARVEST_BYTES MIB

struct harvest {
    struct flow flow;
    struct visit *visit;
    struct proposal proposal;
    struct confirmation confirmation;
    struct walk walk;
    struct buffer rows;
    Pb__Harvest result;
};

enum {
    HARVEST_BEGIN,
    HARVEST_READ,
    HARVEST_ANSWER
};

static struct harvest *harvest_of(struct flow *flow)
{
    return CONTAINER_OF(flow, struct harvest, flow);
}

static int refuse(struct harvest *harvest, Pb__PartitionAnswer__Status status)
{
    harvest->visit->answer.status = status;
    return FLOW_DONE;
}

static int walk_spans(struct harvest *harvest, struct spans spans,
                      bool (*visit)(struct walk *, struct bytes, struct bytes))
{
    struct contents *contents = &visit_replica(harvest->visit)->contents;
    walk_begin_in(&harvest->walk, contents_view_take(contents, range_has_items(spans.ranges[0])),
                  spans, visit);
    walk_step(&harvest->walk, HARVEST_BYTES, &harvest->flow);
    return HARVEST_ANSWER;
}

static int cut_propose(struct flow *flow)
{
    struct harvest *harvest = harvest_of(flow);
    struct replica *replica = visit_replica(harvest->visit);
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.cut = harvest->visit->request->cut;
    entry.clock = entry.cut->time_ms * STAMPS_A_MS;
    if (replica && replica->state->dropped)
        return refuse(harvest, PB__PARTITION_ANSWER__STATUS__DROPPED);
    if (replica)
        replica_propose(replica, &entry, &harvest->proposal, flow);
    return HARVEST_READ;
}

/* A marked change is yet to come, with a stamp above its mark's. */
static bool take_change(struct walk *walk, struct bytes key, struct bytes value)
{
    struct harvest *harvest = CONTAINER_OF(walk, struct harvest, walk);
    if (key.data[0] == SPACE_LANES) {
        buffer_add(&harvest->rows, value);
        harvest->result.last_index = lane_place_of(key).index;
        return true;
    }
    SCOPED_ARENA(arena);
    const Pb__Mark *mark = message_unpack(&arena, &pb__mark__descriptor, value);
    if (mark->changes)
        harvest->result.through_ms = MIN(harvest->result.through_ms, mark->stamp / STAMPS_A_MS);
    walk->bytes = 0; /* marks are not sent, and all of them must be seen */
    return true;
}

static int cut_read(struct flow *flow)
{
    struct harvest *harvest = harvest_of(flow);
    struct arena *arena = &harvest->visit->arena;
    const Pb__Cut *cut = harvest->visit->request->cut;
    const struct replica *replica = visit_replica(harvest->visit);
    if (!replica || !harvest->proposal.applied)
        return refuse(harvest, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
    const Pb__ReplicaState *state = replica->state;
    const Pb__Feed *feed = state_feed(state, cut->feed);
    if (!feed || feed->kind != PB__FEED__KIND__ARCHIVE)
        return refuse(harvest, PB__PARTITION_ANSWER__STATUS__LATER);
    Pb__Harvest *result = &harvest->result;
    result->clock = state->progress->clock;
    result->end = to_field(arena_copy(arena, from_field(state->end)));
    result->last_index = MAX(cut->after_index, feed->released_index);
    result->through_ms = cut->time_ms;
    result->lost_stamp = feed->lost_stamp;
    result->released_ms = feed->released_ms;
    struct lane_place first = {0, MAX(result->last_index, feed->index) + 1};
    struct spans spans = {
        {space_range(arena, SPACE_MARKS, state_range(state)),
         {lane_key(arena, state->partition, feed->id, first),
          lane_key(arena, state->partition, feed->id + 1, (struct lane_place){0})}},
        2};
    return walk_spans(harvest, spans, take_change);
}

static int harvest_answer(struct flow *flow)
{
    struct harvest *harvest = harvest_of(flow);
    harvest->result.rows = to_field(buffer_bytes(&harvest->rows));
    harvest->result.more = !harvest->walk.ended;
    if (harvest->result.more && !harvest->visit->request->cut)
        harvest->result.end = to_field(buffer_bytes(&harvest->walk.next));
    harvest->visit->answer.harvest = &harvest->result;
    return FLOW_DONE;
}

static const struct flow_step cut_steps[] = {
    [HARVEST_BEGIN] = {"propose", cut_propose, BIT(HARVEST_READ) | BIT(FLOW_DONE)},
    [HARVEST_READ] = {"read", cut_read, BIT(HARVEST_ANSWER) | BIT(FLOW_DONE)},
    [HARVEST_ANSWER] = {"answer", harvest_answer, BIT(FLOW_DONE)},
};

static struct replica *copy_holder(struct visit *visit)
{
    return visit_holder(visit, from_field(visit->request->copy->start), false);
}

static int copy_confirm(struct flow *flow)
{
    struct harvest *harvest = harvest_of(flow);
    const struct replica *replica = copy_holder(harvest->visit);
    if (!replica)
        return FLOW_DONE;
    group_confirm(replica->group, &harvest->confirmation, flow);
    return HARVEST_READ;
}

static bool take_item(struct walk *walk, struct bytes key, struct bytes item)
{
    archived_add(&CONTAINER_OF(walk, struct harvest, walk)->rows,
                 (struct archived){0, bytes_skip(key, KEY_TABLE_SIZE), item});
    return true;
}

static int copy_read(struct flow *flow)
{
    struct harvest *harvest = harvest_of(flow);
    const Pb__Copy *copy = harvest->visit->request->copy;
    const struct replica *replica = copy_holder(harvest->visit);
    if (!replica)
        return FLOW_DONE;
    if (!harvest->confirmation.confirmed)
        return refuse(harvest, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
    struct range range =
        range_intersect(state_range(replica->state),
                        (struct range){from_field(copy->start), from_field(copy->end)});
    harvest->result.clock = replica->state->progress->clock;
    harvest->result.end = to_field(arena_copy(&harvest->visit->arena, range.end));
    return walk_spans(harvest, spans_of(range), take_item);
}

static const struct flow_step copy_steps[] = {
    [HARVEST_BEGIN] = {"confirm", copy_confirm, BIT(HARVEST_READ) | BIT(FLOW_DONE)},
    [HARVEST_READ] = {"read", copy_read, BIT(HARVEST_ANSWER) | BIT(FLOW_DONE)},
    [HARVEST_ANSWER] = {"answer", harvest_answer, BIT(FLOW_DONE)},
};

static void harvest_done(struct flow *flow)
{
    struct harvest *harvest = harvest_of(flow);
    struct buffer rows = harvest->rows;
    struct walk walk = harvest->walk;
    visit_answer(harvest->visit); /* which frees the harvest */
    buffer_free(&rows);
    walk_end(&walk);
}

void harvest_start(struct visit *visit)
{
    const Pb__Cut *cut = visit->request->cut;
    const Pb__Copy *copy = visit->request->copy;
    if (cut ? !feed_is_archive(cut->feed)
            : range_is_empty((struct range){from_field(copy->start), from_field(copy->end)})) {
        visit_end(visit, PB__PARTITION_ANSWER__STATUS__UNREADABLE);
        return;
    }
    struct harvest *harvest = ARENA_NEW(&visit->arena, struct harvest);
    harvest->visit = visit;
    pb__harvest__init(&harvest->result);
    flow_start(&harvest->flow, visit->replicas->loop, cut ? cut_steps : copy_steps, harvest_done);
}

#include "stream/pump.h"

#include "base/memory.h"

#include <stdio.h>

enum {
    RETRY_MS = 10,
    LONGEST_RETRY_MS = 1000,
    RUN_ROWS = 1024,
    RUNS_A_STEP = 4, /* of a backfill, while writers keep the lane from emptying */
    /* A commit costs an entry, so it waits until this much has been delivered, or for this long. */
    COMMIT_ROWS = 512,
    COMMIT_MS = 250,
};

#define RUN_BYTES MIB
#define COMMIT_BYTES (4 * MIB)

static const struct sink *const sinks[] = {
    [PB__FEED__KIND__RETENTION] = &retention_sink, [PB__FEED__KIND__INDEX] = &index_sink,
    [PB__FEED__KIND__TRIGGER] = &trigger_sink,     [PB__FEED__KIND__RETIRED] = &retired_sink,
    [PB__FEED__KIND__LINK] = &link_sink,           [PB__FEED__KIND__ARCHIVE] = &archive_sink,
};

enum {
    PUMP_READ,
    PUMP_CHECK_PARENT,
    PUMP_DELIVER,
    PUMP_CONCLUDE,
    PUMP_COMMIT,
    PUMP_REST
};

const Pb__Feed *pump_feed(const struct pump *pump)
{
    const struct replica *replica = post_replica(pump->post);
    const Pb__Feed *feed = replica ? state_feed(replica_state(replica), pump->feed) : NULL;
    return feed && (size_t)feed->kind < COUNT_OF(sinks) ? feed : NULL;
}

void pump_stir(struct pump *pump)
{
    /* A sink that has asked for a pause is left in peace, unless its feed has gone or changed. */
    const Pb__Feed *feed = pump->idle ? NULL : pump_feed(pump);
    if (!feed || sinks[feed->kind] != pump->sink)
        flow_wake(&pump->flow);
}

void pump_hold_up(struct pump *pump, uint64_t pause_ms, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(pump->note.error, sizeof pump->note.error, format, arguments);
    va_end(arguments);
    pump->pause_ms = pause_ms;
}

static void ask_parent(struct pump *pump, const Pb__Feed *feed)
{
    Pb__PartitionRequest *request = message_new(&pump->arena, &pb__partition_request__descriptor);
    request->command = message_new(&pump->arena, &pb__command__descriptor);
    request->command->kind = PB__COMMAND__KIND__AWAIT_FEED;
    request->command->feed = feed->id;
    request->command->index = feed->index;
    router_ask(&pump->caller, feed->awaits, request, &pump->reply);
}

void pump_read_lane(struct pump *pump, struct lane_place after, struct row_run *run)
{
    uint64_t partition = pump->post->partition;
    uint64_t lane = pump->sink->reads_stream ? STREAM_LANE : pump->feed;
    after.index++;
    run->range = (struct range){lane_key(run->arena, partition, lane, after),
                                lane_key(run->arena, partition, lane + 1, (struct lane_place){0})};
    row_run_read(run, replica_contents(post_replica(pump->post)), &pump->flow);
}

static int pump_read(struct flow *flow)
{
    struct pump *pump = CONTAINER_OF(flow, struct pump, flow);
    const Pb__Feed *feed = pump_feed(pump);
    if (!feed)
        return FLOW_DONE;
    arena_free(&pump->arena);
    pump->idle = false;
    pump->sink = sinks[feed->kind];
    pump->caller.deadline_ms = flow->loop->now_ms + ROUTER_PATIENCE_MS;
    if (feed->awaits && !pump->may_start) {
        ask_parent(pump, feed);
        return PUMP_CHECK_PARENT;
    }
    pump->read_through = replica_state(post_replica(pump->post))->progress->applied_index;
    pump->run = (struct row_run){.arena = &pump->arena,
                                 .row_limit = pump->row_limit ? pump->row_limit : RUN_ROWS,
                                 .byte_limit = RUN_BYTES};
    pump_read_lane(pump, pump->done, &pump->run);
    return PUMP_DELIVER;
}

static int pump_check_parent(struct flow *flow)
{
    struct pump *pump = CONTAINER_OF(flow, struct pump, flow);
    pump->may_start = !pump->reply.failure;
    if (!pump->may_start && !flow->cancelled) {
        pump->parent_asks++;
        pump_hold_up(pump, 0, "it waits for the partition that this one was split from");
        flow_sleep(flow, MIN(pump->parent_asks * RETRY_MS, LONGEST_RETRY_MS));
    }
    return PUMP_READ;
}

static int pump_deliver(struct flow *flow)
{
    struct pump *pump = CONTAINER_OF(flow, struct pump, flow);
    if (!pump_feed(pump))
        return FLOW_DONE;
    pump->delivered = pump->pause_ms = 0;
    pump->delivery = NULL;
    if (pump->run.count)
        pump->sink->deliver(pump);
    return PUMP_CONCLUDE;
}

void pump_count_delivered(struct pump *pump, const struct row_run *run, size_t count,
                          uint64_t read_through)
{
    if (count && !pump->done_since_ms)
        pump->done_since_ms = pump->flow.loop->now_ms;
    for (size_t i = 0; i < count; i++) {
        pump->done = lane_place_of(run->rows[i].key);
        if (pump->sink->deletes) {
            buffer_add(&pump->done_keys, run->rows[i].key);
            pump->done_bytes += run->rows[i].value.size;
        }
    }
    /* The stream's own feed says what has been trimmed, and no more. */
    if (pump->feed == STREAM_LANE)
        return;
    /* A row that is refused must not hold up a child that was split off before it. */
    if (count < run->count)
        pump->done.index = lane_place_of(run->rows[count].key).index - 1;
    else if (run->exhausted)
        pump->done.index = MAX(pump->done.index, read_through);
}

static int pump_conclude(struct flow *flow)
{
    struct pump *pump = CONTAINER_OF(flow, struct pump, flow);
    const struct row_run *run = &pump->run;
    if (run->count && pump->sink->conclude)
        pump->sink->conclude(pump);
    pump_count_delivered(pump, run, pump->delivered, pump->read_through);
    if (pump->delivered == run->count)
        pump->note.error[0] = '\0';
    pump->caught_up = pump->delivered == run->count && run->exhausted;
    if (pump->caught_up)
        pump->note.oldest_ms = 0;
    return PUMP_COMMIT;
}

/* Whether a child, the end of a backfill, or a seal waits for what we have done to be committed. */
static bool is_awaited(const struct pump *pump)
{
    const Pb__ReplicaState *state = replica_state(post_replica(pump->post));
    const Pb__Feed *feed = pump_feed(pump);
    uint64_t awaited[] = {state->last_split_index, feed->filling ? 0 : feed->filled_index,
                          feed->kind == PB__FEED__KIND__LINK ? state->seal_index : 0};
    for (size_t i = 0; i < COUNT_OF(awaited); i++)
        if (feed->index < awaited[i] && awaited[i] <= pump->done.index)
            return true;
    return feed->awaits != 0;
}

bool pump_commit_is_due(const struct pump *pump)
{
    return pump->done_keys.size / LANE_KEY_SIZE >= COMMIT_ROWS ||
           pump->done_bytes >= COMMIT_BYTES ||
           (pump->done_since_ms && pump->flow.loop->now_ms >= pump->done_since_ms + COMMIT_MS) ||
           (pump->feed != STREAM_LANE && is_awaited(pump));
}

void pump_commit(struct pump *pump, Pb__Advance *advance)
{
    SCOPED_ARENA(arena);
    size_t count = pump->done_keys.size / LANE_KEY_SIZE;
    advance->feed = pump->feed;
    advance->shard_ms = pump->done.shard_ms;
    advance->index = pump->done.index;
    advance->time_ms = post_wall_ms(pump->post);
    advance->freed_bytes = pump->sink->reads_stream ? 0 : pump->done_bytes;
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.advance = advance;
    entry.rows = ARENA_ARRAY(&arena, Pb__Row *, count);
    for (; entry.n_rows < count; entry.n_rows++)
        entry.rows[entry.n_rows] = row_create(
            &arena, bytes_of(pump->done_keys.data + entry.n_rows * LANE_KEY_SIZE, LANE_KEY_SIZE),
            NO_BYTES);
    replica_propose(post_replica(pump->post), &entry, &pump->proposal, &pump->flow);
}

bool pump_has_committed(struct pump *pump)
{
    if (!pump->proposal.applied) {
        flow_sleep(&pump->flow, RETRY_MS); /* the lead is being handed over */
        return false;
    }
    buffer_free(&pump->done_keys);
    pump->done_bytes = pump->done_since_ms = 0;
    return true;
}

void pump_rest_for(struct pump *pump, uint64_t rest_ms)
{
    flow_sleep(&pump->flow, pump->done_since_ms ? MIN(rest_ms, COMMIT_MS) : rest_ms);
}

static int pump_propose(struct flow *flow)
{
    struct pump *pump = CONTAINER_OF(flow, struct pump, flow);
    if (!pump_feed(pump))
        return FLOW_DONE;
    Pb__Advance advance = PB__ADVANCE__INIT;
    advance.ends = pump->sink == &retired_sink && pump->caught_up;
    if (pump->sink->complete)
        pump->sink->complete(pump, &advance);
    pump->commits = advance.ends || advance.retires || pump_commit_is_due(pump);
    if (pump->commits)
        pump_commit(pump, &advance);
    return PUMP_REST;
}

static int pump_rest(struct flow *flow)
{
    struct pump *pump = CONTAINER_OF(flow, struct pump, flow);
    const Pb__Feed *feed = pump_feed(pump);
    if (!feed)
        return FLOW_DONE;
    if (pump->commits && !pump_has_committed(pump))
        return PUMP_READ;
    const Pb__ReplicaState *state = replica_state(post_replica(pump->post));
    bool unread =
        pump->caught_up ? state->progress->applied_index > pump->read_through : !pump->pause_ms;
    if (feed->filling &&
        (pump->caught_up || (pump->delivered && ++pump->busy_runs % RUNS_A_STEP == 0))) {
        backfill_step(pump, feed);
    } else if (!unread && sinks[feed->kind] == pump->sink) {
        arena_free(&pump->arena);
        pump->idle = pump->caught_up;
        pump_rest_for(pump, pump->caught_up ? PUMP_IDLE_MS : pump->pause_ms);
    }
    return PUMP_READ;
}

static const struct flow_step pump_steps[] = {
    [PUMP_READ] = {"read", pump_read, BIT(PUMP_CHECK_PARENT) | BIT(PUMP_DELIVER) | BIT(FLOW_DONE)},
    [PUMP_CHECK_PARENT] = {"check parent", pump_check_parent, BIT(PUMP_READ)},
    [PUMP_DELIVER] = {"deliver", pump_deliver, BIT(PUMP_CONCLUDE) | BIT(FLOW_DONE)},
    [PUMP_CONCLUDE] = {"conclude", pump_conclude, BIT(PUMP_COMMIT)},
    [PUMP_COMMIT] = {"commit", pump_propose, BIT(PUMP_REST) | BIT(FLOW_DONE)},
    [PUMP_REST] = {"rest", pump_rest, BIT(PUMP_READ) | BIT(FLOW_DONE)},
};

static void pump_done(struct flow *flow)
{
    struct pump *pump = CONTAINER_OF(flow, struct pump, flow);
    struct post *post = pump->post;
    struct replica *replica =
        post->over ? NULL : replicas_find(post->readers->replicas, post->partition);
    if (replica)
        replica_note_feed(replica, pump->feed, NULL);
    if (pump->sink->forget)
        pump->sink->forget(pump);
    map_remove(&post->pumps, pump->feed);
    if (pump_feed(pump)) /* it was a link, and has been retired */
        pump_start(post, pump_feed(pump));
    arena_free(&pump->arena);
    buffer_free(&pump->done_keys);
    memory_free(pump);
    post_release(post);
}

void pump_start(struct post *post, const Pb__Feed *feed)
{
    if ((size_t)feed->kind >= COUNT_OF(sinks))
        return;
    struct pump *pump = NEW(struct pump);
    pump->post = post_hold(post);
    pump->feed = feed->id;
    pump->sink = sinks[feed->kind];
    pump->done = (struct lane_place){feed->shard_ms, feed->index};
    pump->caller =
        (struct caller){post->readers->router, &pump->flow, &pump->arena, .deadline_ms = 0};
    map_put(&post->pumps, feed->id, pump);
    replica_note_feed(post_replica(post), feed->id, &pump->note);
    flow_start(&pump->flow, post->readers->loop, pump->sink->steps ? pump->sink->steps : pump_steps,
               pump_done);
}

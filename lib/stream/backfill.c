/* One step of a backfill: finds the next items' keys, and has the leader's pipeline put those
 * items, as they are by then, in the lane. An item that comes later reaches the lane by its own
 * write. */
#include "stream/pump.h"

#include "item/key.h"

enum {
    STEP_ITEMS = 1024,
    RETRY_MS = 10,
};

#define STEP_BYTES (512 * KIB)

struct backfill {
    struct flow flow;
    struct pump *pump;
    struct row_run run;
    struct call call;
};

enum {
    BACKFILL_FIND,
    BACKFILL_WRITE,
    BACKFILL_CHECK
};

static int backfill_find(struct flow *flow)
{
    struct backfill *backfill = CONTAINER_OF(flow, struct backfill, flow);
    struct replica *replica = post_replica(backfill->pump->post);
    if (replica)
        row_run_read(&backfill->run, replica_contents(replica), flow);
    return BACKFILL_WRITE;
}

static int backfill_write(struct flow *flow)
{
    struct backfill *backfill = CONTAINER_OF(flow, struct backfill, flow);
    const struct post *post = backfill->pump->post;
    const struct row_run *run = &backfill->run;
    if (!post_replica(post))
        return FLOW_DONE;
    Pb__Fill fill = PB__FILL__INIT;
    fill.feed = backfill->pump->feed;
    fill.keys = ARENA_ARRAY(run->arena, ProtobufCBinaryData, run->count);
    for (; fill.n_keys < run->count; fill.n_keys++)
        fill.keys[fill.n_keys] = to_field(run->rows[fill.n_keys].key);
    if (!run->exhausted)
        fill.next_key = to_field(key_after(run->arena, run->rows[run->count - 1].key));
    Pb__PartitionRequest request = PB__PARTITION_REQUEST__INIT;
    request.fill = &fill;
    request.term = post->term;
    post_call(post, &request, run->arena, &backfill->call, flow);
    return BACKFILL_CHECK;
}

static int backfill_check(struct flow *flow)
{
    if (!post_call_is_done(&CONTAINER_OF(flow, struct backfill, flow)->call))
        flow_sleep(flow, RETRY_MS);
    return FLOW_DONE;
}

static const struct flow_step backfill_steps[] = {
    [BACKFILL_FIND] = {"find", backfill_find, BIT(BACKFILL_WRITE)},
    [BACKFILL_WRITE] = {"write", backfill_write, BIT(BACKFILL_CHECK) | BIT(FLOW_DONE)},
    [BACKFILL_CHECK] = {"check", backfill_check, BIT(FLOW_DONE)},
};

static void backfill_done(struct flow *flow)
{
    flow_release(&CONTAINER_OF(flow, struct backfill, flow)->pump->flow);
}

void backfill_step(struct pump *pump, const Pb__Feed *feed)
{
    struct range own = state_range(replica_state(post_replica(pump->post)));
    struct range rest = range_intersect(own, (struct range){from_field(feed->fill_key), own.end});
    struct backfill *backfill = ARENA_NEW(&pump->arena, struct backfill);
    backfill->pump = pump;
    backfill->run = (struct row_run){
        &pump->arena,
        {arena_copy(&pump->arena, rest.start), arena_copy(&pump->arena, rest.end)},
        .row_limit = STEP_ITEMS,
        .byte_limit = STEP_BYTES,
    };
    flow_hold(&pump->flow);
    flow_start(&backfill->flow, pump->flow.loop, backfill_steps, backfill_done);
}

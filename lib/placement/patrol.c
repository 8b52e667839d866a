/* Has every partition inspected about once in `check_every_s`, one at a time. It goes round in the
 * order of the ids from a random start, so a change of coordinator needs no record of how far it
 * came. */
#include "placement/coordinator.h"

#include "base/memory.h"
#include "placement/inspection.h"

enum {
    REVIEW_MS = 5000
};

struct patrol {
    struct flow flow;
    struct reign *reign;
    uint64_t next_id;
    uint64_t began_ms; /* of the latest inspection */
    bool again;        /* it found a difference, and could not have it mended */
    struct inspection inspection;
};

static uint64_t following(const struct catalog *catalog, uint64_t id)
{
    uint64_t found = UINT64_MAX;
    MAP_EACH (partition, &catalog->partitions, struct partition)
        if (partition->record->id >= id && !partition->record->unborn)
            found = MIN(found, partition->record->id);
    return found == UINT64_MAX ? CATALOG_PARTITION : found;
}

static int patrol_step(struct flow *flow)
{
    struct patrol *patrol = CONTAINER_OF(flow, struct patrol, flow);
    const struct reign *reign = patrol->reign;
    if (reign->over)
        return FLOW_DONE;
    bool unmended = patrol->inspection.verdict == VERDICT_DIFFERS && !patrol->inspection.rebuilt;
    uint64_t gap_ms = reign->options->check_every_s * 1000 / reign->catalog.partitions.count;
    uint64_t due_ms =
        patrol->began_ms + (unmended && !patrol->again ? MIN(gap_ms, REVIEW_MS) : gap_ms);
    if (flow->loop->now_ms < due_ms) {
        flow_sleep(flow, MIN(due_ms - flow->loop->now_ms, REVIEW_MS));
        return 0;
    }
    patrol->again = unmended && !patrol->again;
    uint64_t id = following(&reign->catalog, patrol->next_id - patrol->again);
    patrol->next_id = id + 1;
    patrol->began_ms = flow->loop->now_ms;
    inspection_start(&patrol->inspection, reign->placement, id, flow);
    return 0;
}

static const struct flow_step patrol_steps[] = {{"step", patrol_step, BIT(0) | BIT(FLOW_DONE)}};

static void patrol_done(struct flow *flow)
{
    struct patrol *patrol = CONTAINER_OF(flow, struct patrol, flow);
    reign_release(patrol->reign);
    memory_free(patrol);
}

void patrol_start(struct reign *reign)
{
    struct loop *loop = rpc_loop(reign->rpc);
    struct patrol *patrol = NEW(struct patrol);
    patrol->reign = reign_hold(reign);
    patrol->next_id = random_next(&loop->random) % reign->catalog.next_partition;
    patrol->began_ms = loop->now_ms;
    flow_start(&patrol->flow, loop, patrol_steps, patrol_done);
}

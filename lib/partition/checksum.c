/* Checksums of a replica's rows and totals at one index of its log, taken in the background. */
#include "partition/internal.h"

#include "base/memory.h"
#include "partition/walk.h"

#include <xxhash.h>

#define STEP_BYTES MIB

struct summing {
    struct flow flow;
    struct replicas *replicas;
    uint64_t partition, replica, index;
    struct walk walk;
    uint64_t value;
};

static bool add_row(struct walk *walk, struct bytes key, struct bytes value)
{
    struct summing *summing = CONTAINER_OF(walk, struct summing, walk);
    summing->value = XXH3_64bits_withSeed(key.data, key.size, summing->value);
    summing->value = XXH3_64bits_withSeed(value.data, value.size, summing->value);
    return true;
}

static int sum_step(struct flow *flow)
{
    struct summing *summing = CONTAINER_OF(flow, struct summing, flow);
    struct replica *replica = replicas_find(summing->replicas, summing->partition);
    if (!replica || replica->state->replica != summing->replica ||
        replica->checksum.index != summing->index)
        return FLOW_DONE; /* nobody will ask for it */
    if (summing->walk.ended) {
        replica->checksum = (struct checksum){summing->index, true, summing->value};
        return FLOW_DONE;
    }
    /* At no more than a snapshot's pace, for the sake of the requests. */
    if (summing->walk.bytes)
        flow_sleep(flow, summing->walk.bytes * 1000 /
                             summing->replicas->storage->limits.snapshot_bytes_per_s);
    walk_step(&summing->walk, STEP_BYTES, flow);
    return 0;
}

static const struct flow_step sum_steps[] = {{"step", sum_step, BIT(0) | BIT(FLOW_DONE)}};

static void sum_done(struct flow *flow)
{
    struct summing *summing = CONTAINER_OF(flow, struct summing, flow);
    walk_end(&summing->walk);
    memory_free(summing);
}

void checksum_begin(struct replica *replica)
{
    const Pb__ReplicaState *state = replica->state;
    replica->checksum = (struct checksum){.index = state->progress->applied_index};
    struct summing *summing = NEW(struct summing);
    *summing = (struct summing){
        .replicas = replica->replicas,
        .partition = state->partition,
        .replica = state->replica,
        .index = replica->checksum.index,
        .value = random_mix(state->progress->item_count) ^ state->progress->item_bytes,
    };
    SCOPED_ARENA(arena);
    walk_begin(&summing->walk, &replica->contents, state_spans(&arena, state), add_row);
    flow_start(&summing->flow, replica->replicas->loop, sum_steps, sum_done);
}

void checksum_answer(struct visit *visit)
{
    const struct replica *replica = visit_replica(visit);
    uint64_t index = visit->request->command->index;
    if (!replica ||
        (replica->checksum.index != index && replica->state->progress->applied_index >= index)) {
        visit_end(visit, PB__PARTITION_ANSWER__STATUS__UNKNOWN); /* and it never will have one */
    } else if (replica->checksum.index != index || !replica->checksum.done) {
        visit->answer.checked_index = replica->checksum.index;
        visit_end(visit, PB__PARTITION_ANSWER__STATUS__LATER);
    } else {
        visit->answer.checksum = replica->checksum.value;
        visit->answer.replica = replica->state->replica;
        visit_answer(visit);
    }
}

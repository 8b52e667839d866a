/* Finds where to split: the middle of the bytes, or of the requests. */
#include "partition/internal.h"

#include "item/key.h"
#include "partition/heat.h"
#include "partition/walk.h"

enum {
    SAMPLE_MS = 500,
    /* A cut between two collections is preferred while it is within this share of the middle. */
    NEAR_MIDDLE_ONE_IN = 16,
};

#define WALK_STEP_BYTES (8 * MIB)

struct search {
    struct errand errand;
    const Pb__Schema *schema;
    struct samples *samples;

    struct walk walk;
    uint64_t total_bytes, passed_bytes;
    struct buffer collection; /* of the latest item */
    uint64_t bytes_before_collection;
    struct buffer middle;
};

enum {
    SEARCH_WALK,
    SEARCH_SAMPLE,
    SEARCH_JUDGE
};

static bool pass_item(struct walk *walk, struct bytes key, struct bytes value)
{
    struct search *search = CONTAINER_OF(walk, struct search, walk);
    struct bytes collection = key_collection(search->schema->key, key);
    if (!bytes_equal(collection, buffer_bytes(&search->collection))) {
        buffer_set(&search->collection, collection);
        search->bytes_before_collection = search->passed_bytes;
    }
    uint64_t before = search->passed_bytes;
    search->passed_bytes += item_size(value);
    /* The upper half starts with the first item that lies mostly beyond the middle. */
    if (!before || before + search->passed_bytes < search->total_bytes)
        return true;
    bool whole = schema_has_local_index(search->schema);
    bool near =
        before - search->bytes_before_collection <= search->total_bytes / NEAR_MIDDLE_ONE_IN;
    if (search->bytes_before_collection && (whole || near))
        buffer_set(&search->middle, collection);
    else if (!whole)
        buffer_set(&search->middle, key);
    return !search->middle.size;
}

static int search_walk(struct flow *flow)
{
    struct search *search = CONTAINER_OF(flow, struct search, errand.flow);
    Pb__PartitionAnswer *answer = &search->errand.visit->answer;
    if (search->samples)
        return SEARCH_SAMPLE;
    if (!search->walk.ended) {
        walk_step(&search->walk, WALK_STEP_BYTES, flow);
        return SEARCH_WALK;
    }
    answer->key =
        to_field(buffer_bytes(search->middle.size ? &search->middle : &search->collection));
    if (search->middle.size)
        answer->obstacle = PB__OBSTACLE__OBSTACLE_NONE;
    else if (!search->passed_bytes)
        answer->obstacle = PB__OBSTACLE__OBSTACLE_TOO_LITTLE;
    else if (schema_has_local_index(search->schema))
        answer->obstacle = PB__OBSTACLE__OBSTACLE_ONE_COLLECTION;
    else
        answer->obstacle = PB__OBSTACLE__OBSTACLE_ONE_ITEM;
    return FLOW_DONE;
}

static int search_sample(struct flow *flow)
{
    flow_sleep(flow, SAMPLE_MS);
    return SEARCH_JUDGE;
}

static int search_judge(struct flow *flow)
{
    struct search *search = CONTAINER_OF(flow, struct search, errand.flow);
    Pb__PartitionAnswer *answer = &search->errand.visit->answer;
    struct bytes key = NO_BYTES;
    answer->obstacle = samples_find_middle(search->samples, search->schema, &key);
    answer->key = to_field(key);
    return FLOW_DONE;
}

static const struct flow_step search_steps[] = {
    [SEARCH_WALK] = {"walk", search_walk, BIT(SEARCH_WALK) | BIT(SEARCH_SAMPLE) | BIT(FLOW_DONE)},
    [SEARCH_SAMPLE] = {"sample", search_sample, BIT(SEARCH_JUDGE)},
    [SEARCH_JUDGE] = {"judge", search_judge, BIT(FLOW_DONE)},
};

static void search_done(struct flow *flow)
{
    struct search *search = CONTAINER_OF(flow, struct search, errand.flow);
    struct visit *visit = search->errand.visit;
    struct replica *replica = replicas_find(visit->replicas, visit->partition);
    if (replica && replica->search == &search->errand) {
        replica->search = NULL;
        replica->samples = NULL;
    }
    visit->answer.key = to_field(arena_copy(&visit->arena, from_field(visit->answer.key)));
    if (search->samples)
        samples_free(search->samples);
    walk_end(&search->walk);
    buffer_free(&search->collection);
    buffer_free(&search->middle);
    visit_answer(visit);
}

void middle_start(struct visit *visit)
{
    struct replica *replica = visit_replica(visit);
    if (!replica) {
        visit_end(visit, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
        return;
    }
    if (replica->state->progress->item_bytes < visit->request->command->least_bytes) {
        visit->answer.obstacle = PB__OBSTACLE__OBSTACLE_TOO_LITTLE;
        visit_answer(visit);
        return;
    }
    if (!errand_is_vacant(replica->search, visit))
        return;
    struct search *search = ARENA_NEW(&visit->arena, struct search);
    search->errand.visit = visit;
    search->schema = message_copy(&visit->arena, replica->state->schema);
    search->total_bytes = replica->state->progress->item_bytes;
    replica->search = &search->errand;
    if (visit->request->command->kind == PB__COMMAND__KIND__FIND_HEAT_MIDDLE)
        replica->samples = search->samples = ARENA_NEW(&visit->arena, struct samples);
    else
        walk_begin(&search->walk, &replica->contents, spans_of(state_range(replica->state)),
                   pass_item);
    flow_start(&search->errand.flow, visit->replicas->loop, search_steps, search_done);
}

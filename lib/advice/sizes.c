#include "advice/sizes.h"

#include "advice/largest.h"
#include "base/memory.h"
#include "item/key.h"
#include "partition/spaces.h"
#include "partition/walk.h"

enum {
    BYTES_A_MS = 8 * 1024,
    IDLE_MS = 250,
    SHORTEST_REST_MS = 2000,
    REST_TIMES = 10, /* as long as the pass took */
};

#define STEP_BYTES (512 * KIB)

/* Of one partition. */
struct gauge {
    struct list_node node;
    uint64_t partition;
    struct buffer end; /* of its range: after a split it needs a new gauge */
    struct largest known;
    bool is_whole; /* `known` is of a pass that has ended */
    uint64_t rest_until_ms;

    /* The pass that is under way, which a step changes off the loop. */
    uint64_t applied_index; /* at its start */
    uint64_t passed_bytes;
    struct buffer next; /* empty between passes */
    struct buffer collection;
    uint64_t collection_bytes;
    struct largest found;
};

struct sizes {
    struct replicas *replicas;
    struct loop *loop;
    uint64_t until_ms;
    bool is_running;
    struct flow flow;
    struct map gauges; /* by partition */
    struct list due;   /* for a step in this round */

    struct gauge *gauge; /* of the step that is under way */
    struct walk walk;
    struct arena arena;
    const Pb__KeySchema *key;
};

enum {
    SIZES_ROUND,
    SIZES_STEP,
    SIZES_NOTE,
};

struct sizes *sizes_create(struct replicas *replicas, struct loop *loop)
{
    struct sizes *sizes = NEW(struct sizes);
    sizes->replicas = replicas;
    sizes->loop = loop;
    return sizes;
}

static bool is_measured(const struct replica *replica)
{
    const Pb__Schema *schema = replica_state(replica)->schema;
    return replica_reign(replica) && schema && schema->key->n_partition;
}

/* NULL if the gauge is out of date. */
static const Pb__ReplicaState *state_of(const struct sizes *sizes, const struct gauge *gauge)
{
    const struct replica *replica = replicas_find(sizes->replicas, gauge->partition);
    const Pb__ReplicaState *state = replica && is_measured(replica) ? replica_state(replica) : NULL;
    return state && bytes_equal(from_field(state->end), buffer_bytes(&gauge->end)) ? state : NULL;
}

static void gauge_destroy(struct gauge *gauge)
{
    largest_free(&gauge->known);
    largest_free(&gauge->found);
    buffer_free(&gauge->end);
    buffer_free(&gauge->next);
    buffer_free(&gauge->collection);
    memory_free(gauge);
}

static struct gauge *take_gauge(struct sizes *sizes, const Pb__ReplicaState *state)
{
    struct gauge *gauge = map_get(&sizes->gauges, state->partition);
    if (gauge && state_of(sizes, gauge))
        return map_remove(&sizes->gauges, state->partition);
    gauge = NEW(struct gauge);
    gauge->partition = state->partition;
    buffer_set(&gauge->end, from_field(state->end));
    return gauge;
}

static int sizes_round(struct flow *flow)
{
    struct sizes *sizes = CONTAINER_OF(flow, struct sizes, flow);
    if (flow->loop->now_ms >= sizes->until_ms)
        return FLOW_DONE;
    struct map current = {0};
    MAP_EACH (replica, replicas_all(sizes->replicas), struct replica) {
        if (!is_measured(replica))
            continue;
        const Pb__ReplicaState *state = replica_state(replica);
        struct gauge *gauge = take_gauge(sizes, state);
        map_put(&current, gauge->partition, gauge);
        if (gauge->next.size || (gauge->applied_index != state->progress->applied_index &&
                                 flow->loop->now_ms >= gauge->rest_until_ms))
            list_push(&sizes->due, &gauge->node);
    }
    MAP_EACH (gauge, &sizes->gauges, struct gauge)
        gauge_destroy(gauge);
    map_free(&sizes->gauges);
    sizes->gauges = current;
    if (!sizes->due.count)
        flow_sleep(flow, IDLE_MS);
    return SIZES_STEP;
}

static void end_collection(struct gauge *gauge)
{
    if (gauge->collection_bytes) {
        gauge->collection.data[0] = SPACE_ITEMS;
        largest_offer(&gauge->found, buffer_bytes(&gauge->collection), gauge->collection_bytes);
    }
    gauge->collection.size = gauge->collection_bytes = 0;
}

static bool pass_row(struct walk *walk, struct bytes key, struct bytes value)
{
    struct sizes *sizes = CONTAINER_OF(walk, struct sizes, walk);
    struct gauge *gauge = sizes->gauge;
    struct bytes collection = key_collection(sizes->key, key);
    if (!bytes_equal(collection, buffer_bytes(&gauge->collection))) {
        end_collection(gauge);
        buffer_set(&gauge->collection, collection);
    }
    gauge->collection_bytes += key.data[0] == SPACE_COLLECTIONS
                                   ? load_big_endian(value.data, MIN(value.size, sizeof(uint64_t)))
                                   : item_size(value);
    return true;
}

/* Each step has a view of its own, so that none is held for long. */
static int sizes_step(struct flow *flow)
{
    struct sizes *sizes = CONTAINER_OF(flow, struct sizes, flow);
    struct gauge *gauge = sizes->gauge = LIST_POP(&sizes->due, struct gauge, node);
    if (!gauge)
        return SIZES_ROUND;
    const Pb__ReplicaState *state = state_of(sizes, gauge);
    if (!state || flow->loop->now_ms >= sizes->until_ms)
        return SIZES_STEP;
    struct range range = space_range(
        &sizes->arena, schema_has_local_index(state->schema) ? SPACE_COLLECTIONS : SPACE_ITEMS,
        state_range(state));
    if (gauge->next.size)
        range.start = buffer_bytes(&gauge->next);
    else
        gauge->applied_index = state->progress->applied_index;
    sizes->key = message_copy(&sizes->arena, state->schema->key);
    walk_begin(&sizes->walk, replica_contents(replicas_find(sizes->replicas, gauge->partition)),
               spans_of(range), pass_row);
    walk_step(&sizes->walk, STEP_BYTES, flow);
    return SIZES_NOTE;
}

static void end_pass(struct gauge *gauge, uint64_t now_ms)
{
    end_collection(gauge);
    largest_free(&gauge->known);
    gauge->known = gauge->found;
    gauge->found = (struct largest){0};
    gauge->is_whole = true;
    gauge->rest_until_ms =
        now_ms + MAX(SHORTEST_REST_MS, REST_TIMES * gauge->passed_bytes / BYTES_A_MS);
    gauge->passed_bytes = 0;
}

static int sizes_note(struct flow *flow)
{
    struct sizes *sizes = CONTAINER_OF(flow, struct sizes, flow);
    struct gauge *gauge = sizes->gauge;
    gauge->passed_bytes += sizes->walk.bytes;
    buffer_set(&gauge->next, buffer_bytes(&sizes->walk.next));
    if (sizes->walk.ended) {
        end_pass(gauge, flow->loop->now_ms);
    } else if (!gauge->is_whole) {
        largest_free(&gauge->known);
        largest_offer_all(&gauge->known, &gauge->found);
        struct bytes open = space_key(&sizes->arena, SPACE_ITEMS, buffer_bytes(&gauge->collection));
        largest_offer(&gauge->known, open, gauge->collection_bytes);
    }
    flow_sleep(flow, 1 + sizes->walk.bytes / BYTES_A_MS);
    walk_end(&sizes->walk);
    arena_free(&sizes->arena);
    return SIZES_STEP;
}

static const struct flow_step sizes_steps[] = {
    [SIZES_ROUND] = {"round", sizes_round, BIT(SIZES_STEP) | BIT(FLOW_DONE)},
    [SIZES_STEP] = {"step", sizes_step, BIT(SIZES_ROUND) | BIT(SIZES_STEP) | BIT(SIZES_NOTE)},
    [SIZES_NOTE] = {"note", sizes_note, BIT(SIZES_STEP)},
};

static void sizes_ended(struct flow *flow)
{
    CONTAINER_OF(flow, struct sizes, flow)->is_running = false;
}

void sizes_measure_until(struct sizes *sizes, uint64_t until_ms)
{
    sizes->until_ms = until_ms;
    if (!sizes->is_running)
        flow_start(&sizes->flow, sizes->loop, sizes_steps, sizes_ended);
    sizes->is_running = true;
}

struct table_sum {
    Pb__TableSizes sizes;
    struct largest largest;
};

static void list_largest(struct arena *arena, struct table_sum *sum)
{
    sum->sizes.largest = ARENA_ARRAY(arena, Pb__CollectionSize *, sum->largest.count);
    for (size_t i = 0; i < sum->largest.count; i++) {
        Pb__CollectionSize *size = sum->sizes.largest[sum->sizes.n_largest++] =
            message_new(arena, &pb__collection_size__descriptor);
        size->key = to_field(buffer_bytes(&sum->largest.keys[i].key));
        size->bytes = sum->largest.keys[i].bytes;
    }
}

void sizes_report(const struct sizes *sizes, struct arena *arena, Pb__SamplesReport *report)
{
    struct map sums = {0};
    MAP_EACH (gauge, &sizes->gauges, struct gauge) {
        const Pb__ReplicaState *state = state_of(sizes, gauge);
        if (!state)
            continue;
        uint64_t table = key_table_id(from_field(state->start));
        struct table_sum *sum = map_get(&sums, table);
        if (!sum) {
            map_put(&sums, table, sum = ARENA_NEW(arena, struct table_sum));
            arena_on_free(arena, largest_free, &sum->largest);
            pb__table_sizes__init(&sum->sizes);
            sum->sizes.table = table;
        }
        sum->sizes.measured_partitions += gauge->is_whole;
        largest_offer_all(&sum->largest, &gauge->known);
    }
    report->sizes = ARENA_ARRAY(arena, Pb__TableSizes *, sums.count);
    MAP_EACH (sum, &sums, struct table_sum) {
        list_largest(arena, sum);
        report->sizes[report->n_sizes++] = &sum->sizes;
    }
    map_free(&sums);
}

#include "stream/link.h"

#include "base/memory.h"
#include "item/key.h"
#include "stream/cargo.h"

enum {
    COPY_ROWS = 2048
};

struct parcel *parcel_create(struct pump *pump, struct line *line)
{
    struct parcel *parcel = NEW(struct parcel);
    parcel->pump = pump;
    parcel->line = line;
    return parcel;
}

void parcel_free(struct parcel *parcel)
{
    if (parcel->line)
        line_release(parcel->line);
    walk_end(&parcel->walk);
    buffer_free(&parcel->cargo);
    arena_free(&parcel->arena);
    memory_free(parcel);
}

/* On another thread. The item and its version come from the same view. */
static bool copy_row(struct walk *walk, struct bytes key, struct bytes value)
{
    struct parcel *parcel = CONTAINER_OF(walk, struct parcel, walk);
    struct arena *arena = &parcel->arena;
    bool is_item = is_item_key(key);
    struct bytes other = contents_view_get(
        &walk->view, KV_BULK, space_key(arena, is_item ? SPACE_VERSIONS : SPACE_ITEMS, key), arena);
    /* Small rows count for more, since each costs the other site a lookup. */
    walk->bytes += other.size + PARCEL_BYTES / COPY_ROWS;
    if (!is_item && parcel->whole && other.size)
        return true; /* it went with the items */
    struct bytes own = arena_copy(arena, value);
    Pb__Row *row = row_create(arena, space_key(arena, SPACE_ITEMS, key), is_item ? own : other);
    row->version = to_field(is_item ? version_of(arena, parcel->self, other, own) : own);
    cargo_add(&parcel->cargo, row, 0);
    return true;
}

void parcel_read_copy(struct parcel *parcel, bool whole, struct bytes from)
{
    const struct post *post = parcel->pump->post;
    const Pb__ReplicaState *state = replica_state(post_replica(post));
    parcel->copies = true;
    parcel->whole = whole;
    parcel->self = message_copy(&parcel->arena, sites_self(state->schema));
    struct spans spans = {0};
    const enum space spaces[] = {SPACE_ITEMS, SPACE_VERSIONS};
    for (size_t i = !whole; i < COUNT_OF(spaces); i++) {
        struct range own = space_range(&parcel->arena, spaces[i], state_range(state));
        spans.ranges[spans.count++] = range_intersect(own, (struct range){from, own.end});
    }
    walk_begin(&parcel->walk, replica_contents(post_replica(post)), spans, copy_row);
    walk_step(&parcel->walk, PARCEL_BYTES, &parcel->pump->flow);
}

static int parcel_call(struct flow *flow)
{
    struct parcel *parcel = CONTAINER_OF(flow, struct parcel, flow);
    regions_call(parcel->pump->post->readers->regions, &parcel->caller, parcel->line,
                 &parcel->request, &parcel->reply);
    parcel->line = NULL;
    return FLOW_DONE;
}

static const struct flow_step parcel_steps[] = {{"call", parcel_call, BIT(FLOW_DONE)}};

static void parcel_ended(struct flow *flow)
{
    struct parcel *parcel = CONTAINER_OF(flow, struct parcel, flow);
    parcel->round_trip_ms = flow->loop->now_ms - parcel->sent_ms;
    parcel->ended = true;
    flow_wake(&parcel->pump->flow);
}

void parcel_send(struct parcel *parcel, const Pb__Site *to)
{
    struct arena *arena = &parcel->arena;
    const struct post *post = parcel->pump->post;
    const Pb__ReplicaState *state = replica_state(post_replica(post));
    const Pb__Table *table = post_table(post, key_table_id(from_field(state->start)), arena);
    if (!parcel->copies)
        parcel->oldest_ms = cargo_add_run(&parcel->cargo, &parcel->run);
    parcel->shipment = cargo_pack(arena, &parcel->cargo);
    parcel->shipment->n_indexes = 0;
    parcel->shipment->site = state->schema->replication->self;
    if (!table)
        parcel->reply.failure =
            failure_create(arena, ERROR_UNAVAILABLE, "this node's catalog does not have the table");
    parcel->ended = !table || !parcel->shipment->n_rows;
    if (parcel->ended) {
        if (parcel->line)
            line_release(parcel->line);
        parcel->line = NULL;
        return;
    }
    pb__region_request__init(&parcel->request);
    parcel->request.name = table->name;
    parcel->request.site = message_copy(arena, to);
    parcel->request.shipment = parcel->shipment;
    parcel->caller = (struct caller){post->readers->router, &parcel->flow, arena, .deadline_ms = 0};
    parcel->sent_ms = post->readers->loop->now_ms;
    flow_start(&parcel->flow, post->readers->loop, parcel_steps, parcel_ended);
}

/* Ships a lane to its index: the last change of each row in the run, to all partitions at once. */
#include "stream/pump.h"

#include <stdlib.h>

enum {
    RETRY_MS = 20
};

struct cargo {
    Pb__Row *row;
    uint64_t index;
    size_t order;
};

static int by_key_and_order(const void *a, const void *b)
{
    const struct cargo *first = a;
    const struct cargo *second = b;
    int order = bytes_compare(from_field(first->row->key), from_field(second->row->key));
    return order ? order : (first->order > second->order) - (first->order < second->order);
}

static Pb__Shipment *pack_shipment(struct pump *pump)
{
    struct arena *arena = &pump->arena;
    SCOPED_BUFFER(gathered);
    size_t count = 0;
    Pb__Shipment *shipment = message_new(arena, &pb__shipment__descriptor);
    shipment->source = message_new(arena, &pb__source__descriptor);
    shipment->source->partition = pump->post->partition;
    for (size_t i = 0; i < pump->run.count; i++) {
        const Pb__Rows *rows =
            message_unpack(arena, &pb__rows__descriptor, pump->run.rows[i].value);
        shipment->source->index = lane_place_of(pump->run.rows[i].key).index;
        if (i == 0)
            pump->note.oldest_ms = rows->time_ms;
        for (size_t j = 0; j < rows->n_rows; j++)
            buffer_add(&gathered,
                       bytes_of(&(struct cargo){rows->rows[j], shipment->source->index, count++},
                                sizeof(struct cargo)));
    }
    INVARIANT(gathered.data != NULL);
    struct cargo *cargo = (struct cargo *)gathered.data;
    qsort(cargo, count, sizeof *cargo, by_key_and_order);
    shipment->rows = arena_take(arena, count * sizeof(Pb__Row *));
    shipment->indexes = arena_take(arena, count * sizeof *shipment->indexes);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count &&
            bytes_equal(from_field(cargo[i].row->key), from_field(cargo[i + 1].row->key)))
            continue;
        shipment->rows[shipment->n_rows++] = cargo[i].row;
        shipment->indexes[shipment->n_indexes++] = cargo[i].index;
    }
    return shipment;
}

static void ship(struct pump *pump)
{
    const Pb__Table *index = post_table(pump->post, pump->feed, &pump->arena);
    if (!index) {
        pump_hold_up(pump, RETRY_MS, "this node's catalog does not have the index");
        return;
    }
    pump->delivery = ARENA_NEW(&pump->arena, struct partition_reply);
    router_ship(&pump->caller, index, pack_shipment(pump), pump->delivery);
}

static void conclude(struct pump *pump)
{
    const struct partition_reply *reply = pump->delivery;
    if (reply && reply->failure)
        pump_hold_up(pump, RETRY_MS, "%s", reply->failure->message);
    else if (reply)
        pump->delivered = pump->run.count;
}

const struct sink index_sink = {ship, conclude, .deletes = true};

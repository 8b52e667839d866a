/* What a change of one item does beyond the item: to local indexes, and in the change log. These
 * functions are pure; results live in the arena, and borrow from their arguments. */
#pragma once

#include "item/index.h"
#include "partition/spaces.h"

struct item_change {
    struct bytes key;
    struct bytes before, after; /* empty for no item */
    uint64_t time_ms;
    bool expired;
};

struct effects {
    Pb__Entry entry; /* rows of local indexes, and pieces of lanes */
    Pb__IndexUnits **units;
    size_t unit_count;
    int64_t collection_bytes_change; /* of the item and its local index rows */
};

/* False if the schema asks for nothing beyond the item. */
bool effects_exist(const Pb__Schema *schema);
void effects_of(struct arena *arena, const Pb__Schema *schema, const struct item_change *change,
                struct effects *effects);
/* The item's row in the hidden table `id`, which is one of the schema's. */
struct index_row effects_row(struct arena *arena, const Pb__Schema *schema, uint64_t id,
                             struct bytes key, struct bytes item);
Pb__Row *row_create(struct arena *arena, struct bytes key, struct bytes value);
/* Adds `message` to a lane. The entry must have room. */
void entry_add_lane(struct arena *arena, Pb__Entry *entry, uint64_t lane, const void *message);

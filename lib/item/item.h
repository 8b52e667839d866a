/* An item in its one canonical encoding (docs/encoding.md): equal items have equal bytes. Any set
 * of attributes is encoded this way, a key or a projection too. Empty bytes stand for no item; an
 * item without attributes is not empty.
 *
 * Damaged bytes give wrong or missing attributes, but are never read out of bounds. */
#pragma once

#include "item/value.h"

enum {
    ITEM_SIZE_MAX = 400 * 1024,
    ITEM_NAME_SIZE_MAX = 65535,
};

/* DynamoDB's size of the item, in constant time; 0 for no item. */
size_t item_size(struct bytes item);

/* Takes the first of `items`, which follow one another as in a RangeResult. False at the end. */
bool item_next(struct bytes *items, struct bytes *item);

/* The attributes, as a map that borrows from the item; an empty map for no item. */
struct value item_attributes(struct bytes item);

/* Makes an item of the body of a map whose DynamoDB size, as an item, is `size`. */
struct bytes item_encode(struct arena *arena, struct bytes attributes, size_t size);

/* The DynamoDB size of an item that has this body of a map as its attributes. */
struct value_extent item_measure(struct bytes attributes);

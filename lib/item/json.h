/* Between DynamoDB's JSON and the canonical encoding.
 *
 * The JSON must be valid UTF-8, as yyjson checks by default. A JSON value of the wrong kind is
 * ERROR_SERIALIZATION, and any other fault ERROR_VALIDATION. Results live in the arena and do not
 * borrow from the JSON. */
#pragma once

#include "base/error.h"
#include "item/item.h"

#include <yyjson.h>

/* Reads a map of attributes: an Item, a Key or an ExclusiveStartKey. Checks all that needs no
 * schema: types, numbers, sets, names, nesting and the 400 KB limit. */
int item_parse(struct arena *arena, yyjson_val *json, struct bytes *item, struct error *error);

/* Reads one AttributeValue. */
int value_parse(struct arena *arena, yyjson_val *json, struct value *value, struct error *error);

/* Appends `{"name":{"S":"text"},...}`; `{}` for no item. */
void item_write_json(struct buffer *json, struct bytes item);

/* Appends `[item,item,...]` for items that follow one another, as in a RangeResult. */
void items_write_json(struct buffer *json, struct bytes items);

/* Appends UTF-8 `text` as a JSON string, with its quotes. */
void json_add_string(struct buffer *json, struct bytes text);

/* A request's ExpressionAttributeNames and ExpressionAttributeValues. */
#pragma once

#include "item/json.h"

enum placeholder_kind {
    PLACEHOLDER_NAME,
    PLACEHOLDER_VALUE,
    PLACEHOLDER_KIND_COUNT,
};

/* A zeroed struct has none. */
struct placeholders {
    struct placeholder *sorted[PLACEHOLDER_KIND_COUNT];
    size_t counts[PLACEHOLDER_KIND_COUNT];
    size_t size; /* of all keys, names and values */
};

/* `json` may be NULL or null. The placeholders borrow from it. */
int placeholders_parse(struct arena *arena, struct placeholders *placeholders,
                       enum placeholder_kind kind, yyjson_val *json, struct error *error);

/* What `key` stands for, a name as a string; absent if it is not defined. Marks it as used. */
struct value placeholders_use(struct placeholders *placeholders, enum placeholder_kind kind,
                              struct bytes key);

int placeholders_check_used(const struct placeholders *placeholders, struct error *error);

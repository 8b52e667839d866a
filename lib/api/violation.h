/* Words DynamoDB's "N validation errors detected: ...", for member.c. */
#pragma once

#include "api/member.h"
#include "base/buffer.h"

/* A value, and where it stands in the request: as a member, a list's element or a map's value. */
struct place {
    const struct place *parent;
    const struct member *member;
    size_t position; /* in a list, from 1 */
    yyjson_val *key; /* in a map */
    const struct shape *shape;
    yyjson_val *value;
};

/* Starts zeroed. The owner frees `text`, which stops growing once it fills an error message. */
struct violations {
    size_t count;
    struct buffer text;
};

void violations_add(struct violations *violations, const struct place *place,
                    const char *constraint, ...) PRINTF_LIKE(3);
void violations_report(const struct violations *violations, struct error *error);

/* What a trigger's target has said of a batch, by the rules of Lambda. This is pure. */
#pragma once

#include "base/message.h"
#include "http/client.h"
#include "operation.pb-c.h"

struct judgement {
    size_t accepted;    /* records, from the batch's first */
    const char *reason; /* in printable ASCII, why the rest were not; NULL if there is no rest */
};

/* `batch` has the rising positions of the `count` records that the call carried. */
struct judgement trigger_judge(struct arena *arena, const struct http_call *call,
                               const Pb__Position *batch, size_t count);

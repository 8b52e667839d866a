/* A stream's names. Its label is the time of its creation in UTC, as `2027-01-02T08:00:00.000`. */
#pragma once

#include "base/arena.h"

/* Stands between the table's ARN and the label. */
#define STREAM_ARN_MARK "/stream/"

const char *stream_label(struct arena *arena, uint64_t created_ms);
/* False for any text that stream_label would not give. */
bool stream_label_parse(struct bytes text, uint64_t *created_ms);
const char *stream_arn(struct arena *arena, const char *arn_prefix, const char *table_name,
                       uint64_t created_ms);

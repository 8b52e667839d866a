/* A stream's records as clients see them. These functions are pure. */
#pragma once

#include "base/message.h"
#include "operation.pb-c.h"

/* In the order of Pb__Stream__View; ends in NULL. */
extern const char *const stream_view_names[];

/* A sequence number is a 1 and then a position's three fields, each of a fixed width, so that the
 * order of the texts, of the numbers and of the positions is the same. */
void sequence_write(struct buffer *text, const Pb__Position *position);
bool sequence_parse(struct bytes text, Pb__Position *position);
/* No record has these two, and all of the shard's lie between them. */
Pb__Position sequence_lowest(uint64_t shard_ms);
Pb__Position sequence_highest(uint64_t shard_ms);

struct record_origin {
    const char *region;
    uint64_t partition;
    const char *event_source_arn; /* for Lambda's event format; NULL for that of GetRecords */
};

/* Appends one JSON object. */
void record_write_json(struct buffer *json, const struct record_origin *origin,
                       const Pb__Position *position, const Pb__Change *change);

/* The texts that name a stream, a shard and a place in a shard. These functions are pure. */
#pragma once

#include "base/error.h"
#include "base/message.h"
#include "operation.pb-c.h"

struct stream_name {
    const char *table;
    uint64_t created_ms;
};

/* The ARN of a stream in another region or account is not found. */
int stream_name_parse(struct arena *arena, const char *arn_prefix, struct bytes arn,
                      struct stream_name *name, struct error *error);

struct shard_id {
    uint64_t created_ms;
    uint64_t partition;
};

/* By age, as their texts sort. */
int shard_id_compare(struct shard_id a, struct shard_id b);
void shard_id_write(struct buffer *text, struct shard_id id);
bool shard_id_parse(struct bytes text, struct shard_id *id);

/* All that any node needs in order to go on reading. It grants nothing, so it is not signed; a
 * checksum catches accidents. */
struct shard_iterator {
    struct bytes stream_arn;
    uint64_t partition;
    Pb__Position position; /* of the next record; index 0 stands for the oldest that is kept */
};

enum {
    SHARD_ITERATOR_LIFE_MS = 15 * 60 * 1000
};

void shard_iterator_write(struct buffer *text, const struct shard_iterator *iterator,
                          uint64_t now_ms);
/* The result borrows from `text`. */
int shard_iterator_parse(struct bytes text, uint64_t now_ms, struct shard_iterator *iterator,
                         struct error *error);

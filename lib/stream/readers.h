/* The readers of the change log: global indexes, the expiry index, triggers, and the trimming of
 * streams; and the housekeeping beside them: expired items, stalled transactions and old receipts.
 *
 * Each runs where its partition is led, for as long as that reign lasts, and keeps all that must
 * outlast it in the partition's own log. */
#pragma once

#include "router/cluster.h"

struct readers_options {
    uint64_t retention_s; /* of streams */
    uint64_t token_retention_s;
    const char *region;
    const char *arn_prefix; /* of this cluster's tables */
};

/* One for each worker. The options must outlive it. */
void readers_start(struct router *router, const struct readers_options *options);

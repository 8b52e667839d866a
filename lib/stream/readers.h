/* The readers of the change log: global indexes, the expiry index, triggers, and the trimming of
 * streams; and the deleting of expired items.
 *
 * Each runs where its partition is led, for as long as that reign lasts, and keeps all that must
 * outlast it in the partition's own log. */
#pragma once

#include "router/cluster.h"

struct readers_options {
    uint64_t retention_s; /* of streams */
    const char *region;
    const char *arn_prefix; /* of this cluster's tables */
};

/* One for each worker. The options must outlive it. */
void readers_start(struct router *router, const struct readers_options *options);

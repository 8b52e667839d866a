/* Chooses what to move so that nodes carry even shares. These functions are pure. */
#pragma once

#include "placement/census.h"

/* A partition that is free to be changed. */
struct candidate {
    const Pb__PartitionRecord *record; /* NULL once it has been used */
    uint64_t bytes;
    uint64_t units; /* a second */
};

/* The candidate whose replica in `zone` should go to `*to`, or NULL if the zone is even enough. */
struct candidate *balance_replicas(const struct census *census, size_t zone,
                                   struct candidate *candidates, size_t count,
                                   struct resident **to);

/* The candidate that `*to` should lead instead, or NULL if the leaders are even enough. */
struct candidate *balance_leaders(const struct census *census, struct candidate *candidates,
                                  size_t count, struct resident **to);

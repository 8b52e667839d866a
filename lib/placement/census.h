/* The nodes, and what each holds once all operations under way are done. A census is a value:
 * the coordinator takes one, and moves things on it as it plans. */
#pragma once

#include "placement/catalog.h"

enum standing {
    STANDING_SERVING,
    STANDING_SILENT,  /* down, though not yet for long; or short of space */
    STANDING_LEAVING, /* being drained, removed, or given up for dead */
};

struct resident {
    uint64_t id;
    const char *name;
    size_t zone; /* ZONE_COUNT if it is in none of the cluster's */
    enum standing standing;
    bool up;
    bool replaced; /* another node answers at its address, so its disk is gone */
    uint64_t replicas, bytes, leaders;
    uint64_t moves; /* towards it, under way */
};

struct census {
    struct resident *residents;
    size_t count;
};

/* A node that does not store, or has been silent for `repair_after_ms`, counts as leaving. */
struct census census_take(struct arena *arena, const struct catalog *catalog, const struct rpc *rpc,
                          uint64_t repair_after_ms);
struct resident *census_find(const struct census *census, uint64_t node);
/* The best home in a zone for one more replica: a serving node with the fewest, or else a silent
 * one. NULL if there is neither. */
struct resident *census_pick(const struct census *census, size_t zone);
/* The member other than `except` that should lead one more partition. */
struct resident *census_pick_leader(const struct census *census, const Pb__Membership *members,
                                    uint64_t except);

/* The record with a goal that puts the replica of `to`'s zone on `to`, and the census to match. */
Pb__PartitionRecord census_move(struct census *census, struct arena *arena,
                                const Pb__PartitionRecord *record, uint64_t bytes,
                                struct resident *to);
/* The catalog lists members in the order of the zones. */
struct resident *census_member_in(const struct census *census, const Pb__Membership *members,
                                  size_t zone);
/* A move has four voters for a moment, and needs three. */
bool census_can_move(const struct census *census, const Pb__PartitionRecord *record);

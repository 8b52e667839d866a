/* What must hold inside a cluster, beyond what its clients can see. Each records a failure with the
 * cluster, and returns whether it held. */
#pragma once

#include "sim/cluster.h"

/* What replicas have been seen to believe. A zeroed struct has seen nothing. */
struct watch {
    struct map leaders; /* by partition and term */
    struct map entries; /* by partition and applied index: a digest of the state there */
};

/* At any moment: a term has one leader, and replicas that have applied the same index hold the same
 * range, members and totals. */
bool invariants_watch(struct cluster *cluster, struct watch *watch);
void watch_free(struct watch *watch);

/* Runs the world until the cluster has come to rest, which it must. Then every node that is up has
 * exactly the replicas that the catalog gives it, one in each zone; all replicas of a partition
 * have the same applied index and rows; their totals are true; the partitions tile each table; and
 * no node holds a row outside its replicas. */
bool invariants_settle(struct cluster *cluster);

/* Prints every replica and catalog record, if the world is verbose. */
void cluster_describe(struct cluster *cluster);

/* One partition, as the catalog of the first live node has it. */
struct placed {
    uint64_t id;
    size_t nodes[ZONE_COUNT];
    size_t leader; /* SIM_NODES_MAX if no live node leads it */
    bool busy;
};

/* The table's partitions in order; with a NULL table, the catalog's own. */
size_t cluster_partitions(struct cluster *cluster, const char *table, struct placed *placed,
                          size_t room);

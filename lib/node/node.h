/* One node: its data directory, and every role on every worker.
 *
 * A node is crash-only. It has no orderly teardown, because all that it has acknowledged is already
 * durable; its process simply ends. */
#pragma once

#include "node/config.h"

struct node;

/* Opens and recovers the data directory, starts to listen, and posts the rest to the host's loops.
 * Blocks; call it before they run. The configuration must outlive the node. Damage, found now or
 * later, ends the process; see node/damage.h. */
int node_start(struct host *host, const struct config *config, struct node **node,
               struct error *error);

/* For looking inside a node from the worker's own thread. NULL until that worker's loop has run. */
struct placement *node_placement(const struct node *node, unsigned worker);

/* A fault aimed at the moment after a vote, which random ones seldom meet. */
#pragma once

#include "sim/invariants.h"

/* Steers an election towards two candidates in one term. The third member votes for one of them,
 * crashes, and is then asked by the other. `restart_all` starts the nodes that are down. Afterwards
 * the network is whole, and no member's log is stalled. */
void contest_election(struct cluster *cluster, const struct placed *placed,
                      void (*restart_all)(void *context), void *context);

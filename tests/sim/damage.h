/* Harm to a simulated node's files. */
#pragma once

#include "sim/cluster.h"

/* Flips a bit in a frame of a live node's log. Never in the last, where that is a torn tail. False
 * if there is no other. */
bool damage_log(struct cluster *cluster, size_t node);

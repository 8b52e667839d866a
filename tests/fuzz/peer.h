/* The input of the target "peer" is a series of protobuf fields, each of which holds a message. A
 * field's number is ((receiver * ZONE_COUNT + sender) * PEER_GROUPS + group) * PEER_KINDS + kind.
 * It counts as taken if it changes the cluster. */
#pragma once

#include "fuzz/fuzz.h"

enum {
    PEER_KINDS = 16,
    PEER_GROUPS = 4,
};

void sow_peer(struct seeds *seeds);
/* While they are allowed, a check that a lie may fail ends only the simulated node. */
void lies_allow(bool allow);

/* What a node does about a damaged log or store: it leaves a marker and stops, and its next start
 * sets both aside and joins as a new node. The list of peers stays, so that damaged nodes can never
 * found an empty cluster in place of their own.
 *
 * The marker names the node that it condemns. So it holds through any crash until the new identity
 * is stored, and means nothing afterwards. */
#pragma once

#include "node/config.h"
#include "peer.pb-c.h"
#include "store/alarm.h"

#include <pthread.h>

struct damage_alarm {
    struct alarm alarm;
    struct host *host;
    const struct config *config;
    uint64_t node;
    pthread_mutex_t lock;
};

/* Its `alarm` writes the marker. */
void damage_alarm_init(struct damage_alarm *alarm, struct host *host, const struct config *config,
                       uint64_t node);

/* If a marker condemns this node, sets its log and store aside and says why; else leaves `*damage`
 * as it is. May be repeated until the new identity is stored. Blocks. */
int damage_set_aside(struct host *host, const struct config *config, uint64_t node,
                     struct arena *arena, Pb__Damage **damage, struct error *error);
/* Once the identity is stored. Blocks. */
int damage_remove_marker(struct host *host, const struct config *config, struct error *error);

/* Watches the free space of the data directory's disk, and tells a worker's groups. */
#pragma once

#include "consensus/consensus.h"
#include "host/offload.h"
#include "node/config.h"

/* One for each worker; that of worker 0 looks for all. */
struct space_watch {
    const struct config *config;
    struct consensus *consensus;
    _Atomic enum disk_space *shared;
    bool looks;
    struct flow flow;
    struct flow_job job;
};

void space_watch_start(struct space_watch *watch, struct loop *loop);

/* Watches the free space of the data directory's disk, and tells a worker's groups. */
#pragma once

#include "consensus/consensus.h"
#include "host/offload.h"
#include "node/config.h"

struct space_finding {
    _Atomic enum disk_space level;
    _Atomic uint64_t free_bytes;
};

/* One for each worker; that of worker 0 looks for all. */
struct space_watch {
    const struct config *config;
    struct consensus *consensus;
    struct space_finding *shared;
    struct wal *wal; /* for the one that looks; else NULL */
    struct flow flow;
    struct flow_job job;
};

void space_watch_start(struct space_watch *watch, struct loop *loop);

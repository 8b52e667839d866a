/* Compares a partition's replicas at one index of its log, and has one that differs rebuilt. */
#pragma once

#include "placement/placement.h"

enum verdict {
    VERDICT_INCOMPLETE, /* no difference, but not every replica gave a checksum */
    VERDICT_EQUAL,
    VERDICT_DIFFERS,
};

struct inspection {
    enum verdict verdict;
    uint64_t index;
    struct finding {
        uint64_t node;
        uint64_t replica; /* 0 if it gave no checksum */
        uint64_t checksum;
        bool waits; /* it may still give one */
        struct call call;
    } findings[ZONE_COUNT];
    uint64_t rebuilt; /* the node whose replica is being replaced, or 0 */

    struct flow flow;
    struct flow *waiter;
    struct placement *placement;
    uint64_t partition;
    struct arena arena;
    struct dispatch dispatch;
    uint64_t deadline_ms;
    unsigned rounds, polls;
    struct consultation consultation;
};

/* Holds `flow` for as long as it takes to read the partition. */
void inspection_start(struct inspection *inspection, struct placement *placement,
                      uint64_t partition, struct flow *flow);

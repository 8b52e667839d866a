/* Reads of single rows that have missed the cache, on their way to another thread.
 *
 * Waking a thread costs more than a read that the system's own cache serves. So for as long as
 * reads are that quick, those of one turn go together. Once they wait for a disk, each goes alone,
 * and the disk gets them side by side. */
#pragma once

#include "host/host.h"

/* Zeroed, but for its loop. */
struct misses {
    struct loop *loop;
    struct list gathered;
    struct task send;
    size_t companions; /* how many may go with the first */
};

/* As loop_offload on LANE_READ. */
void misses_add(struct misses *misses, struct job *job, void (*work)(struct job *),
                void (*done)(struct job *));

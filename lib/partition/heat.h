/* Samples the keys of requests, and judges where a split would share them out. */
#pragma once

#include "base/buffer.h"
#include "base/random.h"
#include "partition.pb-c.h"

enum {
    SAMPLE_COUNT = 512
};

/* A uniform sample of all that was offered. A zeroed struct is empty. */
struct samples {
    uint64_t offered;
    struct sample {
        uint64_t serial;
        struct buffer key;
    } kept[SAMPLE_COUNT];
};

void samples_offer(struct samples *samples, struct bytes key, struct random *random);
void samples_free(struct samples *samples);

/* Gives the first key of the upper half, or else what stands in the way and its key. The key lives
 * as long as the samples, whose order changes. */
Pb__Obstacle samples_find_middle(struct samples *samples, const Pb__Schema *schema,
                                 struct bytes *key);

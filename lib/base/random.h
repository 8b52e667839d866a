/* A fast, seeded generator (SplitMix64). Not for secrets. */
#pragma once

#include "base/base.h"

struct random {
    uint64_t state;
};

/* Spreads every bit of `value` over the result, one to one. */
static inline uint64_t random_mix(uint64_t value)
{
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline uint64_t random_next(struct random *random)
{
    return random_mix(random->state += UINT64_C(0x9e3779b97f4a7c15));
}

/* From `low` to `high`, both included. */
static inline uint64_t random_between(struct random *random, uint64_t low, uint64_t high)
{
    return low + random_next(random) % (high - low + 1);
}

static inline bool random_one_in(struct random *random, uint64_t count)
{
    return random_next(random) % count == 0;
}

/* Capacity units, from DynamoDB's sizes of items. A request that finds nothing costs as much as one
 * that finds the smallest item. */
#pragma once

#include "base/base.h"

/* For the larger of the item before and after the write. */
static inline uint32_t capacity_write_units(size_t size)
{
    return (uint32_t)((MAX(size, 1) + KIB - 1) / KIB);
}

/* In halves of a unit, for one item that is got or for all that a page examined. */
static inline uint32_t capacity_read_halves(size_t size, bool consistent)
{
    uint32_t blocks = (uint32_t)((MAX(size, 1) + 4 * KIB - 1) / (4 * KIB));
    return consistent ? 2 * blocks : blocks;
}

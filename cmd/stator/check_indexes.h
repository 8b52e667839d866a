/* The half of `stator check` that is about indexes. */
#pragma once

#include "stator/endpoint.h"

/* Compares the indexes of each table among `partitions`, which Stator.Check gave, and adds the
 * member "indexes" (see compare.h) to `document`. Prints the outcome unless --json was given.
 * `*unequal` counts those that differ, or could not be judged. */
int check_indexes(struct invocation *invocation, yyjson_val *partitions, yyjson_mut_doc *document,
                  size_t *unequal, struct error *error);

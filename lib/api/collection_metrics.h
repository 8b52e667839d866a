/* ItemCollectionMetrics, which only a table with a local index has. */
#pragma once

#include "api/request.h"

bool collection_metrics_are_wanted(const struct request *request, const Pb__Table *table);
/* Appends the object for the collection of `attributes`, which is an item or its key. */
void collection_metrics_write(struct request *request, const Pb__Table *table,
                              struct bytes attributes, const Pb__WriteResult *result);

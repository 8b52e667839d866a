/* ConsumedCapacity. Amounts are in halves of a unit, since an eventual read costs half. */
#pragma once

#include "api/request.h"

extern const struct shape consumed_shape;

#define CONSUMED_MEMBER MEMBER("ReturnConsumedCapacity", &consumed_shape, 0)

bool consumed_is_wanted(const struct request *request);
/* Appends one table's object. `table` is its name or ARN, as the request gave it. */
void consumed_write(struct request *request, yyjson_val *table, uint64_t halves);
/* Adds the member to the answer of an operation on one table, if the request asked for it. */
void consumed_report(struct request *request, uint64_t halves);

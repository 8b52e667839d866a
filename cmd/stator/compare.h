/* Compares a table's indexes with the table, from the client's side, while it is being written. */
#pragma once

#include "stator/endpoint.h"

/* Appends an object for each index to `results`, an array in `document`:
 *
 *   {"table": ..., "index": ..., "rows": 12, "state": "differs",
 *    "differences": [{"row": "missing" or "surplus", "key": {...}}]}
 *
 * The state is "equal"; "differs", with the first few differences; "incomplete", if the index was
 * too far behind, or too much was written meanwhile; or "skipped", while it is filled or deleted.
 * A row with wrong attributes is both missing and surplus. */
int compare_indexes(struct invocation *invocation, const struct endpoint *endpoint,
                    const char *table, yyjson_mut_doc *document, yyjson_mut_val *results,
                    struct error *error);

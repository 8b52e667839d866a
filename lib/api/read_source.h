/* What a Query or a Scan reads: a table, or one of its indexes. */
#pragma once

#include "api/request.h"
#include "expr/expr.h"

struct read_source {
    const Pb__Index *index;   /* NULL for the table itself */
    const Pb__Table *holder;  /* the table whose partitions have the rows */
    const Pb__Table *keyed;   /* has the id and the key schema that the rows' keys are made of */
    const Pb__KeySchema *key; /* that a key condition is on */
    uint32_t local_index;     /* as in a Range */
    bool fetches;             /* likewise */
    bool trims; /* items are fetched only for the filter, and must be cut to the index's attributes
                 */
};

/* Follows the request's IndexName, and refuses what cannot be asked of that index. */
int read_source_choose(struct request *request, const Pb__Table *table,
                       const struct expressions *expressions, struct read_source *source);

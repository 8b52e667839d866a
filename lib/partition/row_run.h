/* Reads a bounded run of rows for the readers of the change log: on the loop if they are in memory,
 * and otherwise on another thread, as they were at the call. */
#pragma once

#include "base/buffer.h"
#include "host/offload.h"
#include "partition/contents.h"

struct row_run {
    /* The caller sets these. */
    struct arena *arena; /* for the rows; not to be used meanwhile */
    struct range range;
    size_t row_limit, byte_limit; /* it ends with the row that reaches either */

    struct row *rows;
    size_t count;
    size_t bytes;
    bool exhausted; /* the range has no more */
    bool left_loop; /* from the call on */

    struct contents_view view;
    struct buffer gathered;
    struct flow_job job;
};

/* May hold `flow`. */
void row_run_read(struct row_run *run, struct contents *contents, struct flow *flow);

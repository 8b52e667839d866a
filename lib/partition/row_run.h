/* Reads a bounded run of rows for the readers of the change log: on the loop if they are in memory,
 * and otherwise on another thread, as they were at the call. */
#pragma once

#include "base/buffer.h"
#include "host/offload.h"
#include "store/kv.h"

struct read_row {
    struct bytes key, value;
};

struct row_run {
    /* The caller sets these. */
    struct kv *kv;
    struct arena *arena; /* for the rows; not to be used meanwhile */
    struct range range;
    size_t row_limit, byte_limit; /* it ends with the row that reaches either */

    struct read_row *rows;
    size_t count;
    size_t bytes;
    bool exhausted;       /* the range has no more */
    struct kv_view *view; /* not NULL, from the call on, if it is read on another thread */

    struct buffer gathered;
    struct flow_job job;
};

/* May hold `flow`. */
void row_run_read(struct row_run *run, struct flow *flow);

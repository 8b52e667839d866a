/* Reads ranges of any size as it was at one moment, off the loop, a bounded piece at a time. */
#pragma once

#include "base/buffer.h"
#include "host/offload.h"
#include "partition/contents.h"

struct walk {
    /* Runs on another thread. Returns false to end the walk. */
    bool (*visit)(struct walk *walk, struct bytes key, struct bytes value);
    bool ended;

    struct contents_view view;
    struct arena arena;
    struct spans spans;
    size_t span;
    struct buffer next; /* where to go on in that one; empty for its start */
    size_t bytes;       /* visited by the latest step */
    size_t byte_limit;
    struct flow_job job;
};

/* Takes the view now. */
void walk_begin(struct walk *walk, struct contents *contents, struct spans spans,
                bool (*visit)(struct walk *, struct bytes, struct bytes));
/* Takes over a view. */
void walk_begin_in(struct walk *walk, struct contents_view view, struct spans spans,
                   bool (*visit)(struct walk *, struct bytes, struct bytes));
/* Holds `flow` while about `bytes` more are visited. */
void walk_step(struct walk *walk, size_t bytes, struct flow *flow);
/* Also for a zeroed walk. */
void walk_end(struct walk *walk);

/* How well a cluster served its clients, worked out from their history. Times are on its clock. */
#pragma once

#include "chaos/history.h"

/* One fault, from its injection until the cluster was whole again. */
struct episode {
    size_t kind;
    uint64_t nodes; /* BIT() of each that it touched */
    uint64_t began_us, healed_us, ended_us;
};

struct share {
    uint64_t answered, requests;
};

struct figures {
    uint64_t episodes;
    struct share all;
    struct share spared; /* the requests to nodes that the fault left alone */
    /* The longest that a write of an item waited at such a node, or that none was acknowledged at
     * any node. The first shows the loss of one partition among many. */
    uint64_t pause_us;
};

/* Fills one entry of `figures` for each episode, from the requests that overlap it, and one more
 * from those that overlap none. The episodes are in order and apart, and no event is pending. */
void figures_measure(const struct history *history, const struct episode *episodes, size_t count,
                     struct figures *figures);
void figures_add(struct figures *total, const struct figures *part);
/* A percentage that is rounded down, so that only all is 100%; a dash if there were no requests. */
const char *share_text(struct arena *arena, struct share share);

/* A value for each step of time. */
struct timeline {
    size_t count;
    uint64_t step_us;
    double *answered_per_s, *unanswered_per_s;      /* by when they ended */
    double *median_ms, *percentile99_ms, *worst_ms; /* by when they began; NAN if none did */
};

/* Has a bounded number of steps, however long the history. `start_us` is before every event. */
struct timeline timeline_measure(struct arena *arena, const struct history *history,
                                 uint64_t start_us);

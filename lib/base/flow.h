/* Runs a multi-step asynchronous job, one step at a time.
 *
 * Threads:  a flow stays on the loop that started it.
 * Order:    a step may start operations, each of which holds the flow. The next step runs when all
 *           have released it, never from inside a start, cancel or release call.
 * Lifetime: the caller owns the flow until `done`, which runs once, with nothing pending. */
#pragma once

#include "base/loop.h"

/* What a step returns in place of a next step. Any step may fail, so TRY works inside one; the
 * error itself is the job's own to keep. */
enum {
    FLOW_FAILED = -1,
    FLOW_DONE = 63,
};

struct flow;

struct flow_step {
    const char *name;
    int (*run)(struct flow *flow); /* returns the next step */
    uint64_t successors;           /* BIT() of each that it may return */
};

struct flow {
    struct loop *loop;
    const struct flow_step *steps;
    void (*done)(struct flow *flow);
    int next; /* in `done`: FLOW_DONE or FLOW_FAILED */
    unsigned holds;
    bool cancelled; /* for steps to notice; they still decide how to end */
    struct task task;
    struct timer timer;
};

/* Step 0 runs later in this turn. */
void flow_start(struct flow *flow, struct loop *loop, const struct flow_step *steps,
                void (*done)(struct flow *));
void flow_hold(struct flow *flow);
void flow_release(struct flow *flow);
/* Holds the flow for `delay_ms`, or until flow_wake. At most once a step. */
void flow_sleep(struct flow *flow, uint64_t delay_ms);
/* Ends a sleep early. Does nothing to a flow that is not asleep. */
void flow_wake(struct flow *flow);
/* Sets `cancelled` and wakes the flow. */
void flow_cancel(struct flow *flow);

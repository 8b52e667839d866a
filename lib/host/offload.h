/* A job as one operation of a flow. */
#pragma once

#include "base/flow.h"
#include "host/host.h"

struct flow_job {
    struct job job;
    struct flow *flow;
};

static inline void flow_job_done(struct job *job)
{
    flow_release(CONTAINER_OF(job, struct flow_job, job)->flow);
}

/* Holds `flow` until `work` has run on a thread of `lane`. */
static inline void flow_offload(struct flow *flow, enum lane lane, struct flow_job *job,
                                void (*work)(struct job *))
{
    job->flow = flow;
    flow_hold(flow);
    loop_offload(flow->loop, lane, &job->job, work, flow_job_done);
}

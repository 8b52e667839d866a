#include "partition/misses.h"

#include "base/memory.h"

enum {
    QUICK_US = 60, /* less than any disk takes */
    MOST_COMPANIONS = 15,
};

struct bundle {
    struct job job;
    struct misses *misses;
    struct list jobs;
    uint64_t took_us;
};

static void bundle_work(struct job *job)
{
    struct bundle *bundle = CONTAINER_OF(job, struct bundle, job);
    struct host *host = loop_host(job->loop);
    uint64_t began_us = host_monotonic_us(host);
    LIST_EACH (each, &bundle->jobs, struct job, task.node)
        each->work(each);
    bundle->took_us = host_monotonic_us(host) - began_us;
}

static void bundle_done(struct job *job)
{
    struct bundle *bundle = CONTAINER_OF(job, struct bundle, job);
    size_t *companions = &bundle->misses->companions;
    *companions = bundle->took_us <= QUICK_US * bundle->jobs.count
                      ? MIN(*companions + 1, MOST_COMPANIONS)
                      : *companions / 2;
    for (struct job *each; (each = LIST_POP(&bundle->jobs, struct job, task.node));)
        each->done(each);
    memory_free(bundle);
}

static void send_gathered(struct task *task)
{
    struct misses *misses = CONTAINER_OF(task, struct misses, send);
    struct bundle *bundle = NEW(struct bundle);
    bundle->misses = misses;
    list_move_all(&bundle->jobs, &misses->gathered);
    task_cancel(task);
    loop_offload(misses->loop, LANE_READ, &bundle->job, bundle_work, bundle_done);
}

void misses_add(struct misses *misses, struct job *job, void (*work)(struct job *),
                void (*done)(struct job *))
{
    *job = (struct job){.loop = misses->loop, .work = work, .done = done};
    list_push(&misses->gathered, &job->task.node);
    if (misses->gathered.count > misses->companions)
        send_gathered(&misses->send);
    else
        loop_defer(misses->loop, LOOP_BATCH, &misses->send, send_gathered);
}

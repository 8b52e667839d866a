/* Deletes replicas that this node no longer has, many with one flush.
 *
 * The order survives a crash at any point. First the rows go, durably, leaving a marker, so that
 * the log is never replayed onto nothing. Then the log goes, durably. Only then do the marker and
 * the reservation go, so that no other replica can come to share the range with a part of this one.
 */
#include "partition/internal.h"

#include "base/memory.h"
#include "item/key.h"

#include <stdlib.h>

enum {
    GATHER_MS = 20
};

#define WORTH_COMPACTING_BYTES (256 * KIB)

struct doomed {
    Pb__ReplicaState *state;
    struct group *group;
};

struct remover {
    struct flow flow;
    struct replicas *replicas;
    struct buffer waiting; /* of struct doomed */
    struct doomed *doomed;
    size_t count;
    struct flow_job job;
    struct sync_wait wait;
};

enum {
    REMOVE_GATHER,
    REMOVE_ROWS,
    REMOVE_LOGS,
    REMOVE_MARKERS,
    REMOVE_RELEASE
};

static int remove_gather(struct flow *flow)
{
    flow_sleep(flow, GATHER_MS);
    return REMOVE_ROWS;
}

static void write_for_all(struct remover *remover,
                          void (*change)(struct kv_batch *, const Pb__ReplicaState *))
{
    struct kv_batch *batch = kv_batch_create();
    for (size_t i = 0; i < remover->count; i++)
        change(batch, remover->doomed[i].state);
    kv_write(remover->replicas->storage->kv, batch, KV_DISK);
    kv_batch_destroy(batch);
}

static void rows_work(struct job *job)
{
    struct remover *remover = CONTAINER_OF(job, struct remover, job.job);
    write_for_all(remover, state_mark_removed);
    kv_flush(remover->replicas->storage->kv);
}

static int remove_rows(struct flow *flow)
{
    struct remover *remover = CONTAINER_OF(flow, struct remover, flow);
    remover->doomed = (struct doomed *)remover->waiting.data;
    remover->count = remover->waiting.size / sizeof(struct doomed);
    remover->waiting = (struct buffer){0};
    flow_offload(flow, LANE_BULK, &remover->job, rows_work);
    return REMOVE_LOGS;
}

static int remove_logs(struct flow *flow)
{
    struct remover *remover = CONTAINER_OF(flow, struct remover, flow);
    for (size_t i = 0; i < remover->count; i++)
        group_destroy(remover->doomed[i].group);
    consensus_await_sync(remover->replicas->consensus, &remover->wait, flow);
    return REMOVE_MARKERS;
}

static void markers_work(struct job *job)
{
    write_for_all(CONTAINER_OF(job, struct remover, job.job), state_delete_marker);
}

static int remove_markers(struct flow *flow)
{
    flow_offload(flow, LANE_BULK, &CONTAINER_OF(flow, struct remover, flow)->job, markers_work);
    return REMOVE_RELEASE;
}

static int by_start(const void *a, const void *b)
{
    return bytes_compare(from_field(((const struct doomed *)a)->state->start),
                         from_field(((const struct doomed *)b)->state->start));
}

/* Gives the disk space back. Nothing waits for it. */
struct sweep {
    struct job job;
    struct kv *kv;
    struct doomed *doomed;
    size_t count;
};

/* A deleted table is swept as one span. */
static void sweep_work(struct job *job)
{
    struct sweep *sweep = CONTAINER_OF(job, struct sweep, job);
    qsort(sweep->doomed, sweep->count, sizeof *sweep->doomed, by_start);
    for (size_t i = 0; i < sweep->count;) {
        struct range span = state_range(sweep->doomed[i].state);
        uint64_t bytes = 0;
        do {
            span.end = from_field(sweep->doomed[i].state->end);
            bytes += sweep->doomed[i++].state->progress->item_bytes;
        } while (i < sweep->count && sweep->doomed[i - 1].state->dropped &&
                 key_table_id(from_field(sweep->doomed[i].state->start)) ==
                     key_table_id(span.start));
        if (bytes >= WORTH_COMPACTING_BYTES)
            kv_compact(sweep->kv, span);
    }
}

static void sweep_done(struct job *job)
{
    struct sweep *sweep = CONTAINER_OF(job, struct sweep, job);
    for (size_t i = 0; i < sweep->count; i++)
        message_free(sweep->doomed[i].state);
    memory_free(sweep->doomed);
    memory_free(sweep);
}

static int remove_release(struct flow *flow)
{
    struct remover *remover = CONTAINER_OF(flow, struct remover, flow);
    struct storage *storage = remover->replicas->storage;
    for (size_t i = 0; i < remover->count; i++)
        storage_release(storage, state_range(remover->doomed[i].state));
    struct sweep *sweep = NEW(struct sweep);
    *sweep = (struct sweep){.kv = storage->kv, .doomed = remover->doomed, .count = remover->count};
    loop_offload(flow->loop, LANE_SWEEP, &sweep->job, sweep_work, sweep_done);
    return remover->waiting.size ? REMOVE_GATHER : FLOW_DONE;
}

static const struct flow_step remove_steps[] = {
    [REMOVE_GATHER] = {"gather", remove_gather, BIT(REMOVE_ROWS)},
    [REMOVE_ROWS] = {"rows", remove_rows, BIT(REMOVE_LOGS)},
    [REMOVE_LOGS] = {"logs", remove_logs, BIT(REMOVE_MARKERS)},
    [REMOVE_MARKERS] = {"markers", remove_markers, BIT(REMOVE_RELEASE)},
    [REMOVE_RELEASE] = {"release", remove_release, BIT(REMOVE_GATHER) | BIT(FLOW_DONE)},
};

static void remove_done(struct flow *flow)
{
    struct remover *remover = CONTAINER_OF(flow, struct remover, flow);
    remover->replicas->remover = NULL;
    memory_free(remover);
}

void removal_add(struct replicas *replicas, Pb__ReplicaState *state, struct group *group)
{
    if (!replicas->remover) {
        replicas->remover = NEW(struct remover);
        replicas->remover->replicas = replicas;
        flow_start(&replicas->remover->flow, replicas->loop, remove_steps, remove_done);
    }
    buffer_add(&replicas->remover->waiting,
               bytes_of(&(struct doomed){state, group}, sizeof(struct doomed)));
}

/* Deletes replicas that this node no longer has, many with one flush.
 *
 * The order survives a crash at any point, after which the marker starts it again. First a marker
 * replaces the state, so that the log is never replayed onto nothing, and the rows go, durably.
 * Then the log goes, durably. Only then do the marker and the reservation go, so that no other
 * replica can come to share the range with a part of this one. */
#include "partition/internal.h"

#include "base/memory.h"
#include "item/key.h"
#include "partition/walk.h"

#include <stdlib.h>

enum {
    GATHER_MS = 20
};

#define WORTH_COMPACTING_BYTES (256 * KIB)
#define STEP_BYTES (4 * MIB)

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
    size_t emptied; /* how many of them have no rows left */
    struct walk walk;
    struct kv_batch *batch;
    struct flow_job job;
    struct sync_wait wait;
};

enum {
    REMOVE_GATHER,
    REMOVE_MARK,
    REMOVE_FIND,
    REMOVE_ROWS,
    REMOVE_LOGS,
    REMOVE_MARKERS,
    REMOVE_RELEASE
};

static int remove_gather(struct flow *flow)
{
    flow_sleep(flow, GATHER_MS);
    return REMOVE_MARK;
}

static void write_work(struct job *job)
{
    struct remover *remover = CONTAINER_OF(job, struct remover, job.job);
    kv_write(remover->replicas->storage->kv, remover->batch, KV_DISK);
}

static void write_for_all(struct remover *remover,
                          void (*change)(struct kv_batch *, const Pb__ReplicaState *))
{
    for (size_t i = 0; i < remover->count; i++)
        change(remover->batch, remover->doomed[i].state);
    flow_offload(&remover->flow, LANE_BULK, &remover->job, write_work);
}

static int remove_mark(struct flow *flow)
{
    struct remover *remover = CONTAINER_OF(flow, struct remover, flow);
    remover->doomed = (struct doomed *)remover->waiting.data;
    remover->count = remover->waiting.size / sizeof(struct doomed);
    remover->emptied = 0;
    remover->waiting = (struct buffer){0};
    write_for_all(remover, state_mark_removed);
    return REMOVE_FIND;
}

static bool delete_row(struct walk *walk, struct bytes key, struct bytes value)
{
    (void)value;
    kv_batch_delete(CONTAINER_OF(walk, struct remover, walk)->batch, key);
    return true;
}

static void flush_work(struct job *job)
{
    kv_flush(CONTAINER_OF(job, struct remover, job.job)->replicas->storage->kv);
}

static int remove_find(struct flow *flow)
{
    struct remover *remover = CONTAINER_OF(flow, struct remover, flow);
    while (remover->emptied < remover->count && remover->doomed[remover->emptied].state->dropped)
        remover->emptied++;
    if (remover->emptied == remover->count) {
        flow_offload(flow, LANE_BULK, &remover->job, flush_work);
        return REMOVE_LOGS;
    }
    SCOPED_ARENA(arena);
    if (!remover->walk.view.stored)
        walk_begin_in(&remover->walk, contents_view_of_store(remover->replicas->storage->kv),
                      state_spans(&arena, remover->doomed[remover->emptied].state), delete_row);
    walk_step(&remover->walk, STEP_BYTES, flow);
    return REMOVE_ROWS;
}

static int remove_rows(struct flow *flow)
{
    struct remover *remover = CONTAINER_OF(flow, struct remover, flow);
    if (remover->walk.ended) {
        walk_end(&remover->walk);
        remover->emptied++;
    }
    flow_offload(flow, LANE_BULK, &remover->job, write_work);
    return REMOVE_FIND;
}

static int remove_logs(struct flow *flow)
{
    struct remover *remover = CONTAINER_OF(flow, struct remover, flow);
    for (size_t i = 0; i < remover->count; i++)
        group_destroy(remover->doomed[i].group);
    consensus_await_sync(remover->replicas->consensus, &remover->wait, flow);
    return REMOVE_MARKERS;
}

static int remove_markers(struct flow *flow)
{
    write_for_all(CONTAINER_OF(flow, struct remover, flow), state_delete_marker);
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
    for (size_t i = 0; i < sweep->count; i++) {
        const Pb__ReplicaState *state = sweep->doomed[i].state;
        SCOPED_ARENA(arena);
        struct spans spans = state_spans(&arena, state);
        for (size_t j = 1; (state->n_feeds || spans.count > 2) && j < spans.count; j++)
            kv_compact(sweep->kv, spans.ranges[j]);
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
    [REMOVE_GATHER] = {"gather", remove_gather, BIT(REMOVE_MARK)},
    [REMOVE_MARK] = {"mark", remove_mark, BIT(REMOVE_FIND)},
    [REMOVE_FIND] = {"find", remove_find, BIT(REMOVE_ROWS) | BIT(REMOVE_LOGS)},
    [REMOVE_ROWS] = {"rows", remove_rows, BIT(REMOVE_FIND)},
    [REMOVE_LOGS] = {"logs", remove_logs, BIT(REMOVE_MARKERS)},
    [REMOVE_MARKERS] = {"markers", remove_markers, BIT(REMOVE_RELEASE)},
    [REMOVE_RELEASE] = {"release", remove_release, BIT(REMOVE_GATHER) | BIT(FLOW_DONE)},
};

static void remove_done(struct flow *flow)
{
    struct remover *remover = CONTAINER_OF(flow, struct remover, flow);
    remover->replicas->remover = NULL;
    kv_batch_destroy(remover->batch);
    memory_free(remover);
}

void removal_add(struct replicas *replicas, Pb__ReplicaState *state, struct group *group)
{
    if (!replicas->remover) {
        replicas->remover = NEW(struct remover);
        replicas->remover->replicas = replicas;
        replicas->remover->batch = kv_batch_create();
        flow_start(&replicas->remover->flow, replicas->loop, remove_steps, remove_done);
    }
    buffer_add(&replicas->remover->waiting,
               bytes_of(&(struct doomed){state, group}, sizeof(struct doomed)));
}

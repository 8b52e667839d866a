#include "partition/row_run.h"

#include "item/key.h"

static bool keep_row(void *context, struct bytes key, struct bytes value)
{
    struct row_run *run = context;
    struct read_row row = {arena_copy(run->arena, key), arena_copy(run->arena, value)};
    buffer_add(&run->gathered, bytes_of(&row, sizeof row));
    run->bytes += key.size + value.size;
    run->exhausted = ++run->count < run->row_limit && run->bytes < run->byte_limit;
    return run->exhausted;
}

static bool gather(struct row_run *run, enum kv_reach reach)
{
    if (run->count)
        run->range.start = key_after(
            run->arena, ((const struct read_row *)run->gathered.data)[run->count - 1].key);
    if (kv_scan(run->kv, &(struct kv_scan){run->view, reach, run->range, false, keep_row, run}) !=
        KV_OK)
        return false;
    run->rows = (struct read_row *)buffer_give_to(&run->gathered, run->arena).data;
    return true;
}

static void gather_work(struct job *job)
{
    struct row_run *run = CONTAINER_OF(job, struct row_run, job.job);
    gather(run, KV_DISK);
    kv_view_release(run->kv, run->view);
}

void row_run_read(struct row_run *run, struct flow *flow)
{
    run->count = run->bytes = 0;
    run->exhausted = true;
    run->view = NULL;
    if (gather(run, KV_MEMORY))
        return;
    run->view = kv_view_take(run->kv);
    flow_offload(flow, LANE_READ, &run->job, gather_work);
}

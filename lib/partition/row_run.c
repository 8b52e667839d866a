#include "partition/row_run.h"

#include "item/key.h"

static bool keep_row(void *context, struct bytes key, struct bytes value)
{
    struct row_run *run = context;
    struct row row = {arena_copy(run->arena, key), arena_copy(run->arena, value)};
    buffer_add(&run->gathered, bytes_of(&row, sizeof row));
    run->bytes += key.size + value.size;
    run->exhausted = ++run->count < run->row_limit && run->bytes < run->byte_limit;
    return run->exhausted;
}

/* Of what is yet to be read. */
static struct kv_scan scan_of(struct row_run *run, enum kv_reach reach)
{
    if (run->count)
        run->range.start =
            key_after(run->arena, ((const struct row *)run->gathered.data)[run->count - 1].key);
    return (struct kv_scan){NULL, reach, run->range, false, keep_row, run};
}

static void finish(struct row_run *run)
{
    run->rows = (struct row *)buffer_give_to(&run->gathered, run->arena).data;
}

static void gather_work(struct job *job)
{
    struct row_run *run = CONTAINER_OF(job, struct row_run, job.job);
    struct kv_scan scan = scan_of(run, KV_DISK);
    contents_view_scan(&run->view, &scan);
    contents_view_release(&run->view);
    finish(run);
}

void row_run_read(struct row_run *run, struct contents *contents, struct flow *flow)
{
    run->count = run->bytes = 0;
    run->exhausted = true;
    struct kv_scan scan = scan_of(run, KV_MEMORY);
    run->left_loop = contents_scan(contents, &scan) != KV_OK;
    if (!run->left_loop) {
        finish(run);
        return;
    }
    run->view = contents_view_take(contents, range_has_items(run->range));
    flow_offload(flow, LANE_READ, &run->job, gather_work);
}

#include "partition/walk.h"

void walk_begin(struct walk *walk, struct kv *kv, struct range range,
                bool (*visit)(struct walk *, struct bytes, struct bytes))
{
    *walk = (struct walk){.visit = visit, .kv = kv, .view = kv_view_take(kv)};
    buffer_add(&walk->next, range.start);
    buffer_add(&walk->end, range.end);
}

static bool visit_row(void *context, struct bytes key, struct bytes value)
{
    struct walk *walk = context;
    if (walk->bytes >= walk->byte_limit) {
        buffer_set(&walk->next, key);
        walk->ended = false;
        return false;
    }
    walk->bytes += key.size + value.size;
    return walk->visit(walk, key, value);
}

static void step_work(struct job *job)
{
    struct walk *walk = CONTAINER_OF(job, struct walk, job.job);
    SCOPED_BUFFER(start);
    buffer_add(&start, buffer_bytes(&walk->next));
    walk->bytes = 0;
    walk->ended = true;
    kv_scan(walk->kv, &(struct kv_scan){.view = walk->view,
                                        .reach = KV_BULK,
                                        .range = {buffer_bytes(&start), buffer_bytes(&walk->end)},
                                        .visit = visit_row,
                                        .context = walk});
}

void walk_step(struct walk *walk, size_t bytes, struct flow *flow)
{
    walk->byte_limit = bytes;
    flow_offload(flow, LANE_BULK, &walk->job, step_work);
}

void walk_end(struct walk *walk)
{
    if (walk->view)
        kv_view_release(walk->kv, walk->view);
    buffer_free(&walk->next);
    buffer_free(&walk->end);
    *walk = (struct walk){0};
}

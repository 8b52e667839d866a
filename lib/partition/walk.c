#include "partition/walk.h"

void walk_begin_in(struct walk *walk, struct contents_view view, struct spans spans,
                   bool (*visit)(struct walk *, struct bytes, struct bytes))
{
    *walk = (struct walk){.visit = visit, .view = view};
    walk->spans = arena_copy_spans(&walk->arena, &spans);
}

void walk_begin(struct walk *walk, struct contents *contents, struct spans spans,
                bool (*visit)(struct walk *, struct bytes, struct bytes))
{
    walk_begin_in(walk, contents_view_take(contents, true), spans, visit);
}

static bool visit_row(void *context, struct bytes key, struct bytes value)
{
    struct walk *walk = context;
    if (walk->bytes >= walk->byte_limit) {
        buffer_set(&walk->next, key);
        return false;
    }
    walk->bytes += key.size + value.size;
    walk->ended = !walk->visit(walk, key, value);
    return !walk->ended;
}

static void step_work(struct job *job)
{
    struct walk *walk = CONTAINER_OF(job, struct walk, job.job);
    walk->bytes = 0;
    do {
        SCOPED_BUFFER(start);
        start = walk->next;
        walk->next = (struct buffer){0};
        struct range range = walk->spans.ranges[walk->span];
        if (start.size)
            range.start = buffer_bytes(&start);
        contents_view_scan(&walk->view,
                           &(struct kv_scan){NULL, KV_BULK, range, false, visit_row, walk});
        walk->ended |= !walk->next.size && ++walk->span == walk->spans.count;
    } while (!walk->ended && !walk->next.size);
}

void walk_step(struct walk *walk, size_t bytes, struct flow *flow)
{
    walk->byte_limit = bytes;
    flow_offload(flow, LANE_BULK, &walk->job, step_work);
}

void walk_end(struct walk *walk)
{
    contents_view_release(&walk->view);
    buffer_free(&walk->next);
    arena_free(&walk->arena);
    *walk = (struct walk){0};
}

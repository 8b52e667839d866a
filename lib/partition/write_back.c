/* Gives the store the rows of closed stashes, in key order, which makes them cheap to insert. It
 * writes a little in each turn of the loop: there no newer write of a row can be overtaken. */
#include "partition/row_keeper.h"

enum {
    MOST_SORTED_ON_LOOP = 256,
    ROW_WORK = 1024, /* of inserting a row, as the bytes that take as long */
    TURN_WORK = 128 * 1024,
    PAUSE_MS = 2, /* so that it leaves most of a core to requests, also one that is shared */
};

enum {
    BACK_SORT,
    BACK_SORTED,
    BACK_WRITE,
};

static struct row_keeper *keeper_of(struct flow *flow)
{
    return CONTAINER_OF(flow, struct row_keeper, flow);
}

static struct contents *first_queued(const struct row_keeper *keeper)
{
    return LIST_ITEM(keeper->queue.first, struct contents, in_queue);
}

static void sort_work(struct job *job)
{
    stash_sort(CONTAINER_OF(job, struct row_keeper, job.job)->sorting);
}

static int back_sort(struct flow *flow)
{
    struct row_keeper *keeper = keeper_of(flow);
    const struct contents *contents = first_queued(keeper);
    if (!contents)
        return FLOW_DONE;
    struct stash *oldest = contents->stashes[0];
    if (!oldest->sorted && oldest->rows.count > MOST_SORTED_ON_LOOP) {
        keeper->sorting = stash_hold(oldest); /* its replica may go meanwhile */
        flow_offload(flow, LANE_BULK, &keeper->job, sort_work);
        return BACK_SORTED;
    }
    if (!oldest->sorted)
        stash_sort(oldest);
    return BACK_WRITE;
}

static int back_sorted(struct flow *flow)
{
    stash_release(keeper_of(flow)->sorting);
    return BACK_SORT;
}

static void drop_oldest(struct contents *contents)
{
    stash_release(contents->stashes[0]);
    memmove(contents->stashes, contents->stashes + 1,
            --contents->stash_count * sizeof(struct stash *));
    contents->written = 0;
    list_remove(&contents->in_queue);
    if (--contents->closed_count)
        list_push(&contents->keeper->queue, &contents->in_queue);
}

/* False if the store would not take them. */
static bool write_some(struct row_keeper *keeper, struct contents *contents)
{
    const struct stash *oldest = contents->stashes[0];
    size_t end = contents->written;
    for (; end < oldest->rows.count && keeper->turn_work < TURN_WORK; end++) {
        struct row row = stash_row(oldest, end);
        keeper->turn_work += ROW_WORK + row.value.size;
        if (row.value.size)
            kv_batch_put(keeper->batch, row.key, row.value);
    }
    if (end == oldest->rows.count)
        state_put_progress(keeper->batch, (*contents->state)->partition,
                           *(*contents->state)->progress,
                           contents->stash_count > 1 ? contents->stashes[1]->first_index : 0);
    if (kv_write(keeper->storage->kv, keeper->batch, KV_MEMORY) != KV_OK)
        return false;
    for (; contents->written < end; contents->written++) {
        struct row row = stash_row(oldest, contents->written);
        if (row.value.size)
            row_cache_written(keeper->cache, &contents->cached, row.key, row.value);
    }
    if (end == oldest->rows.count)
        drop_oldest(contents);
    return true;
}

static bool must_hurry(const struct row_keeper *keeper)
{
    const struct storage *storage = keeper->storage;
    return keeper->holds_up_split || storage->held_bytes > storage->limits.held_bytes / 2 * 3;
}

static int back_write(struct flow *flow)
{
    struct row_keeper *keeper = keeper_of(flow);
    bool taken = write_some(keeper, first_queued(keeper));
    if (!taken || keeper->turn_work >= TURN_WORK) {
        keeper->turn_work = 0;
        flow_sleep(flow, taken && must_hurry(keeper) ? 0 : PAUSE_MS);
    }
    return BACK_SORT;
}

static const struct flow_step back_steps[] = {
    [BACK_SORT] = {"sort", back_sort, BIT(BACK_SORTED) | BIT(BACK_WRITE) | BIT(FLOW_DONE)},
    [BACK_SORTED] = {"sorted", back_sorted, BIT(BACK_SORT)},
    [BACK_WRITE] = {"write", back_write, BIT(BACK_SORT)},
};

static void back_done(struct flow *flow)
{
    keeper_of(flow)->writes_back = keeper_of(flow)->holds_up_split = false;
}

void contents_write_back(struct contents *contents)
{
    struct row_keeper *keeper = contents->keeper;
    contents->closed_count = contents->stash_count;
    if (!contents->closed_count || !contents->running)
        return;
    if (!contents->in_queue.list)
        list_push(&keeper->queue, &contents->in_queue);
    if (!keeper->writes_back)
        flow_start(&keeper->flow, keeper->loop, back_steps, back_done);
    keeper->writes_back = true;
}

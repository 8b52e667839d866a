/* Gets and pages, on any replica. A read runs on the loop as far as memory takes it, and otherwise
 * on another thread, in a view of the store that is taken in the same turn as the check of its
 * range. */
#include "partition/internal.h"

#include "item/capacity.h"
#include "item/key.h"
#include "partition/evaluate.h"

enum {
    MAX_READS_OFF_LOOP = 256,
};

#define LOOP_PAGE_WORK (128 * KIB) /* the rest of a page is read off the loop */

struct read {
    struct flow flow;
    struct visit *visit;
    struct confirmation confirmation;
    struct flow_job job;
    struct contents *contents; /* until it leaves the loop */
    struct contents_view view; /* from then on */

    bool has_mark, has_item; /* each once it has been read, even if it is absent */
    struct bytes mark, item;
    Pb__GetResult got;
    size_t get_work;

    struct page *page;
    Pb__KeySchema key_schema; /* the replica's, until the read leaves the loop and takes a copy */
    Pb__Table *fetch_from; /* for a local index's rows: as much as it takes to find their items */
    struct range rest;     /* of the range, in this partition */
    struct buffer last_key;
    bool paused; /* to leave the loop */
    Pb__RangeResult paged;
};

enum {
    READ_CONFIRM,
    READ_MEMORY,
    READ_COUNT
};

/* Where the read starts; a page in reverse starts just below this. */
static struct bytes first_key(const Pb__PartitionRequest *request)
{
    if (request->get)
        return from_field(request->get->key);
    return from_field(request->range->reverse ? request->range->end : request->range->start);
}

static struct replica *holder(struct visit *visit)
{
    const Pb__PartitionRequest *request = visit->request;
    return visit_holder(visit, first_key(request), !request->get && request->range->reverse);
}

static int read_confirm(struct flow *flow)
{
    struct read *read = CONTAINER_OF(flow, struct read, flow);
    const Pb__PartitionRequest *request = read->visit->request;
    struct replica *replica = holder(read->visit);
    if (!replica)
        return FLOW_DONE;
    /* A replica that is far behind serves eventual reads only when nobody can do better. */
    read->confirmation.confirmed =
        !request->consistent && replica->state->progress->applied_index >= request->index &&
        (group_is_current(replica->group) || !group_has_quorum(replica->group));
    if (!read->confirmation.confirmed)
        group_confirm(replica->group, &read->confirmation, flow);
    return READ_MEMORY;
}

/* False if that would block the loop. */
static bool get_row(const struct read *read, struct bytes key, struct bytes *value)
{
    struct visit *visit = read->visit;
    if (read->contents)
        return contents_get(read->contents, key, &visit->arena, value) != KV_WOULD_BLOCK;
    *value = contents_view_get(&read->view, KV_DISK, key, &visit->arena);
    return true;
}

/* The transaction that holds the item may have committed, and been seen in its other items; so the
 * read waits for it. A mark that has come since is of one that commits after the read began, and
 * need not be waited for. */
static void check_mark(struct read *read)
{
    struct visit *visit = read->visit;
    const Pb__Mark *mark =
        read->mark.size ? message_unpack(&visit->arena, &pb__mark__descriptor, read->mark) : NULL;
    struct bytes awaited = from_field(visit->request->awaited_attempt);
    if (mark && mark->changes &&
        (!awaited.size || bytes_equal(awaited, from_field(mark->attempt->id)))) {
        visit->answer.status = PB__PARTITION_ANSWER__STATUS__MARKED;
        visit->answer.key = mark->attempt->id;
    }
}

/* Both rows are tried on the loop, so that only one that is the store's is left for the view. */
static bool get_item(struct read *read)
{
    struct visit *visit = read->visit;
    struct bytes key = from_field(visit->request->get->key);
    if (!read->has_mark)
        read->has_mark = get_row(read, space_key(&visit->arena, SPACE_MARKS, key), &read->mark);
    if (!read->has_item)
        read->has_item = get_row(read, key, &read->item);
    if (!read->has_mark || !read->has_item)
        return false;
    check_mark(read);
    if (visit->answer.status)
        return true;
    if (!evaluate_get(&visit->arena, visit->request->get, read->item, &read->got, &read->get_work))
        visit->answer.status = PB__PARTITION_ANSWER__STATUS__UNREADABLE;
    visit->answer.get = &read->got;
    return true;
}

/* Off the loop. An index row without its item would be damage, which the page then reports. */
static bool add_fetched(struct read *read, struct bytes row)
{
    SCOPED_ARENA(arena);
    struct bytes key = NO_BYTES;
    struct bytes item = NO_BYTES;
    struct error error;
    if (key_of_item(&arena, read->fetch_from, row, &key, &error) == 0)
        item = contents_view_get(&read->view, KV_DISK, key, &arena);
    return page_add_fetched(read->page, row, item);
}

static bool add_to_page(void *context, struct bytes key, struct bytes value)
{
    struct read *read = context;
    if (read->fetch_from)
        return add_fetched(read, value);
    if (!page_add(read->page, value))
        return false;
    if (!read->contents)
        return true;
    buffer_set(&read->last_key, key);
    read->paused = page_work(read->page) >= LOOP_PAGE_WORK;
    return !read->paused;
}

static bool fill_page(struct read *read)
{
    struct visit *visit = read->visit;
    bool reverse = visit->request->range->reverse;
    read->paused = false;
    struct kv_scan scan = {
        NULL, read->contents ? KV_MEMORY : KV_DISK, read->rest, reverse, add_to_page, read};
    enum kv_result result = KV_OK;
    if (read->contents)
        result = contents_scan_cached(read->contents, &scan);
    else
        contents_view_scan(&read->view, &scan);
    if (result == KV_OK && !read->paused) {
        if (!page_finish(read->page, &read->paged))
            visit->answer.status = PB__PARTITION_ANSWER__STATUS__UNREADABLE;
        visit->answer.range = &read->paged;
        return true;
    }
    if (read->last_key.size && reverse) {
        read->rest.end = buffer_bytes(&read->last_key);
    } else if (read->last_key.size) {
        buffer_add_byte(&read->last_key, 0);
        read->rest.start = buffer_bytes(&read->last_key);
    }
    return false;
}

/* Where the local index of that number is in the schema; past the end if there is none. */
static size_t local_index_place(const Pb__Schema *schema, uint32_t number)
{
    size_t place = 0;
    for (; place < schema->n_indexes; place++)
        if (!schema->indexes[place]->global && number && --number == 0)
            break;
    return place;
}

static void begin_page(struct read *read, const Pb__ReplicaState *state)
{
    struct visit *visit = read->visit;
    const Pb__Range *range = visit->request->range;
    struct range wanted = {from_field(range->start), from_field(range->end)};
    struct range own = state_range(state);
    read->rest = wanted;
    if (bytes_compare(own.start, wanted.start) > 0)
        visit->answer.key = to_field(read->rest.start = arena_copy(&visit->arena, own.start));
    if (bytes_compare(own.end, wanted.end) < 0)
        visit->answer.key = to_field(read->rest.end = arena_copy(&visit->arena, own.end));
    read->key_schema = *state->schema->key;
    size_t place = local_index_place(state->schema, range->local_index);
    if (place < state->schema->n_indexes) {
        read->key_schema = *state->schema->indexes[place]->row_key;
        read->rest = space_range(&visit->arena, space_of_index(state->schema, place), read->rest);
    }
    if (range->local_index && range->fetches) {
        read->fetch_from = message_new(&visit->arena, &pb__table__descriptor);
        read->fetch_from->id = key_table_id(own.start);
        read->fetch_from->schema = message_new(&visit->arena, &pb__schema__descriptor);
        read->fetch_from->schema->key = message_copy(&visit->arena, state->schema->key);
    }
    read->page = page_begin(&visit->arena, &read->key_schema, range);
}

static bool read_store(struct read *read)
{
    return read->visit->request->get ? get_item(read) : fill_page(read);
}

static void read_work(struct job *job)
{
    read_store(CONTAINER_OF(job, struct read, job.job));
}

static int refuse(struct read *read)
{
    read->visit->answer = (Pb__PartitionAnswer)PB__PARTITION_ANSWER__INIT;
    read->visit->answer.status = PB__PARTITION_ANSWER__STATUS__OVERLOADED;
    return FLOW_DONE;
}

bool read_is_overloaded(const struct visit *visit)
{
    struct replicas *replicas = visit->replicas;
    return replicas_turn(replicas)->read_work > TURN_WORK_MAX ||
           rpc_is_crowded(replicas->rpc, visit->sender);
}

static int read_memory(struct flow *flow)
{
    struct read *read = CONTAINER_OF(flow, struct read, flow);
    struct visit *visit = read->visit;
    struct replicas *replicas = visit->replicas;
    struct replica *replica = holder(visit);
    if (!replica)
        return FLOW_DONE;
    if (!read->confirmation.confirmed) {
        visit->answer.status = PB__PARTITION_ANSWER__STATUS__ELSEWHERE;
        return FLOW_DONE;
    }
    if (read_is_overloaded(read->visit))
        return refuse(read);
    read->contents = &replica->contents;
    read->has_mark = !replica->state->transacts || !visit->request->consistent;
    if (!visit->request->get)
        begin_page(read, replica->state);
    bool complete = !read->fetch_from && read_store(read);
    replicas_turn(replicas)->read_work += read->page ? page_work(read->page) : read->get_work;
    if (complete)
        return READ_COUNT;
    if (replicas->reads_off_loop >= MAX_READS_OFF_LOOP ||
        (read->page && replicas->pages_off_loop >= MAX_PAGES_OFF_LOOP))
        return refuse(read);
    if (read->page)
        read->key_schema = *(Pb__KeySchema *)message_copy(&visit->arena, &read->key_schema);
    replicas->reads_off_loop++;
    replicas->pages_off_loop += read->page != NULL;
    read->view = contents_view_take(
        read->contents, read->page && (read->fetch_from || range_has_items(read->rest)));
    read->contents = NULL;
    if (read->page) {
        flow_offload(flow, LANE_READ, &read->job, read_work);
    } else {
        read->job.flow = flow;
        flow_hold(flow);
        misses_add(&replicas->misses, &read->job.job, read_work, flow_job_done);
    }
    return READ_COUNT;
}

static int read_count(struct flow *flow)
{
    struct read *read = CONTAINER_OF(flow, struct read, flow);
    const Pb__PartitionRequest *request = read->visit->request;
    struct replica *replica = visit_replica(read->visit);
    size_t bytes = request->get ? read->got.item_bytes : page_bytes(&read->paged);
    if (replica)
        load_count(replica, &(struct served){
                                .halves = capacity_read_halves(bytes, request->consistent),
                                .key = first_key(request),
                                .item_bytes = read->got.item_bytes,
                                .range = request->get ? NULL : request->range,
                                .page = request->get ? NULL : &read->paged,
                            });
    return read->view.stored && rpc_is_crowded(read->visit->replicas->rpc, read->visit->sender)
               ? refuse(read)
               : FLOW_DONE;
}

static const struct flow_step read_steps[] = {
    [READ_CONFIRM] = {"confirm", read_confirm, BIT(READ_MEMORY) | BIT(FLOW_DONE)},
    [READ_MEMORY] = {"memory", read_memory, BIT(READ_COUNT) | BIT(FLOW_DONE)},
    [READ_COUNT] = {"count", read_count, BIT(FLOW_DONE)},
};

static void read_done(struct flow *flow)
{
    struct read *read = CONTAINER_OF(flow, struct read, flow);
    struct replicas *replicas = read->visit->replicas;
    if (read->view.stored) {
        contents_view_release(&read->view);
        replicas->reads_off_loop--;
        replicas->pages_off_loop -= read->page != NULL;
    }
    buffer_free(&read->last_key);
    if (read->visit->answer.status)
        visit_answer(read->visit);
    else
        visit_give_answer(read->visit);
}

void read_start(struct visit *visit)
{
    struct read *read = ARENA_NEW(&visit->arena, struct read);
    read->visit = visit;
    flow_start(&read->flow, visit->replicas->loop, read_steps, read_done);
}

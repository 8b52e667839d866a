/* Founds this node's replica of a restored table's partition, by ingesting files.
 *
 * Every member reads the same moment from the store, so all begin alike, as the children of a split
 * do: with rows and a state, and nothing in the log. One that has not by the time the table is
 * active gets a snapshot from the others. */
#include "backup/kinds.h"

#include "backup/reading.h"
#include "backup/scratch.h"
#include "backup/shelf.h"
#include "base/memory.h"
#include "host/offload.h"
#include "item/key.h"
#include "partition/feeds.h"
#include "partition/filling.h"

enum {
    MAX_LOADS = 2, /* a worker */
    RETRY_MS = 1000,
};

#define STEP_BYTES (4 * MIB)

struct load {
    struct flow flow;
    struct backups *backups;
    struct arena arena;
    uint64_t job_id;
    Pb__ReplicaState *state;
    struct reading *reading;
    struct reading_batch batch;
    struct flow_job job;
    struct kv_import *import;
    bool lacks_space, is_staged, is_installed;

    struct filling filling;
    struct scratch others; /* the rows that are no items, until those have all been staged */
    struct buffer next_other;
    size_t step_bytes;

    struct arena report_arena;
    struct caller caller;
    struct order_reply reported;
    bool has_reported;
};

enum {
    LOAD_READ,
    LOAD_STAGE,
    LOAD_INSTALL,
    LOAD_END
};

static struct load *load_of(struct flow *flow)
{
    return CONTAINER_OF(flow, struct load, flow);
}

static struct replicas *replicas_of(const struct backups *backups)
{
    return placement_replicas(backups->placement);
}

static void put_row(struct filling *filling, struct bytes key, struct bytes value)
{
    struct load *load = CONTAINER_OF(filling, struct load, filling);
    if (is_item_key(key))
        load->lacks_space = !kv_import_add(load->import, key, value);
    else
        scratch_put(&load->others, key, value);
}

static void stage_work(struct job *job)
{
    struct load *load = CONTAINER_OF(job, struct load, job.job);
    scratch_write(&load->others);
    if (!load->import) {
        struct spans spans = state_spans(&load->arena, load->state);
        load->import = kv_import_begin(load->others.kv, &spans);
    }
    SCOPED_BUFFER(key);
    struct bytes items = load->batch.items;
    for (struct archived row; archived_next(&items, &row);) {
        archived_key(&key, key_table_id(from_field(load->state->start)), row.key);
        filling_add(&load->filling, buffer_bytes(&key), row.item);
    }
    if (load->batch.is_last)
        filling_end(&load->filling);
}

static bool stage_other(void *context, struct bytes key, struct bytes value)
{
    struct load *load = context;
    if (load->step_bytes >= STEP_BYTES) {
        buffer_set(&load->next_other, key);
        return false;
    }
    load->step_bytes += key.size + value.size;
    load->lacks_space = !kv_import_add(load->import, key, value);
    return true;
}

static void stage_others_work(struct job *job)
{
    struct load *load = CONTAINER_OF(job, struct load, job.job);
    scratch_write(&load->others);
    SCOPED_BUFFER(start);
    start = load->next_other;
    load->next_other = (struct buffer){0};
    load->step_bytes = 0;
    scratch_scan(&load->others, buffer_bytes(&start), stage_other, load);
    load->is_staged = !load->next_other.size;
}

static void install_work(struct job *job)
{
    struct load *load = CONTAINER_OF(job, struct load, job.job);
    load->is_installed =
        kv_import_commit(load->import, state_key(&load->arena, load->state->partition),
                         message_pack(&load->arena, load->state));
    load->lacks_space = !load->is_installed;
    load->import = NULL;
}

static void abandon_work(struct job *job)
{
    kv_import_abandon(CONTAINER_OF(job, struct load, job.job)->import);
}

static int abandon(struct load *load)
{
    if (load->import)
        flow_offload(&load->flow, LANE_BULK, &load->job, abandon_work);
    return LOAD_END;
}

/* NULL unless the restore is still under way. */
static const Pb__Job *job_of(const struct load *load)
{
    const Pb__Job *job = map_get(&placement_catalog(load->backups->placement)->jobs, load->job_id);
    return job && job->state == PB__JOB__STATE__RUNNING ? job : NULL;
}

/* Damage ends the restore, and takes the table with it. Anything else is only shown. */
static void report(struct load *load, const struct error *error)
{
    bool is_damaged = error->type == ERROR_DAMAGED;
    flow_sleep(&load->flow, RETRY_MS);
    if (!job_of(load) || (load->has_reported && !is_damaged))
        return;
    arena_free(&load->report_arena);
    load->has_reported = true;
    Pb__Job job = *job_of(load);
    job.state = is_damaged ? PB__JOB__STATE__FAILED : job.state;
    job.failure = (Pb__Failure *)failure_of_error(&load->report_arena, error);
    host_log(loop_host(load->flow.loop), SEVERITY_WARNING, "restoring %s: %s", job.table_name,
             error->message);
    load->caller.deadline_ms = load->flow.loop->now_ms + ROUTER_PATIENCE_MS;
    router_update_job(&load->caller, &job, &load->reported);
}

static bool is_wanted(const struct load *load)
{
    const struct partition *partition =
        map_get(&placement_catalog(load->backups->placement)->partitions, load->state->partition);
    return partition && partition->record->pristine && !(load->batch.error.type && !job_of(load));
}

static int load_read(struct flow *flow)
{
    struct load *load = load_of(flow);
    if (load->lacks_space || !is_wanted(load))
        return abandon(load);
    reading_next(load->reading, flow, &load->batch);
    return LOAD_STAGE;
}

static int load_stage(struct flow *flow)
{
    struct load *load = load_of(flow);
    if (load->batch.error.type) {
        report(load, &load->batch.error);
        return LOAD_READ;
    }
    flow_offload(flow, LANE_BULK, &load->job, stage_work);
    return load->batch.is_last ? LOAD_INSTALL : LOAD_READ;
}

static int load_install(struct flow *flow)
{
    struct load *load = load_of(flow);
    if (load->is_installed)
        return LOAD_END;
    if (load->lacks_space || !is_wanted(load))
        return abandon(load);
    flow_offload(flow, LANE_BULK, &load->job, load->is_staged ? install_work : stage_others_work);
    return LOAD_INSTALL;
}

static int load_end(struct flow *flow)
{
    struct load *load = load_of(flow);
    if (load->is_installed)
        replicas_adopt(replicas_of(load->backups), load->state);
    else
        replicas_release(replicas_of(load->backups), state_range(load->state));
    if (load->lacks_space) {
        error_format(&load->batch.error, ERROR_DISK_FULL,
                     "A node's disk has no room for the table");
        report(load, &load->batch.error);
    }
    return FLOW_DONE;
}

static const struct flow_step load_steps[] = {
    [LOAD_READ] = {"read", load_read, BIT(LOAD_STAGE) | BIT(LOAD_END)},
    [LOAD_STAGE] = {"stage", load_stage, BIT(LOAD_READ) | BIT(LOAD_INSTALL)},
    [LOAD_INSTALL] = {"install", load_install, BIT(LOAD_INSTALL) | BIT(LOAD_END)},
    [LOAD_END] = {"end", load_end, BIT(FLOW_DONE)},
};

static void load_done(struct flow *flow)
{
    struct load *load = load_of(flow);
    struct backups *backups = load->backups;
    map_remove(&backups->loads, load->state->partition);
    reading_close(load->reading);
    scratch_close(&load->others);
    buffer_free(&load->next_other);
    arena_free(&load->report_arena);
    arena_free(&load->arena);
    memory_free(load);
    loads_review(backups);
}

/* As if the table had been without global indexes until now, so that they are filled. */
static Pb__ReplicaState *first_state(struct arena *arena, const Pb__PartitionRecord *record,
                                     const Pb__Table *table, uint64_t replica)
{
    Pb__ReplicaState *state =
        state_first(arena, message_copy(arena, record->members), record->id,
                    (struct range){arena_copy(arena, from_field(record->start)),
                                   arena_copy(arena, from_field(record->end))});
    state->replica = replica;
    state->schema = message_new(arena, &pb__schema__descriptor);
    feeds_set_schema(arena, state, message_copy(arena, table->schema));
    /* The catalog notes the end of a backfill, and the members may have read it before and after.
     */
    for (size_t i = 0; i < state->schema->n_indexes; i++)
        state->schema->indexes[i]->filling_since = 0;
    return state;
}

static void load_start(struct backups *backups, const Pb__Job *job, const Pb__Table *table,
                       const Pb__PartitionRecord *record, uint64_t replica)
{
    struct load *load = NEW(struct load);
    load->backups = backups;
    load->job_id = job->id;
    load->state = first_state(&load->arena, record, table, replica);
    load->reading = reading_open(backups, job->moment, record_range(record));
    load->filling = (struct filling){.put = put_row, .progress = load->state->progress};
    filling_begin(&load->filling, &load->arena, load->state->schema);
    scratch_open(&load->others, backups);
    load->caller =
        (struct caller){backups->router, &load->flow, &load->report_arena, .deadline_ms = 0};
    map_put(&backups->loads, record->id, load);
    flow_start(&load->flow, backups->loop, load_steps, load_done);
}

static void review_table(struct backups *backups, const Pb__Job *job, const Pb__Table *table)
{
    const struct rpc *rpc = placement_rpc(backups->placement);
    const struct layout *layout =
        map_get(&placement_catalog(backups->placement)->layouts, table->id);
    for (size_t i = 0; i < layout->count && backups->loads.count < MAX_LOADS; i++) {
        const Pb__PartitionRecord *record = layout->partitions[i]->record;
        const Pb__Member *member = membership_find(record->members, rpc_self(rpc));
        if (member && record->pristine && rpc_worker_of(rpc, record->id) == rpc_worker(rpc) &&
            !map_get(&backups->loads, record->id) &&
            replicas_reserve(replicas_of(backups), record_range(record)))
            load_start(backups, job, table, record, member->replica);
    }
}

static void review_later(struct timer *timer)
{
    loads_review(CONTAINER_OF(timer, struct backups, loads_review));
}

void loads_review(struct backups *backups)
{
    const struct catalog *catalog = placement_catalog(backups->placement);
    MAP_EACH (job, &catalog->jobs, Pb__Job) {
        const Pb__Table *table = catalog_table(catalog, job->table);
        if (job->kind != PB__JOB__KIND__RESTORE || !job->moment || !table_is_being_restored(table))
            continue;
        review_table(backups, job, table);
        /* A snapshot that has a range now may yet be abandoned. */
        timer_start(backups->loop, &backups->loads_review, RETRY_MS, review_later);
    }
}

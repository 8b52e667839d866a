/* Frees the oldest segments, in runs, because each run costs a flush of the store.
 *
 * A run starts when the full segments add up to more than `keep_bytes`, and aims to leave half of
 * that. Pins shorten or cancel it, except in the oldest segments of a log that is past its limit.
 * Effects that are held back from the store shorten it by half at most; older ones are written
 * back.
 */
#include "store/wal_internal.h"

#define LEAST_OVERRUN_BYTES (4 * MIB)

enum {
    STEP_SURVEY,
    STEP_FLUSH,
    STEP_CHECKPOINT,
    STEP_RECORD,
    STEP_FREE,
};

static struct wal *wal_of(struct flow *flow)
{
    return CONTAINER_OF(flow, struct wal, reclaimer.flow);
}

/* The size of the live segments before `horizon`, which is no later than the current one. */
static uint64_t bytes_before(const struct wal *wal, uint64_t horizon)
{
    uint64_t bytes = 0;
    for (struct segment *at = wal->reclaimer.first_live; at->number < horizon; at = at->next)
        bytes += at->size;
    return bytes;
}

/* The earliest horizon that frees at least `bytes`, of which there must be that many. */
static uint64_t horizon_freeing(const struct wal *wal, uint64_t bytes)
{
    const struct segment *at = wal->reclaimer.first_live;
    for (uint64_t freed = 0; freed < bytes; at = at->next)
        freed += at->size;
    return at->number;
}

/* Sets the horizons. False if no run is due. */
static bool plan_run(struct wal *wal)
{
    struct reclaimer *reclaimer = &wal->reclaimer;
    /* On a full disk, the only spares to be had are the live segments. */
    uint64_t keep_bytes = wal->supply.starved ? 0 : wal->options.keep_bytes;
    uint64_t limit_bytes =
        wal->supply.starved || reclaimer->short_of_space ? keep_bytes : wal->options.limit_bytes;
    uint64_t bytes = bytes_before(wal, wal->tail.segment->number);
    bool urgent = wal->supply.starved || (reclaimer->short_of_space && !reclaimer->ran_short);
    bool rests = !urgent && wal->tail.written_bytes < reclaimer->rests_until_written;
    if (bytes <= keep_bytes || rests)
        return false;
    reclaimer->horizon = horizon_freeing(wal, bytes - keep_bytes / 2);
    reclaimer->forced_horizon =
        bytes > limit_bytes ? horizon_freeing(wal, bytes - limit_bytes + keep_bytes / 2) : 0;
    reclaimer->due_horizon =
        MAX(reclaimer->forced_horizon, horizon_freeing(wal, (bytes - keep_bytes / 2) / 2));
    return true;
}

static void ask_writers(struct wal *wal, void (*question)(struct task *))
{
    for (unsigned i = 0; i < wal->options.writers; i++) {
        flow_hold(&wal->reclaimer.flow);
        loop_post(wal->writers[i].loop, &wal->writers[i].checkpoint.message, question);
    }
}

static void hear_answer(struct task *message)
{
    flow_release(
        &CONTAINER_OF(message, struct wal_writer, checkpoint.message)->wal->reclaimer.flow);
}

void reclaimer_answer(struct wal_writer *writer)
{
    loop_post(writer->wal->reclaimer.flow.loop, &writer->checkpoint.message, hear_answer);
}

static void job_ended(struct job *job)
{
    flow_release(&CONTAINER_OF(job, struct reclaimer, job)->flow);
}

static void offload(struct flow *flow, enum lane lane, void (*work)(struct job *))
{
    flow_hold(flow);
    loop_offload(flow->loop, lane, &wal_of(flow)->reclaimer.job, work, job_ended);
}

static int survey(struct flow *flow)
{
    struct wal *wal = wal_of(flow);
    wal->reclaimer.rests_until_written = wal->tail.written_bytes;
    wal->reclaimer.overrun_at =
        wal->tail.written_bytes + MAX(2 * wal->options.keep_bytes, LEAST_OVERRUN_BYTES);
    ask_writers(wal, checkpoint_survey);
    return STEP_FLUSH;
}

static void flush_store(struct job *job)
{
    struct wal *wal = CONTAINER_OF(job, struct wal, reclaimer.job);
    wal->options.flush(wal->options.context);
}

static int flush(struct flow *flow)
{
    struct wal *wal = wal_of(flow);
    struct reclaimer *reclaimer = &wal->reclaimer;
    for (unsigned i = 0; i < wal->options.writers; i++)
        reclaimer->horizon = MIN(reclaimer->horizon, wal->writers[i].checkpoint.pinned_segment);
    reclaimer->horizon = MAX(reclaimer->horizon, reclaimer->forced_horizon);
    if (!reclaimer->forced_horizon &&
        bytes_before(wal, reclaimer->horizon) <= wal->options.keep_bytes / 4) {
        reclaimer->overrun_at = 0;
        if (wal->supply.starved) /* since this run was planned */
            reclaimer_poke(wal);
        return FLOW_DONE; /* not worth a flush */
    }
    offload(flow, LANE_BULK, flush_store);
    return STEP_CHECKPOINT;
}

static int checkpoint(struct flow *flow)
{
    wal_of(flow)->reclaimer.overrun_at = 0;
    ask_writers(wal_of(flow), checkpoint_start);
    return STEP_RECORD;
}

static void write_horizon(struct job *job)
{
    struct wal *wal = CONTAINER_OF(job, struct wal, reclaimer.job);
    wal->tail.first_segment = MAX(wal->tail.first_segment, wal->reclaimer.horizon);
    wal->reclaimer.recorded = tail_write(wal);
}

/* So that recovery can tell a freed segment from a lost one. */
static int record(struct flow *flow)
{
    offload(flow, LANE_LOG, write_horizon);
    return STEP_FREE;
}

static int free_segments(struct flow *flow)
{
    struct wal *wal = wal_of(flow);
    struct reclaimer *reclaimer = &wal->reclaimer;
    if (!reclaimer->recorded) {
        flow_sleep(flow, FULL_DISK_RETRY_MS);
        return STEP_RECORD;
    }
    while (reclaimer->first_live->number < reclaimer->horizon)
        reclaimer->first_live = reclaimer->first_live->next;
    /* Checkpoints, however large, neither set off the next run nor take over half the writing. */
    for (unsigned i = 0; i < wal->options.writers; i++)
        reclaimer->rests_until_written +=
            2 * (wal->writers[i].checkpoint.cost_bytes + FILE_BLOCK_SIZE);
    reclaimer_poke(wal);
    return FLOW_DONE;
}

static const struct flow_step steps[] = {
    [STEP_SURVEY] = {"survey", survey, BIT(STEP_FLUSH)},
    [STEP_FLUSH] = {"flush", flush, BIT(STEP_CHECKPOINT) | BIT(FLOW_DONE)},
    [STEP_CHECKPOINT] = {"checkpoint", checkpoint, BIT(STEP_RECORD)},
    [STEP_RECORD] = {"record", record, BIT(STEP_FREE)},
    [STEP_FREE] = {"free", free_segments, BIT(STEP_RECORD) | BIT(FLOW_DONE)},
};

static void run_ended(struct flow *flow)
{
    wal_of(flow)->reclaimer.running = false;
}

void reclaimer_consider(struct wal *wal)
{
    struct reclaimer *reclaimer = &wal->reclaimer;
    if (reclaimer->running || wal->unsettled || !plan_run(wal))
        return;
    reclaimer->running = true;
    reclaimer->ran_short = reclaimer->short_of_space;
    flow_start(&reclaimer->flow, host_loop(wal->directory.host, 0), steps, run_ended);
}

bool wal_is_overrun(const struct wal_writer *writer)
{
    uint64_t overrun_at = writer->wal->reclaimer.overrun_at;
    return overrun_at && writer->wal->tail.written_bytes > overrun_at;
}

void wal_set_short_of_space(struct wal *wal, bool short_of_space)
{
    wal->reclaimer.short_of_space = short_of_space;
    if (short_of_space)
        reclaimer_consider(wal);
}

static void hear_poke(struct task *poke)
{
    struct wal *wal = CONTAINER_OF(poke, struct wal, reclaimer.poke);
    wal->reclaimer.poked = false;
    supply_run(wal);
    reclaimer_consider(wal);
}

void reclaimer_poke(struct wal *wal)
{
    if (!atomic_exchange(&wal->reclaimer.poked, true))
        loop_post(host_loop(wal->directory.host, 0), &wal->reclaimer.poke, hear_poke);
}

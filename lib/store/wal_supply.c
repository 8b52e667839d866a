/* Keeps a spare segment ready, off the log's own thread. Freed segments become spares, up to
 * `keep_bytes` of them, so a log of steady size creates and removes no files. */
#include "store/wal_internal.h"

static uint64_t spare_count(const struct wal *wal)
{
    return wal->supply.newest->number - wal->tail.segment->number;
}

static int add_spare(struct wal *wal, struct segment *old, struct error *error)
{
    struct supply *supply = &wal->supply;
    struct segment *spare = NULL;
    TRY(segment_make(&wal->directory, old, supply->newest->number + 1, &spare, error));
    supply->newest->next = spare;
    supply->newest = spare;
    return 0;
}

static int free_oldest(struct wal *wal, struct error *error)
{
    size_t segment_bytes = wal->options.segment_bytes;
    struct segment *oldest = wal->supply.oldest;
    wal->supply.oldest = oldest->next;
    bool fits = oldest->size >= segment_bytes && oldest->size <= 2 * segment_bytes;
    if (fits && spare_count(wal) * segment_bytes <= wal->options.keep_bytes)
        return add_spare(wal, oldest, error);
    return segment_remove(&wal->directory, oldest, error);
}

static int restock(struct wal *wal, struct error *error)
{
    struct supply *supply = &wal->supply;
    while (supply->oldest->number < supply->first_segment)
        TRY(free_oldest(wal, error));
    bool needed = spare_count(wal) == 0;
    supply->failed =
        needed && segment_draft(&wal->directory, wal->options.segment_bytes, error) < 0;
    if (supply->failed && !supply->starved)
        host_log(wal->directory.host, SEVERITY_WARNING,
                 "the Raft log cannot grow, and gives up its older entries: %s", error->message);
    return needed && !supply->failed ? add_spare(wal, NULL, error) : 0;
}

static void restock_on_lane(struct job *job)
{
    struct wal *wal = CONTAINER_OF(job, struct wal, supply.job);
    struct error error;
    if (restock(wal, &error) < 0)
        host_fail(wal->directory.host, "the Raft log has failed: %s", error.message);
}

static void restocked(struct job *job)
{
    struct wal *wal = CONTAINER_OF(job, struct wal, supply.job);
    struct supply *supply = &wal->supply;
    supply->busy = false;
    supply->starved = supply->failed;
    if (supply->wanted_again)
        supply_run(wal);
    if (supply->starved)
        reclaimer_consider(wal);
}

void supply_run(struct wal *wal)
{
    struct supply *supply = &wal->supply;
    supply->wanted_again = supply->busy;
    if (supply->busy)
        return;
    supply->busy = true;
    supply->first_segment = wal->reclaimer.first_live->number;
    loop_offload(host_loop(wal->directory.host, 0), LANE_BULK, &supply->job, restock_on_lane,
                 restocked);
}

#include "node/space.h"

#include "host/file.h"

enum {
    /* Too soon for the log to have used what was free. It cannot shrink without a flush, so it must
     * never take the room for that. */
    SHORTEST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 250,
    FASTEST_BYTES_PER_MS = 4 * 1024 * 1024,
    /* In memtables: room to flush them all, and the overwrites that are held back; and beyond that,
     * to compact the first level. */
    LEAST_MEMTABLES = 6,
    AMPLE_MEMTABLES = 14,
    LOG_SEGMENTS = 2,
};

static void look(struct job *job)
{
    struct space_watch *watch = CONTAINER_OF(job, struct space_watch, job.job);
    const struct config *config = watch->config;
    struct host *host = loop_host(job->loop);
    uint64_t free_bytes = 0;
    struct error error;
    if (directory_free_bytes(host, config->data_dir, &free_bytes, &error) < 0)
        host_fail(host, "%s", error.message);
    /* It takes one memtable more to come back, so that a disk at the edge does not flap. */
    enum disk_space before = watch->shared->level;
    uint64_t memtables = (free_bytes - MIN(free_bytes, LOG_SEGMENTS * config->log_segment_bytes)) /
                         config->memtable_bytes;
    enum disk_space now =
        memtables < LEAST_MEMTABLES + (uint64_t)(before == SPACE_NONE)    ? SPACE_NONE
        : memtables < AMPLE_MEMTABLES + (uint64_t)(before != SPACE_AMPLE) ? SPACE_SHORT
                                                                          : SPACE_AMPLE;
    if (now != before)
        host_log(host, now == SPACE_AMPLE ? SEVERITY_INFO : SEVERITY_WARNING,
                 "the disk has %" PRIu64 " MiB free, which is %s", free_bytes / MIB,
                 now == SPACE_AMPLE   ? "enough again"
                 : now == SPACE_SHORT ? "too little for more data"
                                      : "too little to go on");
    watch->shared->level = now;
    watch->shared->free_bytes = free_bytes;
}

enum {
    WATCH_LOOK,
    WATCH_TELL
};

static int watch_look(struct flow *flow)
{
    struct space_watch *watch = CONTAINER_OF(flow, struct space_watch, flow);
    if (watch->wal)
        flow_offload(flow, LANE_READ, &watch->job, look);
    return WATCH_TELL;
}

static int watch_tell(struct flow *flow)
{
    struct space_watch *watch = CONTAINER_OF(flow, struct space_watch, flow);
    consensus_set_space(watch->consensus, watch->shared->level);
    if (watch->wal)
        wal_set_short_of_space(watch->wal, watch->shared->level != SPACE_AMPLE);
    flow_sleep(flow, MIN(SHORTEST_PAUSE_MS + watch->shared->free_bytes / FASTEST_BYTES_PER_MS,
                         LONGEST_PAUSE_MS));
    return WATCH_LOOK;
}

static const struct flow_step watch_steps[] = {
    [WATCH_LOOK] = {"look", watch_look, BIT(WATCH_TELL)},
    [WATCH_TELL] = {"tell", watch_tell, BIT(WATCH_LOOK)},
};

void space_watch_start(struct space_watch *watch, struct loop *loop)
{
    flow_start(&watch->flow, loop, watch_steps, NULL);
}

/* Trims the lane of an archive. The coordinator reads it, and says what its store has. */
#include "stream/pump.h"

#include "partition/archives.h"

enum {
    PAUSE_MS = 250
};

/* A job's id is never reused, so one that the catalog has had and lacks now is over. */
static bool is_over(const struct pump *pump)
{
    const struct catalog *catalog = placement_catalog(pump->post->readers->placement);
    uint64_t id = pump->feed & ~ARCHIVE_ID_BIT;
    const Pb__Job *job = map_get(&catalog->jobs, id);
    return id < catalog->next_table && !(job && job_archives(job));
}

static void trim(struct pump *pump)
{
    const Pb__Feed *feed = pump_feed(pump);
    uint64_t backlog_bytes =
        archive_backlog(replica_state(post_replica(pump->post))->progress, feed) - pump->done_bytes;
    pump->row_limit = 0;
    for (; pump->delivered < pump->run.count; pump->delivered++) {
        struct row row = pump->run.rows[pump->delivered];
        if (lane_place_of(row.key).index > feed->released_index &&
            backlog_bytes <= pump->post->readers->options->archive_backlog_bytes) {
            struct archived oldest = {0};
            archived_next(&row.value, &oldest);
            pump->note.oldest_ms = stamp_time_ms(oldest.stamp);
            pump->pause_ms = PAUSE_MS;
            pump->row_limit = 1;
            return;
        }
        backlog_bytes -= row.value.size;
    }
}

static void complete(const struct pump *pump, Pb__Advance *advance)
{
    struct bytes done = buffer_bytes(&pump->done_keys);
    advance->retires = is_over(pump);
    advance->loses = done.size && lane_place_of(bytes_skip(done, done.size - LANE_KEY_SIZE)).index >
                                      pump_feed(pump)->released_index;
}

const struct sink archive_sink = {trim, .complete = complete, .deletes = true};

/* The two sinks that deliver nothing: the stream's, which lets rows age, and that of an index that
 * is gone. */
#include "stream/pump.h"

enum {
    LONGEST_PAUSE_MS = 600000
}; /* in case the clock is set forward */

static void let_age(struct pump *pump)
{
    uint64_t now_ms = post_wall_ms(pump->post);
    for (; pump->delivered < pump->run.count; pump->delivered++) {
        SCOPED_ARENA(arena);
        const Pb__Changes *changes =
            message_unpack(&arena, &pb__changes__descriptor, pump->run.rows[pump->delivered].value);
        uint64_t due_ms = changes->changes[changes->n_changes - 1]->time_ms +
                          pump->post->readers->options->retention_s * 1000;
        if (due_ms > now_ms) {
            /* Some more, so that a steady stream is trimmed in runs. */
            pump->pause_ms = MIN(due_ms - now_ms + 100, LONGEST_PAUSE_MS);
            return;
        }
    }
}

static void discard(struct pump *pump)
{
    pump->delivered = pump->run.count;
}

const struct sink retention_sink = {let_age, .reads_stream = true, .deletes = true};
const struct sink retired_sink = {discard, .deletes = true};

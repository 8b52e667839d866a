#include "sim/damage.h"

#include "node/identity.h"
#include "store/wal_format.h"
#include "store/wal_segment.h"

#include <inttypes.h>

struct spot {
    uint64_t number, salt, bit;
};

struct search {
    struct random *random;
    const char *directory;
    uint64_t frames;
    struct spot chosen, latest;
};

static void consider(struct search *search, struct spot spot)
{
    if (search->frames && random_one_in(search->random, search->frames))
        search->chosen = search->latest;
    search->latest = spot;
    search->frames++;
}

static void search_segment(struct search *search, const struct segment *segment)
{
    struct window window = {0};
    struct error error;
    INVARIANT(window_move(&window, segment, 0, segment->size, &error) == 0);
    for (uint64_t offset = 0; offset < segment->size; offset += FILE_BLOCK_SIZE) {
        struct frame frame;
        if (!frame_parse(window_at(&window, offset),
                         frame_seed(segment->number, segment->salt, offset), &frame))
            continue;
        uint64_t bit = random_next(search->random) % (8 * (FRAME_HEADER_SIZE + frame.records_size));
        consider(search, (struct spot){segment->number, segment->salt, 8 * offset + bit});
    }
    buffer_free(&window.buffer);
}

static void search_log(struct host *host, void *context)
{
    struct search *search = context;
    struct segment *oldest = NULL;
    struct error error;
    INVARIANT(
        segments_open(&(struct segment_directory){host, search->directory}, &oldest, &error) == 0);
    for (const struct segment *segment = oldest; segment; segment = segment->next)
        search_segment(search, segment);
    segments_close(oldest);
}

bool damage_log(struct cluster *cluster, size_t node)
{
    SCOPED_ARENA(arena);
    struct sim_node *victim = &cluster->nodes[node];
    struct search search = {.random = cluster->random,
                            .directory =
                                arena_format(&arena, "%s/" LOG_FOLDER, victim->config.data_dir)};
    machine_call(victim->machine, search_log, &search);
    const char *path = arena_format(&arena, "%s/%016" PRIx64 "-%016" PRIx64, search.directory,
                                    search.chosen.number, search.chosen.salt);
    return search.frames > 1 && machine_flip_bit(victim->machine, path, search.chosen.bit);
}

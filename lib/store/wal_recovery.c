/* Reads the log back, and tells a torn tail from damage.
 *
 * Every block outside a good frame is tried as a header. Each header names the end of the frame
 * before it, which was synced by then. If that is not where the last good frame ended, something
 * synced has been lost. So a bad frame is a torn tail only if no header follows it. */
#include "store/wal_internal.h"

#include <inttypes.h>

enum {
    READAHEAD_SIZE = 1024 * 1024
};

struct recovery {
    struct wal *wal;
    struct map groups;
    struct window window;
    struct segment *torn_segment; /* NULL unless a header was found without its records */
    uint64_t torn_offset;
    struct error *error;
};

static int refuse(struct recovery *recovery, const char *fault)
{
    return error_set(recovery->error, ERROR_DAMAGED, "the Raft log in %s is damaged: %s",
                     recovery->wal->directory.path, fault);
}

/* With good checksums it is as it was written, and other nodes may well have the same. */
static int refuse_as_unknown(struct recovery *recovery, const char *fault)
{
    return error_set(recovery->error, ERROR_INTERNAL,
                     "this program does not understand the Raft log in %s: %s",
                     recovery->wal->directory.path, fault);
}

static int refuse_at_tail(struct recovery *recovery)
{
    SCOPED_ARENA(arena);
    struct tail *tail = &recovery->wal->tail;
    return refuse(recovery, arena_format(&arena,
                                         "what was synced after byte %" PRIu64
                                         " of segment %016" PRIx64 " cannot be read",
                                         tail->offset, tail->segment->number));
}

static int refuse_missing(struct recovery *recovery, uint64_t number)
{
    SCOPED_ARENA(arena);
    return refuse(recovery, arena_format(&arena, "segment %016" PRIx64 " is missing", number));
}

/* The records before this one may have been freed. So the bounds stretch to fit, around empty
 * slots, which later records fill or drop. */
static void replay_entry(struct wal_group *group, const struct record *entry,
                         struct segment *segment, uint64_t offset)
{
    const struct wal_state *state = &group->state;
    bool is_first = !group->recorded && state->last_index == 0;
    uint64_t base_index = is_first ? entry->index - 1 : MIN(state->base_index, entry->index - 1);
    uint64_t last_index =
        entry->kind == RECORD_ENTRY ? entry->index : MAX(state->last_index, entry->index);
    group_set_bounds(group, base_index, last_index);
    group->state.commit_index = entry->commit_index;
    struct slot *slot = group_fill_slot(group, entry);
    slot->segment = segment;
    slot->offset = offset;
}

static void replay_record(struct recovery *recovery, const struct record *record,
                          struct segment *segment, uint64_t offset)
{
    struct wal_group *group = map_get(&recovery->groups, record->group);
    if (!group) {
        group = group_create(recovery->wal, record->group);
        map_put(&recovery->groups, record->group, group);
    }
    if (record_has_entry(record)) {
        replay_entry(group, record, segment, offset);
    } else if (record->kind == RECORD_STATE) {
        group_set_bounds(group, record->state.base_index, record->state.last_index);
        group->state = record->state;
        group->recorded = true;
        group->state_segment = segment->number;
    } else {
        group_free(map_remove(&recovery->groups, record->group));
    }
}

static int see(struct recovery *recovery, const struct segment *segment, uint64_t offset,
               uint64_t end)
{
    if (window_holds(&recovery->window, segment, offset, end))
        return 0;
    end = MAX(end, MIN(offset + READAHEAD_SIZE, segment->size));
    return window_move(&recovery->window, segment, offset, end, recovery->error);
}

static bool follows_tail(const struct wal *wal, const struct frame *frame,
                         const struct segment *segment, uint64_t offset)
{
    if (segment == wal->supply.oldest && offset == 0)
        return true; /* the frame before it has been freed */
    return frame->synced_segment == wal->tail.segment->number &&
           frame->synced_offset == wal->tail.offset;
}

/* Replays the frame at `*offset` if there is a good one, and moves past it or past one block. */
static int read_frame(struct recovery *recovery, struct segment *segment, uint64_t *offset)
{
    struct tail *tail = &recovery->wal->tail;
    uint64_t start = *offset;
    uint64_t seed = frame_seed(segment->number, segment->salt, start);
    struct frame frame;
    *offset += FILE_BLOCK_SIZE;
    TRY(see(recovery, segment, start, *offset));
    if (!frame_parse(window_at(&recovery->window, start), seed, &frame))
        return 0;
    if (recovery->torn_segment || !follows_tail(recovery->wal, &frame, segment, start))
        return refuse_at_tail(recovery);

    uint64_t place = start + FRAME_HEADER_SIZE;
    uint64_t end = whole_blocks(place + frame.records_size);
    if (end <= segment->size)
        TRY(see(recovery, segment, start, end));
    if (end > segment->size || !frame_matches(&frame, window_at(&recovery->window, place), seed)) {
        recovery->torn_segment = segment;
        recovery->torn_offset = start;
        return 0;
    }

    struct bytes rest = bytes_of(window_at(&recovery->window, place), frame.records_size);
    for (struct record record; record_take(&rest, &record); place += record_size(&record))
        replay_record(recovery, &record, segment, place);
    if (rest.size)
        return refuse_as_unknown(recovery, "it has a record of an unknown kind");
    tail->segment = segment;
    tail->offset = *offset = end;
    tail->first_segment = frame.first_segment;
    return 0;
}

static int read_segments(struct recovery *recovery)
{
    struct wal *wal = recovery->wal;
    struct segment *oldest = wal->supply.oldest;
    wal->tail.segment = oldest;
    wal->tail.first_segment = 1;
    uint64_t number = oldest->number;
    for (struct segment *segment = oldest; segment; segment = segment->next, number++) {
        if (segment->number != number)
            return refuse_missing(recovery, number);
        for (uint64_t offset = 0; offset < segment->size;)
            TRY(read_frame(recovery, segment, &offset));
    }
    return oldest->number > wal->tail.first_segment ? refuse_missing(recovery, oldest->number - 1)
                                                    : 0;
}

static bool is_whole(const struct wal_group *group)
{
    for (uint64_t index = group->state.base_index + 1; index <= group->state.last_index; index++)
        if (!group_slot(group, index)->segment)
            return false;
    return group->recorded;
}

static int check_groups(struct recovery *recovery)
{
    SCOPED_ARENA(arena);
    MAP_EACH (group, &recovery->groups, struct wal_group)
        if (!is_whole(group))
            return refuse_as_unknown(recovery,
                                     arena_format(&arena, "group %" PRIu64 " has gaps", group->id));
    return 0;
}

/* A killed process may have left its last frame and its last change of names unsynced. A torn
 * header is erased, so that a later torn write cannot complete it. */
static int make_durable(struct recovery *recovery)
{
    struct wal *wal = recovery->wal;
    if (recovery->torn_segment)
        TRY(segment_write_zeros(recovery->torn_segment->file, recovery->torn_offset,
                                FILE_BLOCK_SIZE, recovery->error));
    TRY(file_sync(wal->tail.segment->file, recovery->error));
    return directory_sync(wal->directory.host, wal->directory.path, recovery->error);
}

int recovery_run(struct wal *wal, struct error *error)
{
    struct recovery recovery = {.wal = wal, .error = error};
    bool failed =
        read_segments(&recovery) < 0 || check_groups(&recovery) < 0 || make_durable(&recovery) < 0;
    wal->recovered = ARENA_ARRAY(&wal->arena, struct recovered, recovery.groups.count);
    MAP_EACH (group, &recovery.groups, struct wal_group) {
        group->recorded_commit = group->state.commit_index;
        wal->recovered[wal->recovered_count++] = (struct recovered){group->id, group};
    }
    map_free(&recovery.groups);
    buffer_free(&recovery.window.buffer);
    return failed ? -1 : 0;
}

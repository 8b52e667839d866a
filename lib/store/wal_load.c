/* Reads entries back from the disk, neighbours in one call. */
#include "base/memory.h"
#include "store/wal_internal.h"

#include <inttypes.h>

enum {
    LOAD_SIZE = 1024 * 1024,
    MOST_PIECES = 1024,
    LARGEST_GAP = 32 * 1024, /* reading through it costs less than another call */
};

static struct load_piece *pieces_of(const struct load *load)
{
    return (struct load_piece *)load->pieces.data;
}

static size_t piece_count(const struct load *load)
{
    return load->pieces.size / sizeof(struct load_piece);
}

struct load *load_create(const struct wal_group *group)
{
    struct load *load = NEW(struct load);
    load->writer = group->writer;
    load->group_id = group->id;
    return load;
}

void load_free(struct load *load)
{
    if (!load)
        return;
    list_remove(&load->node);
    buffer_free(&load->pieces);
    memory_free(load->chunk);
    memory_free(load);
}

bool load_add(struct load *load, uint64_t index, const struct slot *slot)
{
    struct load_piece piece = {index, slot->segment, slot->offset, ENTRY_HEADER_SIZE + slot->size,
                               load->size};
    if (load->size && (load->size + piece.size > LOAD_SIZE || piece_count(load) == MOST_PIECES))
        return false;
    buffer_add(&load->pieces, bytes_of(&piece, sizeof piece));
    load->size += piece.size;
    return true;
}

/* Where one read should end that starts with the piece at `position`. */
static uint64_t end_of_read(const struct load *load, size_t position)
{
    const struct load_piece *first = &pieces_of(load)[position];
    uint64_t end = first->offset + first->size;
    while (++position < piece_count(load) && end - first->offset < LOAD_SIZE) {
        const struct load_piece *next = &pieces_of(load)[position];
        if (next->segment != first->segment || next->offset < end ||
            next->offset > end + LARGEST_GAP)
            break;
        end = next->offset + next->size;
    }
    return end;
}

static bool parse_piece(const struct load *load, const struct load_piece *piece,
                        struct record *entry)
{
    struct bytes rest = bytes_of(load->chunk->records + piece->place, piece->size);
    return record_take(&rest, entry) && record_has_entry(entry) && entry->group == load->group_id &&
           entry->index == piece->index;
}

static int read_piece(struct load *load, size_t position, struct window *window,
                      struct error *error)
{
    const struct load_piece *piece = &pieces_of(load)[position];
    if (!window_holds(window, piece->segment, piece->offset, piece->offset + piece->size))
        TRY(window_move(window, piece->segment, piece->offset, end_of_read(load, position), error));
    struct bytes whole = bytes_of(window_at(window, piece->offset), piece->size);
    bytes_copy_to(load->chunk->records + piece->place, whole);
    struct record entry;
    if (!record_is_intact(whole) || !parse_piece(load, piece, &entry))
        return error_set(error, ERROR_DAMAGED,
                         "the Raft log is damaged at byte %" PRIu64 " of segment %016" PRIx64,
                         piece->offset, piece->segment->number);
    return 0;
}

static int read_pieces(struct load *load, struct error *error)
{
    load->chunk = chunk_create(load->size);
    load->chunk->size = load->size;
    struct window window = {0};
    int result = 0;
    for (size_t i = 0; i < piece_count(load) && result == 0; i++)
        result = read_piece(load, i, &window, error);
    buffer_free(&window.buffer);
    return result;
}

void load_visit(struct load *load, struct wal_group *group,
                void (*visit)(struct wal_group *group, struct record *entry))
{
    for (size_t i = 0; i < piece_count(load); i++) {
        const struct load_piece *piece = &pieces_of(load)[i];
        const struct slot *slot = group_slot(group, piece->index);
        struct record entry;
        INVARIANT(parse_piece(load, piece, &entry));
        if (slot && slot->segment == piece->segment && slot->offset == piece->offset)
            visit(group, &entry);
    }
}

/* The run from `index` on that is on disk only. */
static struct load *plan_run(const struct wal_group *group, uint64_t index)
{
    struct load *load = load_create(group);
    load->first_index = index;
    for (const struct slot *slot; (slot = group_slot(group, index)) && !slot->data; index++)
        if (!load_add(load, index, slot))
            break;
    return load;
}

static void install_entry(struct wal_group *group, struct record *entry)
{
    group_slot(group, entry->index)->data = entry->data.data;
}

/* Hands the outcome of a wal_load to the cache and the group's owner. */
static void deliver(struct load *load, struct wal_group *group)
{
    struct wal_writer *writer = load->writer;
    group->load = NULL;
    cache_trim(writer);
    load_visit(load, group, install_entry);
    cache_add(writer, load->chunk);
    load->chunk = NULL;

    /* It may have been in memory at first, or replaced, and then evicted. */
    const struct slot *first = group_slot(group, load->first_index);
    if (first && !first->data)
        wal_load(group, load->first_index);
    else
        writer->handlers->loaded(group->owner);
}

static void read_on_lane(struct job *job)
{
    struct load *load = CONTAINER_OF(job, struct load, job);
    struct error error;
    if (read_pieces(load, &error) < 0)
        alarm_fail(load->writer->wal->options.alarm, loop_host(job->loop), &error);
}

static void reading_ended(struct job *job)
{
    struct load *load = CONTAINER_OF(job, struct load, job);
    if (load->held)
        flow_release(load->held);
    if (load == load->writer->checkpoint.load)
        return;
    if (load->group)
        deliver(load, load->group);
    load_free(load);
}

void load_start(struct load *load)
{
    list_push(&load->writer->loads, &load->node);
    loop_offload(load->writer->loop, LANE_READ, &load->job, read_on_lane, reading_ended);
}

void wal_load(struct wal_group *group, uint64_t index)
{
    if (group->load)
        return;
    group->load = plan_run(group, index);
    group->load->group = group;
    load_start(group->load);
}

int wal_read(struct wal_group *group, uint64_t index, struct bytes *data, struct error *error)
{
    struct wal *wal = group->wal;
    struct load *load = wal->startup_load;
    INVARIANT(wal->writers_created == 0 && group_slot(group, index));
    if (!load || load->group_id != group->id || index - load->first_index >= piece_count(load)) {
        load = plan_run(group, index);
        if (read_pieces(load, error) < 0) {
            load_free(load);
            return -1;
        }
        load_free(wal->startup_load);
        wal->startup_load = load;
    }
    struct record entry;
    INVARIANT(parse_piece(load, &pieces_of(load)[index - load->first_index], &entry));
    *data = entry.data;
    return 0;
}

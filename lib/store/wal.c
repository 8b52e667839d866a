/* Opening and closing the log, and dealing its groups to writers. */
#include "base/memory.h"
#include "store/wal_internal.h"

#include <stdlib.h>

enum {
    /* Small, so that a new log is ready at once. A full one is made while it fills. */
    FIRST_SEGMENT_SIZE = 1024 * 1024
};

static int open_segments(struct wal *wal, struct error *error)
{
    const struct segment_directory *directory = &wal->directory;
    struct supply *supply = &wal->supply;
    TRY(directory_create(directory->host, directory->path, error));
    TRY(segments_open(directory, &supply->oldest, error));
    if (!supply->oldest) {
        TRY(segment_draft(directory, MIN(wal->options.segment_bytes, FIRST_SEGMENT_SIZE), error));
        TRY(segment_make(directory, NULL, 1, &supply->oldest, error));
    }
    wal->reclaimer.first_live = supply->oldest;
    for (struct segment *segment = supply->oldest; segment; segment = segment->next)
        supply->newest = segment;
    return 0;
}

static int compare_ids(const void *a, const void *b)
{
    uint64_t first = ((const struct recovered *)a)->id;
    uint64_t second = ((const struct recovered *)b)->id;
    return (first > second) - (first < second);
}

int wal_open(struct host *host, const char *directory, const struct wal_options *options,
             struct wal **wal, struct error *error)
{
    INVARIANT(options->writers > 0 && options->segment_bytes > 0);
    struct wal *opened = NEW(struct wal);
    opened->directory.host = host;
    opened->directory.path = arena_text(&opened->arena, bytes_of_text(directory));
    opened->options = *options;
    opened->options.segment_bytes = whole_blocks(options->segment_bytes);
    opened->options.keep_bytes = MIN(options->keep_bytes, options->limit_bytes);
    opened->writers = ARENA_ARRAY(&opened->arena, struct wal_writer, options->writers);
    if (open_segments(opened, error) < 0 || recovery_run(opened, error) < 0) {
        wal_close(opened);
        return -1;
    }
    qsort(opened->recovered, opened->recovered_count, sizeof *opened->recovered, compare_ids);
    opened->unsettled = options->writers + opened->recovered_count;
    *wal = opened;
    return 0;
}

void wal_close(struct wal *wal)
{
    for (unsigned i = 0; i < wal->options.writers; i++)
        writer_free(&wal->writers[i]);
    for (size_t i = 0; i < wal->recovered_count; i++)
        if (wal->recovered[i].group)
            group_free(wal->recovered[i].group);
    load_free(wal->startup_load);
    segments_close(wal->supply.oldest);
    buffer_free(&wal->tail.buffer);
    arena_free(&wal->arena);
    memory_free(wal);
}

size_t wal_recovered_count(const struct wal *wal)
{
    return wal->recovered_count;
}

struct wal_group *wal_recovered(struct wal *wal, size_t position, uint64_t *id)
{
    INVARIANT(position < wal->recovered_count);
    *id = wal->recovered[position].id;
    return wal->recovered[position].group;
}

struct wal_writer *wal_writer_create(struct wal *wal, struct loop *loop,
                                     const struct wal_handlers *handlers, void *owner)
{
    unsigned position = wal->writers_created++;
    INVARIANT(position < wal->options.writers);
    if (position == 0) {
        load_free(wal->startup_load);
        wal->startup_load = NULL;
    }
    struct wal_writer *writer = &wal->writers[position];
    writer->wal = wal;
    writer->loop = loop;
    writer->handlers = handlers;
    writer->owner = owner;
    writer->open.ticket = 1;
    wal->unsettled--;
    reclaimer_poke(wal);
    return writer;
}

static struct wal_group *take_recovered(struct wal *wal, uint64_t id)
{
    struct recovered *found = bsearch(&(struct recovered){.id = id}, wal->recovered,
                                      wal->recovered_count, sizeof *found, compare_ids);
    struct wal_group *group = found ? found->group : NULL;
    if (group) {
        found->group = NULL;
        if (--wal->unsettled == 0)
            reclaimer_poke(wal);
    }
    return group;
}

struct wal_group *wal_claim(struct wal_writer *writer, uint64_t id, void *group_owner)
{
    INVARIANT(!map_get(&writer->groups_by_id, id));
    struct wal_group *group = take_recovered(writer->wal, id);
    if (!group)
        group = group_create(writer->wal, id);
    group->writer = writer;
    group->owner = group_owner;
    map_put(&writer->groups_by_id, id, group);
    list_push(&writer->groups, &group->node);
    return group;
}

void wal_remove(struct wal_group *group)
{
    if (group->recorded)
        writer_add(group->writer, &(struct record){.kind = RECORD_REMOVAL, .group = group->id});
    if (group->load)
        group->load->group = NULL;
    map_remove(&group->writer->groups_by_id, group->id);
    list_remove(&group->node);
    group_free(group);
}

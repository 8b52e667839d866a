/* A writer's batches: one gathers changes while the one before it is on its way to the disk. */
#include "base/memory.h"
#include "store/wal_internal.h"

struct slot *writer_slot(const struct wal_writer *writer, const struct record *entry)
{
    if (!record_has_entry(entry))
        return NULL;
    const struct wal_group *group = map_get(&writer->groups_by_id, entry->group);
    return group ? group_slot(group, entry->index) : NULL;
}

static void note_place(struct wal_writer *writer, const struct record *record, uint64_t offset)
{
    struct segment *segment = writer->sealed.segment;
    struct slot *slot = writer_slot(writer, record);
    if (slot && slot->data == record->data.data) {
        slot->segment = segment;
        slot->offset = offset;
    } else if (record->kind == RECORD_STATE) {
        struct wal_group *group = map_get(&writer->groups_by_id, record->group);
        if (group && group->recorded)
            group->state_segment = segment->number;
    }
}

static void note_places(struct wal_writer *writer)
{
    uint64_t offset = writer->sealed.offset;
    for (size_t i = 0; i < batch_span_count(&writer->sealed); i++) {
        struct bytes rest = batch_spans(&writer->sealed)[i];
        for (struct record record; record_take(&rest, &record); offset += record_size(&record))
            note_place(writer, &record, offset);
    }
}

static void submit(struct task *task);
static void write_again(struct timer *timer);

static void batch_synced(struct job *job)
{
    struct wal_writer *writer = CONTAINER_OF(job, struct wal_writer, job);
    if (!writer->written) {
        timer_start(writer->loop, &writer->retry, FULL_DISK_RETRY_MS, write_again);
        return;
    }
    note_places(writer);
    writer->synced_ticket = writer->sealed.ticket;
    writer->sealed.size = 0;
    if (writer->open.size)
        loop_defer(writer->loop, LOOP_FLUSH, &writer->submit, submit);
    checkpoint_hear_sync(writer);
    writer->handlers->synced(writer->owner, writer->synced_ticket);
    cache_trim(writer);
}

static void write_batch(struct job *job)
{
    struct wal_writer *writer = CONTAINER_OF(job, struct wal_writer, job);
    /* With a segment it is in a frame already: another job may have taken it along. */
    writer->written = writer->sealed.segment ? tail_finish(writer->wal) : tail_write(writer->wal);
}

static void write_again(struct timer *timer)
{
    struct wal_writer *writer = CONTAINER_OF(timer, struct wal_writer, retry);
    loop_offload(writer->loop, LANE_LOG, &writer->job, write_batch, batch_synced);
}

static void submit(struct task *task)
{
    struct wal_writer *writer = CONTAINER_OF(task, struct wal_writer, submit);
    struct buffer spans = writer->sealed.spans;
    spans.size = 0;
    writer->sealed = writer->open;
    writer->open = (struct batch){.ticket = writer->sealed.ticket + 1, .spans = spans};
    writer->offered = &writer->sealed;
    loop_offload(writer->loop, LANE_LOG, &writer->job, write_batch, batch_synced);
}

static void add_span(struct batch *batch, struct bytes span)
{
    size_t count = batch_span_count(batch);
    struct bytes *last = count ? &batch_spans(batch)[count - 1] : NULL;
    if (last && last->data + last->size == span.data)
        last->size += span.size;
    else
        buffer_add(&batch->spans, bytes_of(&span, sizeof span));
    batch->size += span.size;
}

const uint8_t *writer_add(struct wal_writer *writer, const struct record *record)
{
    size_t size = record_size(record);
    uint8_t *copy = cache_take(writer, size);
    record_write(copy, record);
    if (!writer->open.size)
        writer->open.began_ms = writer->loop->now_ms;
    add_span(&writer->open, bytes_of(copy, size));
    if (!writer->sealed.size)
        loop_defer(writer->loop, LOOP_FLUSH, &writer->submit, submit);
    return copy;
}

void writer_free(struct wal_writer *writer)
{
    MAP_EACH (group, &writer->groups_by_id, struct wal_group)
        group_free(group);
    map_free(&writer->groups_by_id);
    for (struct load *load; (load = LIST_POP(&writer->loads, struct load, node));)
        load_free(load);
    for (struct chunk *chunk; (chunk = LIST_POP(&writer->chunks, struct chunk, node));)
        memory_free(chunk);
    buffer_free(&writer->open.spans);
    buffer_free(&writer->sealed.spans);
}

uint64_t wal_latest_ticket(const struct wal_writer *writer)
{
    return writer->open.size ? writer->open.ticket : writer->open.ticket - 1;
}

uint64_t wal_synced_ticket(const struct wal_writer *writer)
{
    return writer->synced_ticket;
}

uint64_t wal_waiting_ms(const struct wal_writer *writer)
{
    const struct batch *oldest = writer->sealed.size ? &writer->sealed : &writer->open;
    return oldest->size ? writer->loop->now_ms - oldest->began_ms : 0;
}

size_t wal_backlog(const struct wal_writer *writer)
{
    return writer->open.size + writer->sealed.size;
}

/* Writes frames. Each is synced before the next begins, so only the last can ever be torn. */
#include "store/wal_internal.h"

enum {
    KEPT_BUFFER_SIZE = 4 * 1024 * 1024
};

/* Returns the batches as a chain, and adds up their sizes. */
static struct batch *take_offers(struct wal *wal, size_t *size)
{
    struct batch *chain = NULL;
    for (unsigned i = 0; i < wal->options.writers; i++) {
        struct batch *batch = atomic_exchange(&wal->writers[i].offered, NULL);
        if (batch) {
            batch->next_in_frame = chain;
            chain = batch;
            *size += batch->size;
        }
    }
    return chain;
}

/* Copies the batches into a frame of `size` bytes that will lie at `offset`. */
static void fill_frame(uint8_t *frame, size_t size, struct batch *batches, struct segment *segment,
                       uint64_t offset)
{
    size_t filled = FRAME_HEADER_SIZE;
    for (struct batch *batch = batches; batch; batch = batch->next_in_frame) {
        batch->segment = segment;
        batch->offset = offset + filled;
        for (size_t i = 0; i < batch_span_count(batch); i++) {
            bytes_copy_to(frame + filled, batch_spans(batch)[i]);
            filled += batch_spans(batch)[i].size;
        }
    }
    memset(frame + filled, 0, size - filled);
}

bool tail_finish(struct wal *wal)
{
    struct tail *tail = &wal->tail;
    struct segment *segment = tail->frame_segment;
    if (!tail->frame.size)
        return true;
    struct error error;
    bool written = file_write(segment->file, tail->frame_offset, tail->frame, &error) == 0;
    if (!written && error.type == ERROR_DISK_FULL)
        return false;
    if (!written || file_sync(segment->file, &error) < 0)
        host_fail(wal->directory.host, "the Raft log has failed: %s", error.message);

    tail->offset = tail->frame_offset + tail->frame.size;
    bool overflowed = segment != tail->segment || tail->offset > segment->size;
    segment->size = MAX(segment->size, tail->offset);
    tail->segment = segment;
    tail->written_bytes += tail->frame.size;
    tail->frame = NO_BYTES;
    if (tail->buffer.capacity > KEPT_BUFFER_SIZE)
        buffer_free(&tail->buffer);
    if (overflowed)
        reclaimer_poke(wal);
    return true;
}

bool tail_write(struct wal *wal)
{
    if (!tail_finish(wal))
        return false;
    struct tail *tail = &wal->tail;
    struct segment *segment = tail->segment;
    uint64_t offset = tail->offset;
    size_t records_size = 0;
    struct batch *batches = take_offers(wal, &records_size);
    struct frame header = {.records_size = records_size,
                           .synced_segment = segment->number,
                           .synced_offset = offset,
                           .first_segment = tail->first_segment};

    /* A frame is never split, and never waits for a spare: if need be, its segment grows. */
    size_t size = whole_blocks(FRAME_HEADER_SIZE + records_size);
    if (offset + size > segment->size && offset > 0 && segment->next) {
        segment = segment->next;
        offset = 0;
    }

    uint8_t *frame = block_buffer(&tail->buffer, size);
    fill_frame(frame, size, batches, segment, offset);
    frame_seal(frame, header, frame_seed(segment->number, segment->salt, offset));
    tail->frame = bytes_of(frame, size);
    tail->frame_segment = segment;
    tail->frame_offset = offset;
    return tail_finish(wal);
}

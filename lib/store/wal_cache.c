/* A writer's records in memory. An entry is copied once, into a chunk, which serves first the batch
 * and then the cache. */
#include "base/memory.h"
#include "store/wal_internal.h"

enum {
    SMALLEST_CHUNK = 1024,
    LARGEST_CHUNK = 64 * 1024, /* but for one that holds a larger record, or a load */
    FEWEST_CHUNKS = 8,
};

static size_t share_of(const struct wal_writer *writer)
{
    return writer->wal->options.cache_bytes / writer->wal->options.writers;
}

struct chunk *chunk_create(size_t capacity)
{
    struct chunk *chunk = memory_resize(NULL, sizeof *chunk + capacity);
    *chunk = (struct chunk){.capacity = capacity};
    return chunk;
}

void cache_add(struct wal_writer *writer, struct chunk *chunk)
{
    list_push(&writer->chunks, &chunk->node);
    writer->chunk_bytes += sizeof *chunk + chunk->capacity;
}

uint8_t *cache_take(struct wal_writer *writer, size_t size)
{
    struct chunk *chunk = writer->filling;
    if (!chunk || chunk->capacity - chunk->size < size) {
        size_t usual = MIN(MAX(share_of(writer) / FEWEST_CHUNKS, SMALLEST_CHUNK), LARGEST_CHUNK);
        chunk = writer->filling = chunk_create(MAX(size, usual));
        cache_add(writer, chunk);
    }
    chunk->ticket = writer->open.ticket;
    chunk->size += size;
    return chunk->records + chunk->size - size;
}

static void evict(struct wal_writer *writer, struct chunk *chunk)
{
    struct record record;
    for (struct bytes rest = bytes_of(chunk->records, chunk->size); record_take(&rest, &record);) {
        struct slot *slot = writer_slot(writer, &record);
        if (slot && slot->data == record.data.data)
            slot->data = NULL;
    }
    if (writer->filling == chunk)
        writer->filling = NULL;
    writer->chunk_bytes -= sizeof *chunk + chunk->capacity;
    list_remove(&chunk->node);
    memory_free(chunk);
}

void cache_trim(struct wal_writer *writer)
{
    size_t allowed = share_of(writer) + wal_backlog(writer);
    LIST_EACH (chunk, &writer->chunks, struct chunk, node) {
        if (writer->chunk_bytes <= allowed)
            return;
        if (chunk->ticket <= writer->synced_ticket)
            evict(writer, chunk);
    }
}

#include "store/wal_format.h"

#include <endian.h>
#include <xxhash.h>
#if __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> /* the same hashes, with the widest vectors that the processor has */
#endif

enum {
    FRAME_CHECKSUM_SIZE = 8,
    RECORD_CHECKSUM_SIZE = 4,
};

/* A number of `size` bytes, little-endian. Both move the cursor past it. */
static inline void put(uint8_t **cursor, uint64_t value, size_t size)
{
    value = htole64(value);
    memcpy(*cursor, &value, size);
    *cursor += size;
}

static inline uint64_t take(const uint8_t **cursor, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, *cursor, size);
    *cursor += size;
    return le64toh(value);
}

uint64_t frame_seed(uint64_t segment_number, uint64_t salt, uint64_t offset)
{
    return random_mix(random_mix(segment_number ^ salt) + offset);
}

static uint64_t header_checksum(const uint8_t *header, uint64_t seed)
{
    return XXH3_64bits_withSeed(header + FRAME_CHECKSUM_SIZE,
                                FRAME_HEADER_SIZE - FRAME_CHECKSUM_SIZE, seed);
}

void frame_seal(uint8_t *header, struct frame frame, uint64_t seed)
{
    uint8_t *cursor = header + FRAME_CHECKSUM_SIZE;
    put(&cursor, XXH3_64bits_withSeed(header + FRAME_HEADER_SIZE, frame.records_size, seed), 8);
    put(&cursor, frame.records_size, 8);
    put(&cursor, frame.synced_segment, 8);
    put(&cursor, frame.synced_offset, 8);
    put(&cursor, frame.first_segment, 8);
    cursor = header;
    put(&cursor, header_checksum(header, seed), FRAME_CHECKSUM_SIZE);
}

bool frame_parse(const uint8_t *header, uint64_t seed, struct frame *frame)
{
    const uint8_t *cursor = header;
    if (take(&cursor, FRAME_CHECKSUM_SIZE) != header_checksum(header, seed))
        return false;
    frame->records_checksum = take(&cursor, 8);
    frame->records_size = take(&cursor, 8);
    frame->synced_segment = take(&cursor, 8);
    frame->synced_offset = take(&cursor, 8);
    frame->first_segment = take(&cursor, 8);
    return true;
}

bool frame_matches(const struct frame *frame, const uint8_t *records, uint64_t seed)
{
    return XXH3_64bits_withSeed(records, frame->records_size, seed) == frame->records_checksum;
}

size_t record_size(const struct record *record)
{
    if (record_has_entry(record))
        return ENTRY_HEADER_SIZE + record->data.size;
    return record->kind == RECORD_STATE ? STATE_RECORD_SIZE : RECORD_HEADER_SIZE;
}

static uint32_t record_checksum(const uint8_t *record, size_t size)
{
    return (uint32_t)XXH3_64bits(record + RECORD_CHECKSUM_SIZE, size - RECORD_CHECKSUM_SIZE);
}

static const size_t state_fields[] = {
    offsetof(struct wal_state, replica),    offsetof(struct wal_state, term),
    offsetof(struct wal_state, vote),       offsetof(struct wal_state, commit_index),
    offsetof(struct wal_state, base_index), offsetof(struct wal_state, base_term),
    offsetof(struct wal_state, last_index),
};

void record_write(uint8_t *target, const struct record *record)
{
    size_t size = record_size(record);
    uint8_t *cursor = target + RECORD_CHECKSUM_SIZE;
    put(&cursor, size, 4);
    put(&cursor, record->group, 8);
    put(&cursor, record->kind, 1);
    if (record_has_entry(record)) {
        put(&cursor, record->type, 1);
        put(&cursor, record->index, 8);
        put(&cursor, record->term, 8);
        put(&cursor, record->commit_index, 8);
        bytes_copy_to(cursor, record->data);
    } else if (record->kind == RECORD_STATE) {
        for (size_t i = 0; i < COUNT_OF(state_fields); i++)
            put(&cursor, *(const uint64_t *)((const char *)&record->state + state_fields[i]), 8);
    }
    cursor = target;
    put(&cursor, record_checksum(target, size), RECORD_CHECKSUM_SIZE);
}

bool record_take(struct bytes *rest, struct record *record)
{
    if (rest->size < RECORD_HEADER_SIZE)
        return false;
    const uint8_t *cursor = rest->data + RECORD_CHECKSUM_SIZE;
    size_t size = take(&cursor, 4);
    record->group = take(&cursor, 8);
    record->kind = (enum record_kind)take(&cursor, 1);
    if (size > rest->size)
        return false;
    if (record_has_entry(record) && size >= ENTRY_HEADER_SIZE) {
        record->type = (uint8_t)take(&cursor, 1);
        record->index = take(&cursor, 8);
        record->term = take(&cursor, 8);
        record->commit_index = take(&cursor, 8);
        record->data = bytes_of(cursor, size - ENTRY_HEADER_SIZE);
    } else if (record->kind == RECORD_STATE && size == STATE_RECORD_SIZE) {
        for (size_t i = 0; i < COUNT_OF(state_fields); i++)
            *(uint64_t *)((char *)&record->state + state_fields[i]) = take(&cursor, 8);
    } else if (record->kind != RECORD_REMOVAL || size != RECORD_HEADER_SIZE) {
        return false;
    }
    if (record_has_entry(record)
            ? !record->index
            : record->kind == RECORD_STATE && record->state.base_index > record->state.last_index)
        return false;
    *rest = bytes_skip(*rest, size);
    return true;
}

bool record_is_intact(struct bytes whole)
{
    const uint8_t *cursor = whole.data;
    return take(&cursor, RECORD_CHECKSUM_SIZE) == record_checksum(whole.data, whole.size);
}

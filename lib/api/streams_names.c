#include "api/streams_names.h"

#include "api/arn.h"
#include "item/base64.h"
#include "stream/label.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>

#define SHARD_PREFIX "shardId-"
#define ITERATOR_MARK "|1|" /* the number is that of the format */

/* An iterator is the stream's ARN, the mark, and these big-endian fields in base64. */
enum {
    FIELD_PARTITION,
    FIELD_SHARD,
    FIELD_INDEX,
    FIELD_OFFSET,
    FIELD_ISSUED,
    FIELD_CHECKSUM,
    FIELD_COUNT,
};

#define FIELD_SIZE sizeof(uint64_t)
#define FIELDS_TEXT_SIZE (FIELD_COUNT * FIELD_SIZE / 3 * 4)

int stream_name_parse(struct arena *arena, const char *arn_prefix, struct bytes arn,
                      struct stream_name *name, struct error *error)
{
    struct bytes rest = arn_table_name(arn);
    struct bytes prefix = bytes_of(arn.data, arn.size - rest.size);
    struct bytes mark = BYTES(STREAM_ARN_MARK);
    const uint8_t *found = prefix.size ? memmem(rest.data, rest.size, mark.data, mark.size) : NULL;
    struct bytes table = bytes_of(rest.data, found ? (size_t)(found - rest.data) : 0);
    uint64_t created_ms = 0;
    if (!table.size || memchr(table.data, '\0', table.size) ||
        !stream_label_parse(bytes_skip(rest, table.size + mark.size), &created_ms))
        return error_set(error, ERROR_VALIDATION, "Invalid StreamArn");
    if (!bytes_equal(prefix, bytes_of_text(arn_prefix)))
        return error_set(error, ERROR_RESOURCE_NOT_FOUND,
                         "Requested resource not found: the ARNs of this cluster's streams begin "
                         "with %s",
                         arn_prefix);
    *name = (struct stream_name){arena_text(arena, table), created_ms};
    return 0;
}

int shard_id_compare(struct shard_id a, struct shard_id b)
{
    if (a.created_ms != b.created_ms)
        return a.created_ms < b.created_ms ? -1 : 1;
    return (a.partition > b.partition) - (a.partition < b.partition);
}

void shard_id_write(struct buffer *text, struct shard_id id)
{
    buffer_format(text, SHARD_PREFIX "%020" PRIu64 "-%016" PRIx64, id.created_ms, id.partition);
}

bool shard_id_parse(struct bytes text, struct shard_id *id)
{
    if (!bytes_start_with(text, BYTES(SHARD_PREFIX)))
        return false;
    SCOPED_ARENA(arena);
    char *rest = arena_text(&arena, bytes_skip(text, strlen(SHARD_PREFIX)));
    struct shard_id parsed = {.created_ms = strtoull(rest, &rest, 10)};
    parsed.partition = *rest ? strtoull(rest + 1, NULL, 16) : 0;
    /* This refuses all that strtoull forgives. */
    SCOPED_BUFFER(proper);
    shard_id_write(&proper, parsed);
    if (!bytes_equal(text, buffer_bytes(&proper)))
        return false;
    *id = parsed;
    return true;
}

static uint64_t checksum_of(struct bytes arn, const uint8_t *fields)
{
    return libdeflate_crc32(libdeflate_crc32(0, arn.data, arn.size), fields,
                            FIELD_CHECKSUM * FIELD_SIZE);
}

void shard_iterator_write(struct buffer *text, const struct shard_iterator *iterator,
                          uint64_t now_ms)
{
    const uint64_t values[] = {
        [FIELD_PARTITION] = iterator->partition,
        [FIELD_SHARD] = iterator->position.shard_ms,
        [FIELD_INDEX] = iterator->position.index,
        [FIELD_OFFSET] = iterator->position.offset,
        [FIELD_ISSUED] = now_ms,
    };
    uint8_t fields[FIELD_COUNT * FIELD_SIZE];
    for (size_t i = 0; i < FIELD_COUNT; i++)
        store_big_endian(fields + i * FIELD_SIZE,
                         i < FIELD_CHECKSUM ? values[i] : checksum_of(iterator->stream_arn, fields),
                         FIELD_SIZE);
    buffer_add(text, iterator->stream_arn);
    buffer_add(text, BYTES(ITERATOR_MARK));
    base64_encode(text, bytes_of(fields, sizeof fields));
}

static uint64_t field_of(const struct buffer *fields, size_t field)
{
    return load_big_endian(fields->data + field * FIELD_SIZE, FIELD_SIZE);
}

int shard_iterator_parse(struct bytes text, uint64_t now_ms, struct shard_iterator *iterator,
                         struct error *error)
{
    struct bytes mark = BYTES(ITERATOR_MARK);
    struct bytes arn =
        bytes_of(text.data, text.size - MIN(text.size, mark.size + FIELDS_TEXT_SIZE));
    SCOPED_BUFFER(fields);
    if (!arn.size || !bytes_start_with(bytes_skip(text, arn.size), mark) ||
        base64_decode(&fields, bytes_skip(text, arn.size + mark.size), error) < 0 ||
        fields.size != FIELD_COUNT * FIELD_SIZE ||
        field_of(&fields, FIELD_CHECKSUM) != checksum_of(arn, fields.data))
        return error_set(error, ERROR_VALIDATION, "Invalid ShardIterator");
    if (now_ms - MIN(now_ms, field_of(&fields, FIELD_ISSUED)) > SHARD_ITERATOR_LIFE_MS)
        return error_set(error, ERROR_EXPIRED_ITERATOR,
                         "Iterator expired: it was issued more than 15 minutes ago");
    *iterator =
        (struct shard_iterator){arn, field_of(&fields, FIELD_PARTITION), PB__POSITION__INIT};
    iterator->position.shard_ms = field_of(&fields, FIELD_SHARD);
    iterator->position.index = field_of(&fields, FIELD_INDEX);
    iterator->position.offset = (uint32_t)field_of(&fields, FIELD_OFFSET);
    return 0;
}

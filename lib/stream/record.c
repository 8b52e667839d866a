#include "stream/record.h"

#include "item/json.h"

#include <inttypes.h>

enum {
    SHARD_DIGITS = 15,
    INDEX_DIGITS = 17,
    OFFSET_DIGITS = 6,
    SEQUENCE_DIGITS = 1 + SHARD_DIGITS + INDEX_DIGITS + OFFSET_DIGITS,
    HIGHEST_OFFSET = 999999,
};

#define HIGHEST_INDEX UINT64_C(99999999999999999)
#define SERVICE_PRINCIPAL "\"dynamodb.amazonaws.com\""

const char *const stream_view_names[] = {"KEYS_ONLY", "NEW_IMAGE", "OLD_IMAGE",
                                         "NEW_AND_OLD_IMAGES", NULL};

static const char *const event_names[] = {
    [PB__CHANGE__KIND__INSERT] = "INSERT",
    [PB__CHANGE__KIND__MODIFY] = "MODIFY",
    [PB__CHANGE__KIND__REMOVE] = "REMOVE",
};

void sequence_write(struct buffer *text, const Pb__Position *position)
{
    buffer_format(text, "1%0*" PRIu64 "%0*" PRIu64 "%0*" PRIu32, SHARD_DIGITS, position->shard_ms,
                  INDEX_DIGITS, position->index, OFFSET_DIGITS, position->offset);
}

static uint64_t take_digits(struct bytes *text, size_t count)
{
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = 10 * value + (uint64_t)(text->data[i] - '0');
    *text = bytes_skip(*text, count);
    return value;
}

bool sequence_parse(struct bytes text, Pb__Position *position)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
    if (text.size != SEQUENCE_DIGITS || take_digits(&text, 1) != 1)
        return false;
    *position = sequence_lowest(take_digits(&text, SHARD_DIGITS));
    position->index = take_digits(&text, INDEX_DIGITS);
    position->offset = (uint32_t)take_digits(&text, OFFSET_DIGITS);
    return true;
}

Pb__Position sequence_lowest(uint64_t shard_ms)
{
    Pb__Position position = PB__POSITION__INIT;
    position.shard_ms = shard_ms;
    return position;
}

Pb__Position sequence_highest(uint64_t shard_ms)
{
    Pb__Position position = sequence_lowest(shard_ms);
    position.index = HIGHEST_INDEX;
    position.offset = HIGHEST_OFFSET;
    return position;
}

/* Returns DynamoDB's size of it. */
static size_t write_image(struct buffer *json, struct bytes name, ProtobufCBinaryData item)
{
    if (!item.len)
        return 0;
    buffer_add(json, name);
    item_write_json(json, from_field(item));
    return item_size(from_field(item));
}

static void write_change(struct buffer *json, const Pb__Position *position,
                         const Pb__Change *change)
{
    buffer_add(json, BYTES("{\"ApproximateCreationDateTime\":"));
    buffer_add_decimal(json, change->time_ms / 1000);
    size_t size = write_image(json, BYTES(",\"Keys\":"), change->keys);
    size += write_image(json, BYTES(",\"NewImage\":"), change->new_image);
    size += write_image(json, BYTES(",\"OldImage\":"), change->old_image);
    buffer_add(json, BYTES(",\"SequenceNumber\":\""));
    sequence_write(json, position);
    buffer_format(json, "\",\"SizeBytes\":%zu,\"StreamViewType\":\"%s\"}", size,
                  stream_view_names[change->view]);
}

void record_write_json(struct buffer *json, const struct record_origin *origin,
                       const Pb__Position *position, const Pb__Change *change)
{
    INVARIANT((size_t)change->kind < COUNT_OF(event_names) &&
              change->view < COUNT_OF(stream_view_names) - 1);
    /* Partitions' ids are never reused, so this names one record in the whole cluster. */
    buffer_format(json,
                  "{\"eventID\":\"%011" PRIx64 "%016" PRIx64 "%05" PRIx32 "\",\"eventName\":\"%s\","
                  "\"eventVersion\":\"1.1\",\"eventSource\":\"aws:dynamodb\",\"awsRegion\":",
                  origin->partition, position->index, position->offset, event_names[change->kind]);
    json_add_string(json, bytes_of_text(origin->region));
    buffer_add(json, BYTES(",\"dynamodb\":"));
    write_change(json, position, change);
    if (change->expired) {
        buffer_add(json, BYTES(",\"userIdentity\":"));
        buffer_add(json,
                   origin->event_source_arn
                       ? BYTES("{\"type\":\"Service\",\"principalId\":" SERVICE_PRINCIPAL "}")
                       : BYTES("{\"Type\":\"Service\",\"PrincipalId\":" SERVICE_PRINCIPAL "}"));
    }
    if (origin->event_source_arn) {
        buffer_add(json, BYTES(",\"eventSourceARN\":"));
        json_add_string(json, bytes_of_text(origin->event_source_arn));
    }
    buffer_add_byte(json, '}');
}

/* protobuf's wire format, for making messages that protobuf-c's own types would not allow. */
#pragma once

#include "base/message.h"
#include "base/random.h"

#include <yyjson.h>

struct field {
    uint64_t number;
    ProtobufCWireType type;
    uint64_t value;    /* of a varint, or of 64 bits */
    struct bytes data; /* of one with a length */
};

/* False at the end, and at anything else than those three types. */
bool wire_take(struct bytes *rest, struct field *field);
void wire_add(struct buffer *output, struct field field);

/* Appends the message with one field dropped, repeated, added or changed, at any depth. */
void wire_mutate(struct random *random, struct bytes message, struct buffer *output);

/* Packs a message that is written as JSON. An enum is its name or a number. Bytes are a string, or
 * a message under the name of its type, as in {"Entry": {}}. */
struct bytes wire_of_json(struct arena *arena, const ProtobufCMessageDescriptor *type,
                          yyjson_val *json);

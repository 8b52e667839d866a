/* protobuf-c messages, with an arena as their allocator. */
#pragma once

#include "base/buffer.h"

#include <protobuf-c/protobuf-c.h>

/* NULL if `packed` is no such message. The result does not borrow from `packed`. */
void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type,
                     struct bytes packed);
struct bytes message_pack(struct arena *arena, const void *message);
void message_append(struct buffer *buffer, const void *message);
/* A deep copy. */
void *message_copy(struct arena *arena, const void *message);
/* Unpack and copy on the heap, for messages that outlive any arena. Free with message_free. */
void *message_unpack_owned(const ProtobufCMessageDescriptor *type, struct bytes packed);
void *message_copy_owned(const void *message);
void message_free(void *message);
/* An initialised, empty message. */
void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type);

static inline struct bytes from_field(ProtobufCBinaryData field)
{
    return bytes_of(field.data, field.len);
}

/* The field borrows the bytes, and nobody writes through it. */
static inline ProtobufCBinaryData to_field(struct bytes run)
{
    return (ProtobufCBinaryData){run.size, (uint8_t *)run.data};
}

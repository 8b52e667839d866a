#include "base/message.h"

#include "base/memory.h"

static void *take(void *arena, size_t size)
{
    return arena_take(arena, size);
}

static void leave(void *arena, void *block)
{
    (void)arena;
    (void)block;
}

void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type,
                     struct bytes packed)
{
    ProtobufCAllocator allocator = {take, leave, arena};
    return protobuf_c_message_unpack(type, &allocator, packed.size, packed.data);
}

struct bytes message_pack(struct arena *arena, const void *message)
{
    uint8_t *packed = arena_take(arena, protobuf_c_message_get_packed_size(message));
    return bytes_of(packed, protobuf_c_message_pack(message, packed));
}

void message_append(struct buffer *buffer, const void *message)
{
    uint8_t *packed = buffer_extend(buffer, protobuf_c_message_get_packed_size(message));
    protobuf_c_message_pack(message, packed);
}

void *message_copy(struct arena *arena, const void *message)
{
    SCOPED_BUFFER(packed);
    message_append(&packed, message);
    const ProtobufCMessage *header = message;
    void *copy = message_unpack(arena, header->descriptor, buffer_bytes(&packed));
    INVARIANT(copy != NULL);
    return copy;
}

static void *take_owned(void *unused, size_t size)
{
    (void)unused;
    return memory_resize(NULL, size);
}

static void free_owned(void *unused, void *block)
{
    (void)unused;
    memory_free(block);
}

void *message_unpack_owned(const ProtobufCMessageDescriptor *type, struct bytes packed)
{
    ProtobufCAllocator allocator = {take_owned, free_owned, NULL};
    return protobuf_c_message_unpack(type, &allocator, packed.size, packed.data);
}

void *message_copy_owned(const void *message)
{
    SCOPED_BUFFER(packed);
    message_append(&packed, message);
    const ProtobufCMessage *header = message;
    void *copy = message_unpack_owned(header->descriptor, buffer_bytes(&packed));
    INVARIANT(copy != NULL);
    return copy;
}

void message_free(void *message)
{
    ProtobufCAllocator allocator = {take_owned, free_owned, NULL};
    protobuf_c_message_free_unpacked(message, &allocator);
}

void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_take(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

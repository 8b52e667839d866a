/* Bytes that grow, on the heap. A zeroed struct is an empty buffer. */
#pragma once

#include "base/arena.h"

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t room);

/* Makes room for `room` more bytes and returns where they go. The caller then adds to `size`. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t room)
{
    if (!buffer->data || buffer->capacity - buffer->size < room)
        buffer_grow(buffer, room);
    return buffer->data + buffer->size;
}

/* Adds `size` bytes for the caller to fill. */
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    uint8_t *added = buffer_reserve(buffer, size);
    buffer->size += size;
    return added;
}

static inline void buffer_add(struct buffer *buffer, struct bytes run)
{
    bytes_copy_to(buffer_extend(buffer, run.size), run);
}

static inline void buffer_add_byte(struct buffer *buffer, uint8_t byte)
{
    *buffer_extend(buffer, 1) = byte;
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return bytes_of(buffer->data, buffer->size);
}

void buffer_add_decimal(struct buffer *buffer, uint64_t value);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Replaces the contents. `run` must not lie inside the buffer. */
void buffer_set(struct buffer *buffer, struct bytes run);
void buffer_drop_front(struct buffer *buffer, size_t count);
/* Gives up the spare room, if that is more than the contents take. */
void buffer_trim(struct buffer *buffer);
/* Hands the contents to `arena` without a copy, and leaves the buffer empty. */
struct bytes buffer_give_to(struct buffer *buffer, struct arena *arena);
void buffer_free(struct buffer *buffer);

/* Declares a buffer that is freed at the end of the scope. */
#define SCOPED_BUFFER(name) __attribute__((cleanup(buffer_free))) struct buffer name = {0}

#include "base/buffer.h"

#include "base/memory.h"

#include <stdio.h>

enum {
    SMALLEST_CAPACITY = 64,
    UINT64_DIGITS = 20,
};

void buffer_grow(struct buffer *buffer, size_t room)
{
    buffer->capacity = MAX(MAX(buffer->size + room, buffer->capacity * 2), SMALLEST_CAPACITY);
    buffer->data = memory_resize(buffer->data, buffer->capacity);
}

void buffer_add_decimal(struct buffer *buffer, uint64_t value)
{
    uint8_t digits[UINT64_DIGITS];
    size_t first = sizeof digits;
    do {
        digits[--first] = (uint8_t)('0' + value % 10);
        value /= 10;
    } while (value);
    buffer_add(buffer, bytes_of(digits + first, sizeof digits - first));
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    for (size_t needed = SMALLEST_CAPACITY;;) {
        char *target = (char *)buffer_reserve(buffer, needed + 1);
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(target, room, format, arguments);
        va_end(arguments);
        INVARIANT(size >= 0);
        needed = (size_t)size;
        if (needed < room) {
            buffer->size += needed;
            return;
        }
    }
}

void buffer_set(struct buffer *buffer, struct bytes run)
{
    buffer->size = 0;
    buffer_add(buffer, run);
}

void buffer_drop_front(struct buffer *buffer, size_t count)
{
    INVARIANT(count <= buffer->size);
    buffer->size -= count;
    if (count && buffer->size)
        memmove(buffer->data, buffer->data + count, buffer->size);
}

void buffer_trim(struct buffer *buffer)
{
    if (buffer->capacity <= 2 * buffer->size)
        return;
    buffer->capacity = buffer->size;
    buffer->data = memory_resize(buffer->data, buffer->capacity);
}

struct bytes buffer_give_to(struct buffer *buffer, struct arena *arena)
{
    struct bytes contents = buffer_bytes(buffer);
    arena_on_free(arena, memory_free, buffer->data);
    *buffer = (struct buffer){0};
    return contents;
}

void buffer_free(struct buffer *buffer)
{
    memory_free(buffer->data);
    *buffer = (struct buffer){0};
}

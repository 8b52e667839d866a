#include "item/value.h"

/* BYTES is a compound literal, which a static initialiser may not hold. */
#define NAME(literal) {(const uint8_t *)(literal), sizeof(literal) - 1}

const struct bytes value_type_names[VALUE_TYPE_COUNT] = {
    [VALUE_ABSENT] = NAME(""),       [VALUE_STRING] = NAME("S"),
    [VALUE_NUMBER] = NAME("N"),      [VALUE_BINARY] = NAME("B"),
    [VALUE_STRING_SET] = NAME("SS"), [VALUE_NUMBER_SET] = NAME("NS"),
    [VALUE_BINARY_SET] = NAME("BS"), [VALUE_BOOLEAN] = NAME("BOOL"),
    [VALUE_NULL] = NAME("NULL"),     [VALUE_LIST] = NAME("L"),
    [VALUE_MAP] = NAME("M"),
};

enum value_type value_type_named(struct bytes name)
{
    for (enum value_type type = VALUE_STRING; type < VALUE_TYPE_COUNT; type++) {
        if (bytes_equal(name, value_type_names[type]))
            return type;
    }
    return VALUE_ABSENT;
}

struct value value_of_string(struct bytes text)
{
    size_t plain = 0;
    while (plain < text.size && !value_must_escape(text.data[plain]))
        plain++;
    return (struct value){VALUE_STRING, plain < text.size, text};
}

size_t value_count(struct bytes values)
{
    size_t count = 0;
    for (struct value value; value_take(&values, &value);)
        count++;
    return count;
}

struct value value_member(struct value map, struct bytes name)
{
    for (struct value key, value; value_take_member(&map.body, &key, &value);) {
        if (bytes_equal(key.body, name))
            return value;
    }
    return (struct value){0};
}

bool value_measure(struct value value, size_t depth, size_t *size)
{
    if (depth > VALUE_DEPTH_MAX)
        return false;
    size_t total = 0;
    if (value_is_set(value.type)) {
        for (struct value member; value_take(&value.body, &member);)
            total += member.body.size;
    } else if (value.type == VALUE_LIST || value.type == VALUE_MAP) {
        size_t count = 0;
        for (struct value inner; value_take(&value.body, &inner); count++) {
            size_t inner_size = 0;
            if (!value_measure(inner, depth + 1, &inner_size))
                return false;
            total += inner_size;
        }
        total += VALUE_CONTAINER_SIZE + (value.type == VALUE_MAP ? count / 2 : count);
    } else {
        total = value.type == VALUE_NULL ? 1 : value.body.size;
    }
    *size = total;
    return true;
}

/* Seven bits a byte, lowest first; the high bit says that more follow. */
static size_t store_length(uint8_t *target, size_t length)
{
    INVARIANT(length < BIT(7 * (VALUE_HEAD_MAX - 1)));
    size_t size = 0;
    for (; length > 0x7f; length >>= 7)
        target[size++] = (uint8_t)(length | 0x80);
    target[size++] = (uint8_t)length;
    return size;
}

void value_add(struct buffer *buffer, struct value value)
{
    uint8_t *target = buffer_reserve(buffer, VALUE_HEAD_MAX + value.body.size);
    target[0] = (uint8_t)(value.type | (value.escaped ? VALUE_ESCAPED_TAG : 0));
    size_t head = 1 + store_length(target + 1, value.body.size);
    bytes_copy_to(target + head, value.body);
    buffer->size += head + value.body.size;
}

size_t value_open(struct buffer *buffer, enum value_type type)
{
    size_t start = buffer->size;
    value_add(buffer, (struct value){.type = type});
    return start;
}

void value_close(struct buffer *buffer, size_t start)
{
    /* value_open left one byte for the length; a longer one moves the body. */
    size_t body_size = buffer->size - start - 2;
    uint8_t length[VALUE_HEAD_MAX];
    size_t length_size = store_length(length, body_size);
    buffer_extend(buffer, length_size - 1);
    uint8_t *target = buffer->data + start + 1;
    if (length_size > 1)
        memmove(target + length_size, target + 1, body_size);
    memcpy(target, length, length_size);
}

/* Attribute values in their canonical encoding (docs/encoding.md), read in place.
 *
 * Two values are equal exactly if their types and bodies are, and the byte order of the bodies of
 * two strings, numbers or binaries is DynamoDB's order. */
#pragma once

#include "base/buffer.h"

/* The numbers rest on disk. */
enum value_type {
    VALUE_ABSENT,
    VALUE_STRING,     /* the body is UTF-8 */
    VALUE_NUMBER,     /* see number.h */
    VALUE_BINARY,     /* the bytes themselves */
    VALUE_STRING_SET, /* the members, in order */
    VALUE_NUMBER_SET,
    VALUE_BINARY_SET,
    VALUE_BOOLEAN, /* one byte, 0 or 1 */
    VALUE_NULL,    /* nothing */
    VALUE_LIST,    /* the elements */
    VALUE_MAP,     /* a string and a value for each member, in the order of the strings */
    VALUE_TYPE_COUNT,
};

/* Borrows its body. A zeroed struct is absent. */
struct value {
    enum value_type type;
    bool escaped; /* a string with a character that JSON must escape */
    struct bytes body;
};

enum {
    VALUE_DEPTH_MAX = 32, /* an item's own attributes are at depth 1 */
    VALUE_CONTAINER_SIZE =
        3, /* what DynamoDB charges for a list or a map, and 1 for each element */
    VALUE_ESCAPED_TAG = 0x10,
    VALUE_HEAD_MAX = 5, /* the tag, and the longest length */
};

/* "S", "NS", "BOOL" and so on. */
extern const struct bytes value_type_names[VALUE_TYPE_COUNT];
/* VALUE_ABSENT if no type has this name. */
enum value_type value_type_named(struct bytes name);

static inline bool value_is_set(enum value_type type)
{
    return type >= VALUE_STRING_SET && type <= VALUE_BINARY_SET;
}

static inline enum value_type value_member_type(enum value_type set)
{
    return set - VALUE_STRING_SET + VALUE_STRING;
}

/* Whether values of the type have an order, and so may be keys. */
static inline bool value_is_ordered(enum value_type type)
{
    return type >= VALUE_STRING && type <= VALUE_BINARY;
}

/* An absent value equals nothing. */
static inline bool value_equal(struct value a, struct value b)
{
    return a.type != VALUE_ABSENT && a.type == b.type && bytes_equal(a.body, b.body);
}

static inline bool value_must_escape(uint8_t byte)
{
    return byte < ' ' || byte == '"' || byte == '\\';
}

struct value value_of_string(struct bytes text);

/* Takes the first of `values`, which follow one another. At their end, and at damage, it returns
 * false and changes nothing. */
static inline bool value_take(struct bytes *values, struct value *value)
{
    const uint8_t *data = values->data;
    if (values->size < 2)
        return false;
    size_t head = 2, length = data[1] & 0x7f;
    for (; data[head - 1] & 0x80; head++) {
        if (head == values->size || head == VALUE_HEAD_MAX)
            return false;
        length |= (size_t)(data[head] & 0x7f) << 7 * (head - 1);
    }
    unsigned type = data[0] & ~VALUE_ESCAPED_TAG;
    if (type == VALUE_ABSENT || type >= VALUE_TYPE_COUNT || length > values->size - head)
        return false;
    *value = (struct value){type, data[0] & VALUE_ESCAPED_TAG, {data + head, length}};
    *values = bytes_of(data + head + length, values->size - head - length);
    return true;
}

/* Takes the first member from the body of a map. */
static inline bool value_take_member(struct bytes *members, struct value *name, struct value *value)
{
    return value_take(members, name) && value_take(members, value);
}

/* How many values follow one another. A map's member is two. */
size_t value_count(struct bytes values);
/* Absent if the map has no such member. */
struct value value_member(struct value map, struct bytes name);
/* DynamoDB's size of a value that lies at `depth`. False if it holds one deeper than the limit. */
bool value_measure(struct value value, size_t depth, size_t *size);

/* Appends the encoding of a value that is not absent. */
void value_add(struct buffer *buffer, struct value value);
/* Between these two the caller appends the body. value_open returns where the value starts. */
size_t value_open(struct buffer *buffer, enum value_type type);
void value_close(struct buffer *buffer, size_t start);

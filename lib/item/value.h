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

struct value_extent {
    size_t size;  /* by DynamoDB's rules */
    size_t depth; /* 1 for a value that holds no other */
};

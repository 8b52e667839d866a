/* DynamoDB's numbers: exact decimals of up to 38 digits, from 1E-130 to just under 1E+126.
 *
 * A number has one encoding (docs/encoding.md). Its byte order is numeric order, and its length is
 * the size that DynamoDB charges. Nothing here allocates. */
#pragma once

#include "base/error.h"
#include "item/value.h"

enum {
    NUMBER_SIZE_MAX = 22,
    NUMBER_TEXT_MAX = 176,
};

struct number {
    size_t size;
    uint8_t data[NUMBER_SIZE_MAX];
};

/* Borrows from `number`. */
static inline struct value number_value(const struct number *number)
{
    return (struct value){.type = VALUE_NUMBER, .body = {number->data, number->size}};
}

/* Takes any spelling, in time proportional to its length. */
int number_parse(struct bytes text, struct number *number, struct error *error);
void number_of_count(uint32_t count, struct number *number);

/* Writes the canonical spelling, which has no exponent and no needless zero, and returns its
 * length. There is no NUL. */
size_t number_format(struct bytes body, uint8_t text[static NUMBER_TEXT_MAX]);

/* `a + b`, or `a - b`. A result that cannot be held exactly is refused, never rounded. */
int number_add(struct bytes a, struct bytes b, bool subtract, struct number *result,
               struct error *error);

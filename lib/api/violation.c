#include "api/violation.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    ECHO_SIZE = 640, /* so that a long value leaves room for the constraint that it broke */
    CONSTRAINT_SIZE = 256,
};

/* A value as Java prints it, which is how DynamoDB quotes it. Unchecked values may be of any type,
 * and are as deep as the client likes: the size limit also bounds the recursion. Brackets that
 * are open at the cut are still closed. */
struct echo {
    struct buffer *text;
    size_t room; /* before the cut; closing brackets take none */
    bool cut;
};

static void echo_bytes(struct echo *echo, struct bytes run)
{
    if (echo->cut)
        return;
    size_t size = MIN(run.size, echo->room);
    echo->room -= size;
    echo->cut = size < run.size;
    while (echo->cut && size > 0 && (run.data[size] & 0xc0) == 0x80)
        size--;
    for (size_t i = 0; i < size; i++)
        buffer_add_byte(echo->text, run.data[i] ? run.data[i] : '?');
    if (echo->cut)
        buffer_add(echo->text, BYTES("..."));
}

static void echo_text(struct echo *echo, const char *text)
{
    echo_bytes(echo, bytes_of_text(text));
}

static void echo_member_name(struct echo *echo, const struct member *member)
{
    uint8_t initial = (uint8_t)(member->name[0] - 'A' + 'a');
    echo_bytes(echo, bytes_of(&initial, 1));
    echo_text(echo, member->name + 1);
}

static void echo_value(struct echo *echo, const struct shape *shape, yyjson_val *value);

static void echo_structure(struct echo *echo, const struct shape *shape, yyjson_val *object)
{
    echo_text(echo, shape->name);
    echo_text(echo, "(");
    for (const struct member *member = shape->members; member->name; member++) {
        echo_text(echo, member == shape->members ? "" : ", ");
        echo_member_name(echo, member);
        echo_text(echo, "=");
        echo_value(echo, member->shape, member_find(object, member));
    }
    buffer_add_byte(echo->text, ')');
}

static void echo_list(struct echo *echo, const struct shape *element, yyjson_val *list)
{
    echo_text(echo, "[");
    yyjson_arr_iter at = yyjson_arr_iter_with(list);
    for (yyjson_val *value; !echo->cut && (value = yyjson_arr_iter_next(&at));) {
        echo_value(echo, element, value);
        echo_text(echo, yyjson_arr_iter_has_next(&at) ? ", " : "");
    }
    buffer_add_byte(echo->text, ']');
}

static void echo_map(struct echo *echo, const struct shape *element, yyjson_val *map)
{
    echo_text(echo, "{");
    yyjson_obj_iter at = yyjson_obj_iter_with(map);
    for (yyjson_val *key; !echo->cut && (key = yyjson_obj_iter_next(&at));) {
        echo_bytes(echo, json_bytes(key));
        echo_text(echo, "=");
        echo_value(echo, element, yyjson_obj_iter_get_val(key));
        echo_text(echo, yyjson_obj_iter_has_next(&at) ? ", " : "");
    }
    buffer_add_byte(echo->text, '}');
}

static void echo_value(struct echo *echo, const struct shape *shape, yyjson_val *value)
{
    if (echo->cut)
        return;
    const struct shape *element = shape ? shape->element : NULL;
    if (yyjson_is_obj(value) && shape && shape->type == SHAPE_STRUCTURE) {
        echo_structure(echo, shape, value);
    } else if (yyjson_is_obj(value)) {
        echo_map(echo, element, value);
    } else if (yyjson_is_arr(value)) {
        echo_list(echo, element, value);
    } else if (yyjson_is_str(value)) {
        echo_bytes(echo, json_bytes(value));
    } else if (yyjson_is_num(value)) {
        char digits[sizeof "-9223372036854775808"];
        (void)snprintf(digits, sizeof digits, "%" PRId64, input_integer(value, 0));
        echo_text(echo, digits);
    } else if (yyjson_is_bool(value)) {
        echo_text(echo, yyjson_is_true(value) ? "true" : "false");
    } else {
        echo_text(echo, "null");
    }
}

static void echo_path(struct echo *echo, const struct place *place, bool terse)
{
    if (place->parent) {
        echo_path(echo, place->parent, terse);
        echo_text(echo, ".");
    }
    if (place->member && terse) {
        echo_text(echo, place->member->name);
    } else if (place->member) {
        echo_member_name(echo, place->member);
    } else {
        char digits[sizeof "18446744073709551615"];
        (void)snprintf(digits, sizeof digits, "%zu", place->position);
        echo_bytes(echo, place->key ? json_bytes(place->key) : bytes_of_text(digits));
        echo_text(echo, ".member");
    }
}

static struct echo echo_begin(struct buffer *text)
{
    return (struct echo){text, ECHO_SIZE, false};
}

static void add_subject(struct buffer *text, const struct place *place)
{
    bool terse = place->member && (place->member->flags & MEMBER_TERSE);
    const char *quote = place->value && !yyjson_is_null(place->value) ? "'" : "";
    buffer_add(text, BYTES("Value "));
    if (!terse) {
        buffer_add(text, bytes_of_text(quote));
        struct echo value = echo_begin(text);
        echo_value(&value, place->shape, place->value);
        buffer_format(text, "%s ", quote);
    }
    buffer_add(text, BYTES("at '"));
    struct echo path = echo_begin(text);
    echo_path(&path, place, terse);
    buffer_add(text, BYTES("'"));
}

void violations_add(struct violations *violations, const struct place *place,
                    const char *constraint, ...)
{
    struct buffer *text = &violations->text;
    violations->count++;
    if (text->size >= ERROR_MESSAGE_SIZE)
        return;
    char words[CONSTRAINT_SIZE];
    va_list arguments;
    va_start(arguments, constraint);
    (void)vsnprintf(words, sizeof words, constraint, arguments);
    va_end(arguments);
    if (text->size)
        buffer_add(text, BYTES("; "));
    add_subject(text, place);
    buffer_format(text, " failed to satisfy constraint: %s", words);
}

void violations_report(const struct violations *violations, struct error *error)
{
    error_format(error, ERROR_VALIDATION, "%zu validation error%s detected: %.*s",
                 violations->count, violations->count == 1 ? "" : "s",
                 BYTES_FORMAT(buffer_bytes(&violations->text)));
}

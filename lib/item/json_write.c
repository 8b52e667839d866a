/* From the canonical encoding to JSON. Every read is answered through here, so the common values
 * take one check of the buffer's room and one copy each. */
#include "item/json.h"

#include "item/base64.h"
#include "item/number.h"

/* What comes before a value's body. The copy is of one size for all, so that it needs no call. */
static const struct opening {
    char text[15];
    uint8_t size;
} openings[VALUE_TYPE_COUNT] = {
#define OPENING(literal) {literal, sizeof(literal) - 1}
    [VALUE_STRING] = OPENING("{\"S\":"),      [VALUE_NUMBER] = OPENING("{\"N\":"),
    [VALUE_BINARY] = OPENING("{\"B\":"),      [VALUE_STRING_SET] = OPENING("{\"SS\":"),
    [VALUE_NUMBER_SET] = OPENING("{\"NS\":"), [VALUE_BINARY_SET] = OPENING("{\"BS\":"),
    [VALUE_BOOLEAN] = OPENING("{\"BOOL\":"),  [VALUE_NULL] = OPENING("{\"NULL\":true"),
    [VALUE_LIST] = OPENING("{\"L\":"),        [VALUE_MAP] = OPENING("{\"M\":"),
#undef OPENING
};

static void add_escape(struct buffer *json, uint8_t byte)
{
    static const char letters[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n',  ['\f'] = 'f',
        ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\',
    };
    static const char hex[] = "0123456789abcdef";
    const char brief[] = {'\\', letters[byte]};
    const char full[] = {'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 0xf]};
    buffer_add(json, letters[byte] ? bytes_of(brief, sizeof brief) : bytes_of(full, sizeof full));
}

void json_add_string(struct buffer *json, struct bytes text)
{
    buffer_add_byte(json, '"');
    while (text.size) {
        size_t plain = 0;
        while (plain < text.size && !value_must_escape(text.data[plain]))
            plain++;
        buffer_add(json, bytes_of(text.data, plain));
        if (plain < text.size)
            add_escape(json, text.data[plain++]);
        text = bytes_skip(text, plain);
    }
    buffer_add_byte(json, '"');
}

void value_write_text(struct buffer *text, struct value value)
{
    if (value.type == VALUE_NUMBER) {
        size_t size = number_format(value.body, buffer_reserve(text, NUMBER_TEXT_MAX));
        text->size += size;
    } else if (value.type == VALUE_BINARY) {
        base64_encode(text, value.body);
    } else {
        buffer_add(text, value.body);
    }
}

static inline void add_quoted(struct buffer *json, struct value value)
{
    if (value.escaped) {
        json_add_string(json, value.body);
    } else if (value.type == VALUE_STRING) {
        uint8_t *target = buffer_extend(json, value.body.size + 2);
        target[0] = target[value.body.size + 1] = '"';
        bytes_copy_to(target + 1, value.body);
    } else {
        buffer_add_byte(json, '"');
        value_write_text(json, value);
        buffer_add_byte(json, '"');
    }
}

/* Each element is followed by a comma; the closing bracket takes the place of the last. */
static void add_closing(struct buffer *json, uint8_t bracket)
{
    json->size -= json->data[json->size - 1] == ',';
    buffer_add_byte(json, bracket);
}

static void add_elements(struct buffer *json, struct value container, size_t depth);
static void add_members(struct buffer *json, struct bytes members, size_t depth);

/* With a comma after it. */
static inline void add_value(struct buffer *json, struct value value, size_t depth)
{
    const struct opening *opening = &openings[value.type];
    memcpy(buffer_reserve(json, sizeof *opening), opening, sizeof *opening);
    json->size += opening->size;
    if (value_is_ordered(value.type))
        add_quoted(json, value);
    else if (value.type == VALUE_BOOLEAN)
        buffer_add(json, value.body.size && value.body.data[0] ? BYTES("true") : BYTES("false"));
    else if (value.type == VALUE_MAP)
        add_members(json, value.body, depth + 1);
    else if (value.type != VALUE_NULL)
        add_elements(json, value, depth + 1);
    buffer_add(json, BYTES("},"));
}

static void add_elements(struct buffer *json, struct value container, size_t depth)
{
    buffer_add_byte(json, '[');
    for (struct value element; value_take(&container.body, &element);) {
        if (container.type != VALUE_LIST) {
            add_quoted(json, element);
            buffer_add_byte(json, ',');
        } else if (depth <= VALUE_DEPTH_MAX) {
            add_value(json, element, depth);
        }
    }
    add_closing(json, ']');
}

static inline uint8_t *put(uint8_t *target, struct bytes run)
{
    bytes_copy_to(target, run);
    return target + run.size;
}

/* The most common kind: a string, with nothing to escape in it or its name. */
static inline void add_plain_member(struct buffer *json, struct bytes name, struct bytes text)
{
    struct bytes before = BYTES("\""), between = BYTES("\":{\"S\":\""), after = BYTES("\"},");
    uint8_t *target =
        buffer_extend(json, before.size + name.size + between.size + text.size + after.size);
    put(put(put(put(put(target, before), name), between), text), after);
}

static void add_members(struct buffer *json, struct bytes members, size_t depth)
{
    buffer_add_byte(json, '{');
    struct value name, value;
    while (depth <= VALUE_DEPTH_MAX && value_take_member(&members, &name, &value)) {
        if (!name.escaped && !value.escaped && value.type == VALUE_STRING) {
            add_plain_member(json, name.body, value.body);
            continue;
        }
        add_quoted(json, name);
        buffer_add_byte(json, ':');
        add_value(json, value, depth);
    }
    add_closing(json, '}');
}

/* Grows the buffer once, by about as much as typical items need. */
static void make_room(struct buffer *json, struct bytes items)
{
    buffer_reserve(json, items.size + items.size / 4 + NUMBER_TEXT_MAX);
}

void item_write_json(struct buffer *json, struct bytes item)
{
    make_room(json, item);
    add_members(json, item_attributes(item).body, 1);
}

void value_write_json(struct buffer *json, struct value value)
{
    add_value(json, value, 1);
    json->size--;
}

void items_write_json(struct buffer *json, struct bytes items)
{
    make_room(json, items);
    buffer_add_byte(json, '[');
    for (struct bytes item; item_next(&items, &item);) {
        add_members(json, item_attributes(item).body, 1);
        buffer_add_byte(json, ',');
    }
    add_closing(json, ']');
}

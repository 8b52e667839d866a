#include "fuzz/wire.h"

#include "catalog.pb-c.h"
#include "item/json.h"

enum {
    FIELD_NUMBER_MAX = 20
};

static bool take_varint(struct bytes *rest, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; rest->size && shift < 64; shift += 7) {
        uint8_t byte = rest->data[0];
        *rest = bytes_skip(*rest, 1);
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static void add_varint(struct buffer *output, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_add_byte(output, (uint8_t)(value | 0x80));
    buffer_add_byte(output, (uint8_t)value);
}

bool wire_take(struct bytes *rest, struct field *field)
{
    uint64_t tag = 0, size = sizeof field->value;
    if (!take_varint(rest, &tag))
        return false;
    *field = (struct field){.number = tag >> 3, .type = tag & 7};
    if (field->type == PROTOBUF_C_WIRE_TYPE_VARINT)
        return take_varint(rest, &field->value);
    bool is_fixed = field->type == PROTOBUF_C_WIRE_TYPE_64BIT;
    if (!is_fixed &&
        (field->type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED || !take_varint(rest, &size)))
        return false;
    if (size > rest->size)
        return false;
    field->data = bytes_of(rest->data, size);
    if (is_fixed)
        field->value = __builtin_bswap64(load_big_endian(rest->data, size));
    *rest = bytes_skip(*rest, size);
    return true;
}

void wire_add(struct buffer *output, struct field field)
{
    add_varint(output, field.number << 3 | field.type);
    if (field.type == PROTOBUF_C_WIRE_TYPE_VARINT) {
        add_varint(output, field.value);
    } else if (field.type == PROTOBUF_C_WIRE_TYPE_64BIT) {
        store_big_endian(buffer_extend(output, 8), __builtin_bswap64(field.value), 8);
    } else {
        add_varint(output, field.data.size);
        buffer_add(output, field.data);
    }
}

static uint64_t vary_number(struct random *random, uint64_t value)
{
    const uint64_t choices[] = {
        value + 1,
        value - 1,
        random_between(random, 0, 20),
        BIT(random_between(random, 0, 63)),
        UINT64_MAX - random_between(random, 0, 1),
    };
    return choices[random_next(random) % COUNT_OF(choices)];
}

static void mutate_field(struct random *random, struct field field, struct buffer *output)
{
    SCOPED_BUFFER(inner);
    switch (random_between(random, 0, field.data.size > sizeof field.value ? 15 : 5)) {
    case 0:
        return;
    case 1:
        wire_add(output, field);
        break;
    case 2:
        wire_add(output, (struct field){
                             .number = random_between(random, 1, FIELD_NUMBER_MAX),
                             .type = (ProtobufCWireType)random_between(random, 0, 2),
                             .value = vary_number(random, field.value),
                         });
        break;
    default:
        field.value = vary_number(random, field.value);
        wire_mutate(random, field.data, &inner);
        field.data = buffer_bytes(&inner);
    }
    wire_add(output, field);
}

void wire_mutate(struct random *random, struct bytes message, struct buffer *output)
{
    struct field field;
    size_t count = 0;
    for (struct bytes rest = message; wire_take(&rest, &field);)
        count++;
    uint64_t chosen = random_next(random) % MAX(count, 1);
    for (size_t i = 0; i < count && wire_take(&message, &field); i++) {
        if (i == chosen)
            mutate_field(random, field, output);
        else
            wire_add(output, field);
    }
}

static struct bytes bytes_of_json(struct arena *arena, yyjson_val *json)
{
    static const ProtobufCMessageDescriptor *const types[] = {
        &pb__entry__descriptor,        &pb__membership__descriptor,
        &pb__catalog_head__descriptor, &pb__partition_record__descriptor,
        &pb__table__descriptor,
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (yyjson_obj_get(json, types[i]->short_name))
            return wire_of_json(arena, types[i], yyjson_obj_get(json, types[i]->short_name));
    INVARIANT(yyjson_is_str(json));
    return json_bytes(json);
}

static struct field field_of_json(struct arena *arena, const ProtobufCFieldDescriptor *known,
                                  yyjson_val *json)
{
    struct field field = {known->id, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, 0, NO_BYTES};
    if (known->type == PROTOBUF_C_TYPE_MESSAGE) {
        field.data = wire_of_json(arena, known->descriptor, json);
    } else if (known->type == PROTOBUF_C_TYPE_BYTES || known->type == PROTOBUF_C_TYPE_STRING) {
        field.data = bytes_of_json(arena, json);
    } else {
        field.type = known->type == PROTOBUF_C_TYPE_FIXED64 ? PROTOBUF_C_WIRE_TYPE_64BIT
                                                            : PROTOBUF_C_WIRE_TYPE_VARINT;
        field.value = yyjson_is_str(json) ? (uint64_t)protobuf_c_enum_descriptor_get_value_by_name(
                                                known->descriptor, yyjson_get_str(json))
                                                ->value
                                          : yyjson_get_uint(json);
    }
    return field;
}

struct bytes wire_of_json(struct arena *arena, const ProtobufCMessageDescriptor *type,
                          yyjson_val *json)
{
    struct buffer output = {0};
    yyjson_obj_iter members = yyjson_obj_iter_with(json);
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&members));) {
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field_by_name(type, yyjson_get_str(name));
        INVARIANT(known != NULL);
        yyjson_val *value = yyjson_obj_iter_get_val(name);
        bool repeats = yyjson_is_arr(value);
        for (size_t i = 0; i < (repeats ? yyjson_arr_size(value) : 1); i++)
            wire_add(&output,
                     field_of_json(arena, known, repeats ? yyjson_arr_get(value, i) : value));
    }
    return buffer_give_to(&output, arena);
}

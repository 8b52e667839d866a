#include "item/index.h"

#include "item/json.h"
#include "item/key.h"
#include "item/schema.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    SHARD_AT = 8,
    SECONDS_AT = 16,
    ITEM_KEY_AT = 24,
};

Pb__KeySchema *index_row_key(struct arena *arena, const Pb__KeySchema *index_key,
                             const Pb__KeySchema *table_key)
{
    Pb__KeySchema *row_key = message_copy(arena, index_key);
    Pb__KeyAttribute **sort = ARENA_ARRAY(arena, Pb__KeyAttribute *, SCHEMA_ATTRIBUTES_MAX);
    for (size_t i = 0; i < row_key->n_sort; i++)
        sort[i] = row_key->sort[i];
    row_key->sort = sort;
    for (size_t i = 0; i < schema_count(table_key); i++) {
        bool partitions = i < table_key->n_partition;
        Pb__KeyAttribute *attribute =
            message_copy(arena, partitions ? table_key->partition[i]
                                           : table_key->sort[i - table_key->n_partition]);
        attribute->is_long = partitions;
        if (!schema_has_attribute(index_key, from_field(attribute->name)))
            sort[row_key->n_sort++] = attribute;
    }
    return row_key;
}

Pb__Index *index_named(const Pb__Schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->n_indexes; i++)
        if (strcmp(schema->indexes[i]->name, name) == 0)
            return schema->indexes[i];
    return NULL;
}

bool index_projects(const Pb__Index *index, struct bytes attribute)
{
    for (size_t i = 0; i < index->n_included; i++)
        if (bytes_equal(from_field(index->included[i]), attribute))
            return true;
    return index->projection == PB__INDEX__PROJECTION__ALL ||
           schema_has_attribute(index->row_key, attribute);
}

struct bytes index_project(struct arena *arena, const Pb__Index *index, struct bytes item)
{
    struct buffer out = {0};
    size_t start = item_open(&out);
    struct bytes attributes = item_attributes(item).body;
    for (struct value name, value; value_take_member(&attributes, &name, &value);) {
        if (index_projects(index, name.body)) {
            value_add(&out, name);
            value_add(&out, value);
        }
    }
    size_t size = 0;
    item_measure(&out, start, &size);
    item_close(&out, start, size);
    return buffer_give_to(&out, arena);
}

struct index_row index_row_of(struct arena *arena, const Pb__Index *index, uint64_t table_id,
                              struct bytes item)
{
    struct value parts[SCHEMA_ATTRIBUTES_MAX];
    size_t count = schema_count(index->row_key);
    for (size_t i = 0; i < count; i++) {
        struct key_attribute attribute = schema_attribute(index->row_key, i);
        parts[i] = value_member(item_attributes(item), attribute.name);
        if (parts[i].type != attribute.type || !parts[i].body.size ||
            parts[i].body.size > schema_size_limit(attribute))
            return (struct index_row){0};
    }
    return (struct index_row){
        key_range_of(arena, table_id, index->row_key, parts, count, false).start,
        index->projection == PB__INDEX__PROJECTION__ALL ? item : index_project(arena, index, item)};
}

/* False unless the item's time to live is a number that a clock could ever show. */
static bool seconds_of(const Pb__Expiry *expiry, struct bytes item, uint64_t *seconds)
{
    struct value value = value_member(item_attributes(item), from_field(expiry->attribute));
    if (value.type != VALUE_NUMBER)
        return false;
    SCOPED_BUFFER(text);
    value_write_text(&text, value);
    buffer_add_byte(&text, '\0');
    *seconds = strtoull((const char *)text.data, NULL, 10);
    return text.data[0] != '-' && *seconds < BIT(40);
}

bool expiry_is_due(const Pb__Expiry *expiry, struct bytes item, uint64_t now_s)
{
    uint64_t seconds = 0;
    return expiry && seconds_of(expiry, item, &seconds) && seconds < now_s &&
           seconds + EXPIRY_OLDEST_S >= now_s;
}

static struct bytes expiry_key(struct arena *arena, uint64_t table_id, uint64_t shard,
                               uint64_t seconds, struct bytes item_key)
{
    uint8_t *key = arena_take(arena, ITEM_KEY_AT + item_key.size);
    store_big_endian(key, table_id, 8);
    store_big_endian(key + SHARD_AT, shard * (UINT64_MAX / EXPIRY_SHARDS + 1), 8);
    store_big_endian(key + SECONDS_AT, seconds, 8);
    bytes_copy_to(key + ITEM_KEY_AT, item_key);
    return bytes_of(key, ITEM_KEY_AT + item_key.size);
}

struct index_row expiry_row_of(struct arena *arena, const Pb__Expiry *expiry, struct bytes item_key,
                               struct bytes item)
{
    uint64_t seconds = 0;
    if (!seconds_of(expiry, item, &seconds))
        return (struct index_row){0};
    /* It counts the bytes of its key, so that the index is split by size like any other. */
    struct buffer out = {0};
    item_close(&out, item_open(&out), item_key.size);
    uint64_t shard = XXH3_64bits(item_key.data, item_key.size) % EXPIRY_SHARDS;
    return (struct index_row){expiry_key(arena, expiry->table, shard, seconds, item_key),
                              buffer_give_to(&out, arena)};
}

struct range expiry_range(struct arena *arena, uint64_t table_id, unsigned shard, uint64_t from_s,
                          uint64_t to_s)
{
    return (struct range){expiry_key(arena, table_id, shard, from_s, NO_BYTES),
                          expiry_key(arena, table_id, shard, to_s, NO_BYTES)};
}

uint64_t expiry_seconds(struct bytes row_key)
{
    INVARIANT(row_key.size > ITEM_KEY_AT);
    return load_big_endian(row_key.data + SECONDS_AT, 8);
}

struct bytes expiry_item_key(struct bytes row_key)
{
    return bytes_skip(row_key, ITEM_KEY_AT);
}

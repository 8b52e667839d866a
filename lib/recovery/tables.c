/* Which tables go on. The catalog's replica may be behind those of the tables, or ahead of them, or
 * gone; each replica has its table's schema, and whichever knows more is believed. */
#include "recovery/internal.h"

#include "item/key.h"

/* Without the catalog, an index is known by its table's feeds, or by a key that no table has. */
static bool is_hidden(const struct map *fed, uint64_t id, const Pb__Schema *schema)
{
    const Pb__KeySchema *key = schema->key;
    return map_get(fed, id) || key->n_partition != 1 || key->n_sort > 1 ||
           (key->n_sort && key->sort[0]->is_long);
}

/* NULL if there are no pieces. */
static const Pb__Schema *latest_schema(struct pieces pieces)
{
    const Pb__Schema *latest = NULL;
    for (size_t i = 0; i < pieces.count; i++) {
        const Pb__Schema *schema = pieces.all[i].remnant->state->schema;
        if (!latest || schema->version > latest->version)
            latest = schema;
    }
    return latest;
}

static bool is_dropped(struct pieces pieces)
{
    for (size_t i = 0; i < pieces.count; i++)
        if (pieces.all[i].remnant->state->dropped)
            return true;
    return false;
}

static void define_key(Pb__TableSettings *settings, const Pb__KeySchema *key)
{
    for (size_t i = 0; i < key->n_partition + key->n_sort; i++) {
        Pb__KeyAttribute *attribute =
            i < key->n_partition ? key->partition[i] : key->sort[i - key->n_partition];
        bool known = false;
        for (size_t j = 0; j < settings->n_definitions; j++)
            known |= bytes_equal(from_field(settings->definitions[j]->name),
                                 from_field(attribute->name));
        if (!known)
            settings->definitions[settings->n_definitions++] = attribute;
    }
}

static void take_schema(struct arena *arena, Pb__Table *table, const Pb__Schema *schema)
{
    enum {
        MOST_IN_A_KEY = 8
    };
    Pb__TableSettings *settings = table->settings;
    table->schema = message_copy(arena, schema);
    settings->definitions =
        ARENA_ARRAY(arena, Pb__KeyAttribute *, (schema->n_indexes + 1) * MOST_IN_A_KEY);
    settings->n_definitions = 0;
    define_key(settings, table->schema->key);
    for (size_t i = 0; i < schema->n_indexes; i++) {
        Pb__Index *index = table->schema->indexes[i];
        define_key(settings, index->key);
        /* The billing mode is the table's, and may have changed with the schema. */
        if (index->global && index->capacity &&
            !index->capacity->provisioned != !settings->capacity->provisioned)
            index->capacity = message_copy(arena, settings->capacity);
    }
}

static Pb__Table *unlisted_table(struct recovery *recovery, uint64_t id)
{
    struct arena *arena = &recovery->arena;
    Pb__Table *table = message_new(arena, &pb__table__descriptor);
    table->id = id;
    table->name = arena_format(arena, "recovered-%" PRIu64, id);
    while (catalog_table_named(&recovery->old, table->name))
        table->name = arena_format(arena, "%s_", table->name);
    table->settings = message_new(arena, &pb__table_settings__descriptor);
    Pb__Capacity *capacity = table->settings->capacity =
        message_new(arena, &pb__capacity__descriptor);
    capacity->ceiling = message_new(arena, &pb__throughput__descriptor);
    capacity->warm = message_new(arena, &pb__throughput__descriptor);
    table->settings->was_on_demand = true;
    return table;
}

static bool is_same_key(struct arena *arena, const Pb__Schema *a, const Pb__Schema *b)
{
    return bytes_equal(message_pack(arena, a->key), message_pack(arena, b->key));
}

/* False if the table was deleted, was yet to be filled, or is a hidden one. */
static bool survives(struct recovery *recovery, const struct map *fed, uint64_t id,
                     struct survivor *survivor)
{
    struct arena *arena = &recovery->arena;
    struct pieces pieces = pieces_within(recovery->pieces, key_table_range(arena, id));
    const Pb__Schema *schema = latest_schema(pieces);
    const Pb__Table *listed = catalog_table(&recovery->old, id);
    /* The end of the catalog's log may have given the id to a table that never came to be. */
    bool was_unlisted = listed ? schema && !is_same_key(arena, schema, listed->schema)
                               : id >= recovery->old.next_table;
    if (is_dropped(pieces) ||
        (was_unlisted ? is_hidden(fed, id, schema)
                      : !listed || listed->owner || listed->state == PB__TABLE__STATE__DELETING ||
                            listed->state == PB__TABLE__STATE__CREATING))
        return false;
    Pb__Table *table = was_unlisted ? unlisted_table(recovery, id) : message_copy(arena, listed);
    if (was_unlisted || (schema && schema->version > table->schema->version))
        take_schema(arena, table, schema);
    *survivor = (struct survivor){table, pieces, was_unlisted};
    return true;
}

size_t tables_find_survivors(struct recovery *recovery, struct survivor **survivors)
{
    struct pieces pieces = recovery->pieces;
    size_t id_count = 0, count = 0;
    uint64_t *ids =
        ARENA_ARRAY(&recovery->arena, uint64_t, pieces.count + recovery->old.tables.count);
    struct map fed = {0};
    for (const struct piece *piece = pieces.all; id_count < pieces.count; piece++) {
        const Pb__ReplicaState *state = piece->remnant->state;
        ids[id_count++] = key_table_id(piece->range.start);
        for (size_t i = 0; i < state->n_feeds; i++)
            map_put(&fed, state->feeds[i]->id, recovery);
    }
    MAP_EACH (table, &recovery->old.tables, struct table)
        ids[id_count++] = table->definition->id;
    numbers_sort(ids, id_count);
    *survivors = ARENA_ARRAY(&recovery->arena, struct survivor, id_count);
    for (size_t i = 0; i < id_count; i++)
        if (ids[i] != CATALOG_TABLE && (!i || ids[i] != ids[i - 1]))
            count += survives(recovery, &fed, ids[i], &(*survivors)[count]);
    map_free(&fed);
    return count;
}

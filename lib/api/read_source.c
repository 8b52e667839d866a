#include "api/read_source.h"

#include "item/index.h"

static int refuse_unknown(struct request *request, const char *name)
{
    return error_set(&request->error, ERROR_VALIDATION,
                     "The table does not have the specified index: %s", name);
}

static bool selects_beyond(const struct request *request, const Pb__Index *index)
{
    return INPUT_IS(INPUT(request->input, "Select"), "ALL_ATTRIBUTES") &&
           index->projection != PB__INDEX__PROJECTION__ALL;
}

/* A Scan's filter may name what the index lacks, and finds it absent. */
static int check_global(struct request *request, const Pb__Index *index,
                        const struct expressions *expressions)
{
    struct error *error = &request->error;
    if (yyjson_is_true(INPUT(request->input, "ConsistentRead")))
        return error_set(error, ERROR_VALIDATION,
                         "Consistent reads are not supported on global secondary indexes");
    if (index->filling_since)
        return error_set(error, ERROR_VALIDATION,
                         "Cannot read from backfilling global secondary index: %s", index->name);
    if (selects_beyond(request, index))
        return item_invalid(error,
                            "Select type ALL_ATTRIBUTES is not supported for global secondary "
                            "index %s because its projection type is not ALL",
                            index->name);
    struct bytes lacking = expr_unprojected(request->arena, expressions, EXPR_PROJECTION, index);
    if (lacking.size)
        return item_invalid(error, "Global secondary index %s does not project [%.*s]", index->name,
                            BYTES_FORMAT(lacking));
    lacking = expr_unprojected(request->arena, expressions, EXPR_FILTER, index);
    if (lacking.size && expressions->programs[EXPR_KEY_CONDITION])
        return item_invalid(
            error, "Secondary index %s does not project one or more filter attributes: [%.*s]",
            index->name, BYTES_FORMAT(lacking));
    return 0;
}

static struct read_source local_source(struct request *request, const Pb__Table *table,
                                       const Pb__Index *index,
                                       const struct expressions *expressions)
{
    struct arena *arena = request->arena;
    Pb__Table *keyed = message_new(arena, &pb__table__descriptor);
    keyed->id = table->id;
    keyed->schema = message_new(arena, &pb__schema__descriptor);
    keyed->schema->key = index->row_key;
    uint32_t number = 1;
    for (size_t i = 0; table->schema->indexes[i] != index; i++)
        number += !table->schema->indexes[i]->global;
    bool for_answer = selects_beyond(request, index) ||
                      expr_unprojected(arena, expressions, EXPR_PROJECTION, index).size;
    bool for_filter = expr_unprojected(arena, expressions, EXPR_FILTER, index).size > 0;
    return (struct read_source){index,
                                table,
                                keyed,
                                index->key,
                                number,
                                .fetches = for_answer || for_filter,
                                .trims = for_filter && !for_answer &&
                                         !expressions->programs[EXPR_PROJECTION]};
}

int read_source_choose(struct request *request, const Pb__Table *table,
                       const struct expressions *expressions, struct read_source *source)
{
    const char *name = yyjson_get_str(INPUT(request->input, "IndexName"));
    if (!name) {
        *source = (struct read_source){.holder = table, .keyed = table, .key = table->schema->key};
        return 0;
    }
    const Pb__Index *index = index_named(table->schema, name);
    if (!index)
        return refuse_unknown(request, name);
    if (!index->global) {
        *source = local_source(request, table, index, expressions);
        return 0;
    }
    TRY(check_global(request, index, expressions));
    const Pb__Table *hidden = router_index_table(&request->caller, index);
    if (!hidden)
        return refuse_unknown(request, name);
    *source = (struct read_source){index, hidden, hidden, .key = index->key};
    return 0;
}

/* Query and Scan: one page of a range of keys. */
#include "api/consumed.h"
#include "api/item_input.h"
#include "api/operation.h"
#include "item/capacity.h"
#include "item/key.h"

#include <inttypes.h>

enum {
    PAGE_BYTES = 1024 * 1024,
    SEGMENTS_MAX = 1000000,
};

static const struct shape select_shape = {
    .choices =
        CHOICES("SPECIFIC_ATTRIBUTES", "COUNT", "ALL_ATTRIBUTES", "ALL_PROJECTED_ATTRIBUTES")};
static const struct shape limit_shape = {SHAPE_INTEGER, .least = 1};
static const struct shape segment_shape = {SHAPE_INTEGER, .most = SEGMENTS_MAX - 1};
static const struct shape segments_shape = {SHAPE_INTEGER, .least = 1, .most = SEGMENTS_MAX};

#define PAGE_MEMBERS                                                                               \
    TABLE_MEMBER, MEMBER("Select", &select_shape, 0), MEMBER("IndexName", &name_shape, 0),         \
        CONSUMED_MEMBER, MEMBER("ExclusiveStartKey", &map_shape, 0),                               \
        MEMBER("ConsistentRead", &boolean_shape, 0), NAMES_MEMBER, VALUES_MEMBER,                  \
        PROJECTION_MEMBERS, EXPRESSION_MEMBER("FilterExpression", EXPR_FILTER)

const struct member query_members[] = {
    PAGE_MEMBERS,
    LEGACY_MEMBER("QueryFilter", &map_shape),
    OPERATOR_MEMBER,
    LEGACY_MEMBER("KeyConditions", &map_shape),
    EXPRESSION_MEMBER("KeyConditionExpression", EXPR_KEY_CONDITION),
    MEMBER("ScanIndexForward", &boolean_shape, 0),
    MEMBER("Limit", &limit_shape, MEMBER_TERSE),
    {0},
};

const struct member scan_members[] = {
    PAGE_MEMBERS,
    LEGACY_MEMBER("ScanFilter", &map_shape),
    OPERATOR_MEMBER,
    MEMBER("TotalSegments", &segments_shape, 0),
    MEMBER("Segment", &segment_shape, 0),
    MEMBER("Limit", &limit_shape, 0),
    {0},
};

enum {
    PAGE_PREPARE,
    PAGE_SEND,
    PAGE_ANSWER,
};

struct page_read {
    struct bytes start; /* the ExclusiveStartKey, or empty */
    bool consistent;
    struct expressions expressions;
    struct table_reply table;
    Pb__Range range;
    struct range_reply reply;
};

static int check_select(yyjson_val *input, struct error *error)
{
    yyjson_val *select = INPUT(input, "Select");
    if (!select)
        return 0;
    const char *projection = INPUT(input, "ProjectionExpression") ? "ProjectionExpression"
                             : INPUT(input, "AttributesToGet")    ? "AttributesToGet"
                                                                  : NULL;
    bool specific = INPUT_IS(select, "SPECIFIC_ATTRIBUTES");
    if (specific && !projection)
        return error_set(error, ERROR_VALIDATION,
                         "Must specify the AttributesToGet or ProjectionExpression when choosing "
                         "to get SPECIFIC_ATTRIBUTES");
    if (!specific && projection)
        return error_set(error, ERROR_VALIDATION, "Cannot specify the %s when choosing to get %s",
                         projection,
                         INPUT_IS(select, "COUNT") ? "only the Count" : yyjson_get_str(select));
    if (INPUT_IS(select, "ALL_PROJECTED_ATTRIBUTES") && !INPUT(input, "IndexName"))
        return error_set(
            error, ERROR_VALIDATION,
            "ALL_PROJECTED_ATTRIBUTES can be used only when Querying using an IndexName");
    return 0;
}

static int parse_start(struct request *request, struct bytes *start)
{
    yyjson_val *given = INPUT(request->input, "ExclusiveStartKey");
    if (!given || item_parse(request->arena, given, start, &request->error) == 0)
        return 0;
    if (request->error.type != ERROR_VALIDATION)
        return -1;
    const char *reason = arena_text(request->arena, bytes_of_text(request->error.message));
    return error_set(&request->error, ERROR_VALIDATION, "The provided starting key is invalid: %s",
                     reason);
}

static int page_prepare(struct request *request, const struct expr_source *source)
{
    struct error *error = &request->error;
    yyjson_val *input = request->input;
    struct page_read *state = request->state = ARENA_NEW(request->arena, struct page_read);
    TRY(check_select(input, error));
    TRY(parse_start(request, &state->start));
    TRY(expr_compile(request->arena, source, &state->expressions, error));
    TRY(members_refuse_unbuilt(request->operation->members, input, error));
    state->consistent = yyjson_is_true(INPUT(input, "ConsistentRead"));
    int64_t limit = input_integer(INPUT(input, "Limit"), UINT32_MAX);
    Pb__Range *range = &state->range;
    pb__range__init(range);
    range->item_limit = (uint32_t)MIN(limit, UINT32_MAX);
    range->byte_limit = PAGE_BYTES;
    range->filter = to_field(state->expressions.compiled[EXPR_FILTER]);
    range->projection = to_field(state->expressions.compiled[EXPR_PROJECTION]);
    range->count_only = INPUT_IS(INPUT(input, "Select"), "COUNT");
    TRY(request_find_table(request, INPUT(input, "TableName"), &state->table));
    return PAGE_SEND;
}

static int query_prepare(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct expr_source source;
    TRY(item_input_expressions(query_members, request->input, &source, &request->error));
    if (!source.texts[EXPR_KEY_CONDITION].data && !INPUT(request->input, "KeyConditions"))
        return error_set(&request->error, ERROR_VALIDATION,
                         "Either the KeyConditions or KeyConditionExpression parameter must be "
                         "specified in the request.");
    return page_prepare(request, &source);
}

static int check_segments(yyjson_val *input, struct error *error)
{
    int64_t segment = input_integer(INPUT(input, "Segment"), -1);
    int64_t segments = input_integer(INPUT(input, "TotalSegments"), 0);
    if (segment >= 0 && !segments)
        return error_set(error, ERROR_VALIDATION,
                         "The TotalSegments parameter is required but was not present in the "
                         "request when Segment parameter is present");
    if (segment < 0 && segments)
        return error_set(error, ERROR_VALIDATION,
                         "The Segment parameter is required but was not present in the request "
                         "when parameter TotalSegments is present");
    if (segment >= segments)
        return error_set(error, ERROR_VALIDATION,
                         "The Segment parameter is zero-based and must be less than parameter "
                         "TotalSegments: Segment: %" PRId64
                         " is not less than TotalSegments: %" PRId64,
                         segment, segments);
    return 0;
}

static int scan_prepare(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct expr_source source;
    TRY(item_input_expressions(scan_members, request->input, &source, &request->error));
    TRY(check_segments(request->input, &request->error));
    return page_prepare(request, &source);
}

static int refuse_index(const struct page_read *state, const char *name, struct error *error)
{
    const Pb__Schema *schema = state->table.table->schema;
    for (size_t i = 0; i < schema->n_indexes; i++) {
        if (strcmp(schema->indexes[i]->name, name) != 0)
            continue;
        if (schema->indexes[i]->global && state->consistent)
            return error_set(error, ERROR_VALIDATION,
                             "Consistent reads are not supported on global secondary indexes");
        return error_set(error, ERROR_VALIDATION, UNBUILT "reading a secondary index");
    }
    return error_set(error, ERROR_VALIDATION, "The table does not have the specified index: %s",
                     name);
}

static int page_check_table(struct request *request)
{
    struct page_read *state = request->state;
    TRY(request_check_reply(request, state->table.failure));
    TRY(request_check_wanted(request));
    const char *index = yyjson_get_str(INPUT(request->input, "IndexName"));
    return index ? refuse_index(state, index, &request->error) : 0;
}

static int page_send(struct request *request, struct range keys)
{
    static const Pb__RangeResult nothing = PB__RANGE_RESULT__INIT;
    struct page_read *state = request->state;
    state->range.start = to_field(keys.start);
    state->range.end = to_field(keys.end);
    if (range_is_empty(keys))
        state->reply.result = &nothing;
    else
        router_range(&request->caller, state->table.table, &state->range, state->consistent,
                     &state->reply);
    return PAGE_ANSWER;
}

static int query_send(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct page_read *state = request->state;
    struct error *error = &request->error;
    TRY(page_check_table(request));
    const Pb__Table *table = state->table.table;
    const Pb__KeySchema *key = table->schema->key;
    state->range.reverse = yyjson_is_false(INPUT(request->input, "ScanIndexForward"));
    struct range keys;
    TRY(expr_key_range(request->arena, &state->expressions, table->id, key, &keys, error));
    TRY(key_resume_query(request->arena, table, state->start, state->range.reverse, &keys, error));
    TRY(expr_check_filter(&state->expressions, key, error));
    return page_send(request, keys);
}

static int scan_send(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct page_read *state = request->state;
    TRY(page_check_table(request));
    uint32_t segment = (uint32_t)input_integer(INPUT(request->input, "Segment"), 0);
    uint32_t segments = (uint32_t)input_integer(INPUT(request->input, "TotalSegments"), 1);
    struct range keys;
    TRY(key_scan_range(request->arena, state->table.table, segment, segments, state->start, &keys,
                       &request->error));
    return page_send(request, keys);
}

static int page_answer(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct page_read *state = request->state;
    TRY(request_check_reply(request, state->reply.failure));
    const Pb__RangeResult *result = state->reply.result;
    struct buffer *json = request_answer(request);
    OUTPUT_NUMBER(json, "Count", result->count);
    OUTPUT_NUMBER(json, "ScannedCount", result->scanned_count);
    if (!state->range.count_only) {
        OUTPUT_NAME(json, "Items");
        items_write_json(json, from_field(result->items));
    }
    if (result->last_key.len)
        OUTPUT_ITEM(json, "LastEvaluatedKey", from_field(result->last_key));
    consumed_report(request, capacity_read_halves(result->scanned_bytes, state->consistent));
    return FLOW_DONE;
}

const struct flow_step query_steps[] = {
    [PAGE_PREPARE] = {"prepare", query_prepare, BIT(PAGE_SEND)},
    [PAGE_SEND] = {"send", query_send, BIT(PAGE_ANSWER)},
    [PAGE_ANSWER] = {"answer", page_answer, BIT(FLOW_DONE)},
};

const struct flow_step scan_steps[] = {
    [PAGE_PREPARE] = {"prepare", scan_prepare, BIT(PAGE_SEND)},
    [PAGE_SEND] = {"send", scan_send, BIT(PAGE_ANSWER)},
    [PAGE_ANSWER] = {"answer", page_answer, BIT(FLOW_DONE)},
};

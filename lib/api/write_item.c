/* PutItem, UpdateItem and DeleteItem. */
#include "api/collection_metrics.h"
#include "api/consumed.h"
#include "api/item_input.h"
#include "api/operation.h"
#include "item/key.h"

static const struct shape returns_shape = {
    .choices = CHOICES("ALL_NEW", "UPDATED_OLD", "ALL_OLD", "NONE", "UPDATED_NEW")};
/* What each of those choices means. */
static const Pb__Write__Returns returns_by_choice[] = {
    PB__WRITE__RETURNS__ALL_NEW, PB__WRITE__RETURNS__UPDATED_OLD, PB__WRITE__RETURNS__ALL_OLD,
    PB__WRITE__RETURNS__NONE,    PB__WRITE__RETURNS__UPDATED_NEW,
};
static const struct shape on_failure_shape = {.choices = CHOICES("ALL_OLD", "NONE")};

#define RETURNS_MEMBER MEMBER("ReturnValues", &returns_shape, 0)
#define ON_FAILURE_MEMBER MEMBER("ReturnValuesOnConditionCheckFailure", &on_failure_shape, 0)
#define CONDITION_MEMBERS                                                                          \
    LEGACY_MEMBER("Expected", &map_shape), OPERATOR_MEMBER,                                        \
        EXPRESSION_MEMBER("ConditionExpression", EXPR_CONDITION), NAMES_MEMBER, VALUES_MEMBER

const struct member put_item_members[] = {
    TABLE_MEMBER,      RETURNS_MEMBER,
    CONDITION_MEMBERS, MEMBER("Item", &map_shape, MEMBER_REQUIRED),
    ON_FAILURE_MEMBER, CONSUMED_MEMBER,
    METRICS_MEMBER,    {0},
};

const struct member update_item_members[] = {
    TABLE_MEMBER,
    CONSUMED_MEMBER,
    RETURNS_MEMBER,
    LEGACY_MEMBER("AttributeUpdates", &map_shape),
    EXPRESSION_MEMBER("UpdateExpression", EXPR_UPDATE),
    CONDITION_MEMBERS,
    ON_FAILURE_MEMBER,
    METRICS_MEMBER,
    MEMBER("Key", &map_shape, MEMBER_REQUIRED),
    {0},
};

const struct member delete_item_members[] = {
    TABLE_MEMBER,
    RETURNS_MEMBER,
    CONDITION_MEMBERS,
    ON_FAILURE_MEMBER,
    CONSUMED_MEMBER,
    METRICS_MEMBER,
    MEMBER("Key", &map_shape, MEMBER_REQUIRED),
    {0},
};

enum {
    WRITE_PREPARE,
    WRITE_SEND,
    WRITE_ANSWER,
};

struct write_item {
    struct bytes attributes; /* the Item, or the Key */
    struct expressions expressions;
    struct table_reply table;
    Pb__Write write;
    struct write_reply reply;
};

static int read_returns(yyjson_val *input, Pb__Write *write, struct error *error)
{
    int choice = input_choice(INPUT(input, "ReturnValues"), returns_shape.choices);
    write->returns = choice < 0 ? PB__WRITE__RETURNS__NONE : returns_by_choice[choice];
    write->returns_old_on_failure =
        INPUT_IS(INPUT(input, "ReturnValuesOnConditionCheckFailure"), "ALL_OLD");
    if (write->kind != PB__WRITE__KIND__UPDATE && write->returns != PB__WRITE__RETURNS__NONE &&
        write->returns != PB__WRITE__RETURNS__ALL_OLD)
        return error_set(error, ERROR_VALIDATION, "ReturnValues can only be ALL_OLD or NONE");
    return 0;
}

static int write_prepare(struct request *request, Pb__Write__Kind kind, yyjson_val *attributes)
{
    struct error *error = &request->error;
    yyjson_val *input = request->input;
    const struct member *members = request->operation->members;
    struct write_item *state = request->state = ARENA_NEW(request->arena, struct write_item);
    Pb__Write *write = &state->write;
    pb__write__init(write);
    write->kind = kind;
    struct expr_source source;
    TRY(item_input_expressions(members, input, &source, error));
    TRY(item_parse(request->arena, attributes, &state->attributes, error));
    TRY(read_returns(input, write, error));
    TRY(expr_compile(request->arena, &source, &state->expressions, error));
    TRY(members_refuse_unbuilt(members, input, error));
    write->item = to_field(kind == PB__WRITE__KIND__DELETE ? NO_BYTES : state->attributes);
    write->condition = to_field(state->expressions.compiled[EXPR_CONDITION]);
    write->update = to_field(state->expressions.compiled[EXPR_UPDATE]);
    TRY(request_find_table(request, INPUT(input, "TableName"), &state->table));
    return WRITE_SEND;
}

static int put_prepare(struct flow *flow)
{
    struct request *request = request_of(flow);
    return write_prepare(request, PB__WRITE__KIND__PUT, INPUT(request->input, "Item"));
}

static int update_prepare(struct flow *flow)
{
    struct request *request = request_of(flow);
    return write_prepare(request, PB__WRITE__KIND__UPDATE, INPUT(request->input, "Key"));
}

static int delete_prepare(struct flow *flow)
{
    struct request *request = request_of(flow);
    return write_prepare(request, PB__WRITE__KIND__DELETE, INPUT(request->input, "Key"));
}

static int write_send(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct write_item *state = request->state;
    struct error *error = &request->error;
    TRY(request_check_reply(request, state->table.failure));
    TRY(request_check_wanted(request));
    const Pb__Table *table = state->table.table;
    struct bytes key;
    if (state->write.kind == PB__WRITE__KIND__PUT)
        TRY(key_of_item(request->arena, table, state->attributes, &key, error));
    else
        TRY(key_of_attributes(request->arena, table, state->attributes, &key, error));
    TRY(expr_check_update(&state->expressions, table->schema->key, error));
    state->write.key = to_field(key);
    router_write(&request->caller, table, &state->write, &state->reply);
    return WRITE_ANSWER;
}

static int write_answer(struct flow *flow)
{
    struct request *request = request_of(flow);
    const struct write_item *state = request->state;
    const struct write_reply *reply = &state->reply;
    if (reply->failure) {
        request->error_item = reply->result ? from_field(reply->result->item) : NO_BYTES;
        return request_check_reply(request, reply->failure);
    }
    struct bytes returned = from_field(reply->result->item);
    struct buffer *json = request_answer(request);
    if (item_size(returned))
        OUTPUT_ITEM(json, "Attributes", returned);
    struct consumed consumed = {0};
    consumed_add_write(request->arena, &consumed, reply->result);
    consumed_report(request, consumed);
    if (collection_metrics_are_wanted(request, state->table.table)) {
        OUTPUT_NAME(json, "ItemCollectionMetrics");
        collection_metrics_write(request, state->table.table, state->attributes, reply->result);
    }
    return FLOW_DONE;
}

#define WRITE_STEPS(prepare)                                                                       \
    {                                                                                              \
        [WRITE_PREPARE] = {"prepare", prepare, BIT(WRITE_SEND)},                                   \
        [WRITE_SEND] = {"send", write_send, BIT(WRITE_ANSWER)},                                    \
        [WRITE_ANSWER] = {"answer", write_answer, BIT(FLOW_DONE)},                                 \
    }

const struct flow_step put_item_steps[] = WRITE_STEPS(put_prepare);
const struct flow_step update_item_steps[] = WRITE_STEPS(update_prepare);
const struct flow_step delete_item_steps[] = WRITE_STEPS(delete_prepare);

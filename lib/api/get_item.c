#include "api/action_input.h"
#include "api/consumed.h"
#include "api/operation.h"
#include "item/capacity.h"

const struct member get_item_members[] = {
    TABLE_MEMBER,
    CONSUMED_MEMBER,
    PROJECTION_MEMBERS,
    MEMBER("Key", &map_shape, MEMBER_REQUIRED),
    MEMBER("ConsistentRead", &boolean_shape, 0),
    NAMES_MEMBER,
    {0},
};

enum {
    GET_PREPARE,
    GET_SEND,
    GET_ANSWER,
};

struct get_item {
    struct action_input input;
    bool consistent;
    struct table_reply table;
    Pb__Get get;
    struct get_reply reply;
};

static int get_prepare(struct flow *flow)
{
    struct request *request = request_of(flow);
    yyjson_val *input = request->input;
    struct get_item *state = request->state = ARENA_NEW(request->arena, struct get_item);
    state->input.members = get_item_members;
    state->input.object = input;
    TRY(action_parse_get(request, &state->input, &state->get));
    state->consistent = yyjson_is_true(INPUT(input, "ConsistentRead"));
    TRY(request_find_table(request, INPUT(input, "TableName"), &state->table));
    return GET_SEND;
}

static int get_send(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct get_item *state = request->state;
    TRY(request_check_reply(request, state->table.failure));
    TRY(request_check_wanted(request));
    const Pb__Table *table = state->table.table;
    struct bytes key;
    TRY(action_find_key(request, &state->input, table, &key));
    state->get.key = to_field(key);
    router_get(&request->caller, table, &state->get, state->consistent, &state->reply);
    return GET_ANSWER;
}

static int get_answer(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct get_item *state = request->state;
    TRY(request_check_reply(request, state->reply.failure));
    const Pb__GetResult *result = state->reply.result;
    struct buffer *json = request_answer(request);
    if (result->found)
        OUTPUT_ITEM(json, "Item", from_field(result->item));
    uint32_t halves = capacity_read_halves(result->item_bytes, state->consistent);
    consumed_report(request, (struct consumed){.table_halves = halves});
    return FLOW_DONE;
}

const struct flow_step get_item_steps[] = {
    [GET_PREPARE] = {"prepare", get_prepare, BIT(GET_SEND)},
    [GET_SEND] = {"send", get_send, BIT(GET_ANSWER)},
    [GET_ANSWER] = {"answer", get_answer, BIT(FLOW_DONE)},
};

#include "api/named_table.h"

#include "api/access.h"
#include "api/arn.h"
#include "api/table_description.h"
#include "item/sites.h"

enum {
    RETRY_MS = 50
};

const struct shape resource_arn_shape = {SHAPE_STRING, .least = 1, .most = 1283};

int named_table_call(struct request *request,
                     void (*call)(const struct caller *, const char *, struct table_reply *))
{
    struct named_table *state = request->state = ARENA_NEW(request->arena, struct named_table);
    TRY(request_table_name(request, INPUT(request->input, "TableName"), &state->name));
    call(&request->caller, state->name, &state->reply);
    return 0;
}

int named_table_describe_resource(struct request *request)
{
    struct named_table *state = request->state = ARENA_NEW(request->arena, struct named_table);
    TRY(arn_parse_resource(json_bytes(INPUT(request->input, "ResourceArn")), request->arn_prefix,
                           &state->name, &request->error));
    TRY(access_check_table(request, state->name));
    router_describe_table(&request->caller, state->name, &state->reply);
    return 0;
}

int named_table_check(struct request *request, const Pb__Table **table)
{
    const struct named_table *state = request->state;
    if (state->reply.failure && state->reply.failure->type == ERROR_RESOURCE_NOT_FOUND)
        return error_set(&request->error, ERROR_RESOURCE_NOT_FOUND,
                         "Requested resource not found: Table: %s not found", state->name);
    TRY(request_check_reply(request, state->reply.failure));
    *table = state->reply.table;
    return 0;
}

int named_table_copy(struct request *request, Pb__Table **table)
{
    const Pb__Table *current = NULL;
    TRY(named_table_check(request, &current));
    Pb__Table__State state = sites_table_state(current);
    if (state != current->state)
        return error_set(
            &request->error, ERROR_RESOURCE_IN_USE,
            "Attempt to change a resource which is still in use: Table is being %s: %s",
            state == PB__TABLE__STATE__CREATING ? "created" : "deleted", current->name);
    *table = message_copy(request->arena, current);
    return 0;
}

void named_table_update(struct request *request, const Pb__Table *changed)
{
    struct named_table *state = request->state;
    state->reply = (struct table_reply){0};
    router_update_table(&request->caller, changed, &state->reply);
}

/* Half of the request's time is kept for the last attempt. */
bool named_table_waits_to_retry(struct request *request)
{
    const struct named_table *state = request->state;
    struct flow *flow = &request->flow;
    if (!state->reply.failure || state->reply.failure->type != ERROR_RESOURCE_IN_USE ||
        flow->loop->now_ms + ROUTER_PATIENCE_MS / 2 >= request->caller.deadline_ms ||
        flow->cancelled)
        return false;
    flow_sleep(flow, random_between(&flow->loop->random, 1, RETRY_MS));
    return true;
}

int named_table_answer(struct request *request, const char *member)
{
    const struct named_table *state = request->state;
    const Pb__Table *table = NULL;
    TRY(named_table_check(request, &table));
    table_description_write(request, member, &state->reply);
    return FLOW_DONE;
}

int named_table_answer_change(struct flow *flow)
{
    return named_table_answer(request_of(flow), "TableDescription");
}

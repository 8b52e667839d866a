#include "api/operation.h"
#include "api/table_definition.h"
#include "api/table_description.h"
#include "api/table_shapes.h"

static const struct shape locals_shape = LIST_OF(&local_index_shape, 0, 0);
static const struct shape globals_shape = LIST_OF(&global_index_shape, 0, 0);

const struct member create_table_members[] = {
    MEMBER("TableName", &table_name_shape, MEMBER_DEMANDED | MEMBER_DECISIVE),
    MEMBER("AttributeDefinitions", &definitions_shape, MEMBER_REQUIRED),
    MEMBER("BillingMode", &billing_shape, 0),
    MEMBER("ProvisionedThroughput", &throughput_shape, 0),
    MEMBER("KeySchema", &key_shape, MEMBER_REQUIRED),
    MEMBER("GlobalSecondaryIndexes", &globals_shape, 0),
    MEMBER("LocalSecondaryIndexes", &locals_shape, 0),
    SETTINGS_MEMBERS,
    MEMBER("Tags", &list_shape, 0),
    MEMBER("ResourcePolicy", &string_shape, MEMBER_UNBUILT),
    MEMBER("GlobalTableSourceArn", &string_shape, MEMBER_UNBUILT),
    MEMBER("VectorIndexes", &list_shape, MEMBER_UNBUILT),
    {0},
};

enum {
    CREATE_SEND,
    CREATE_ANSWER,
};

struct create_table {
    Pb__Table table;
    struct table_reply reply;
};

/* Tools send some members to say that a feature is off, which is true. */
static int refuse_unbuilt(yyjson_val *input, struct error *error)
{
    TRY(table_shapes_refuse_encryption(input, error));
    if (yyjson_arr_size(INPUT(input, "Tags")))
        return error_set(error, ERROR_VALIDATION, UNBUILT "tags");
    yyjson_arr_iter at = yyjson_arr_iter_with(INPUT(input, "GlobalSecondaryIndexes"));
    for (yyjson_val *index; (index = yyjson_arr_iter_next(&at));)
        TRY(members_refuse_unbuilt(global_index_shape.members, index, error));
    return members_refuse_unbuilt(create_table_members, input, error);
}

static int create_send(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct create_table *state = request->state = ARENA_NEW(request->arena, struct create_table);
    const char *name = NULL;
    pb__table__init(&state->table);
    TRY(table_definition_parse(request->arena, request->input, &state->table, &request->error));
    TRY(refuse_unbuilt(request->input, &request->error));
    TRY(request_table_name(request, INPUT(request->input, "TableName"), &name));
    state->table.name = (char *)name;
    router_create_table(&request->caller, &state->table, &state->reply);
    return CREATE_ANSWER;
}

static int create_answer(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct create_table *state = request->state;
    if (state->reply.failure && state->reply.failure->type == ERROR_RESOURCE_IN_USE)
        return error_set(&request->error, ERROR_RESOURCE_IN_USE, "Table already exists: %s",
                         state->table.name);
    TRY(request_check_reply(request, state->reply.failure));
    table_description_write(request, "TableDescription", &state->reply);
    return FLOW_DONE;
}

const struct flow_step create_table_steps[] = {
    [CREATE_SEND] = {"send", create_send, BIT(CREATE_ANSWER)},
    [CREATE_ANSWER] = {"answer", create_answer, BIT(FLOW_DONE)},
};

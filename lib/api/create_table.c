#include "api/operation.h"
#include "api/table_definition.h"
#include "api/table_description.h"

enum {
    /* Every definition must be used by a key, so no table has more. */
    DEFINITIONS_MAX = 2 + LOCAL_INDEXES_MAX + GLOBAL_INDEXES_MAX * 2 * INDEX_KEY_PARTS_MAX,
    INCLUDED_MAX = 20,
};

static const struct shape attribute_name_shape = {SHAPE_STRING, .least = 1, .most = 255};

static const struct shape attribute_type_shape = {.choices = CHOICES("B", "N", "S")};
static const struct member definition_members[] = {
    MEMBER("AttributeName", &attribute_name_shape, MEMBER_REQUIRED),
    MEMBER("AttributeType", &attribute_type_shape, MEMBER_REQUIRED),
    {0},
};
static const struct shape definition_shape = STRUCTURE("AttributeDefinition", definition_members);
static const struct shape definitions_shape = LIST_OF(&definition_shape, 0, DEFINITIONS_MAX);

static const struct shape key_type_shape = {.choices = CHOICES("HASH", "RANGE")};
static const struct member key_part_members[] = {
    MEMBER("AttributeName", &attribute_name_shape, MEMBER_REQUIRED),
    MEMBER("KeyType", &key_type_shape, MEMBER_REQUIRED),
    {0},
};
static const struct shape key_part_shape = STRUCTURE("KeySchemaElement", key_part_members);
static const struct shape key_shape = LIST_OF(&key_part_shape, 1, 2);
static const struct shape global_key_shape = LIST_OF(&key_part_shape, 1, 2 * INDEX_KEY_PARTS_MAX);

static const struct shape units_shape = {SHAPE_INTEGER, .least = 1};
static const struct member throughput_members[] = {
    MEMBER("WriteCapacityUnits", &units_shape, MEMBER_REQUIRED),
    MEMBER("ReadCapacityUnits", &units_shape, MEMBER_REQUIRED),
    {0},
};
static const struct shape throughput_shape = STRUCTURE("ProvisionedThroughput", throughput_members);

static const struct shape projection_type_shape = {.choices =
                                                       CHOICES("ALL", "INCLUDE", "KEYS_ONLY")};
static const struct shape included_shape = LIST_OF(&attribute_name_shape, 1, INCLUDED_MAX);
static const struct member projection_members[] = {
    MEMBER("ProjectionType", &projection_type_shape, 0),
    MEMBER("NonKeyAttributes", &included_shape, 0),
    {0},
};
static const struct shape projection_shape = STRUCTURE("Projection", projection_members);

static const struct member local_members[] = {
    MEMBER("Projection", &projection_shape, MEMBER_REQUIRED),
    MEMBER("IndexName", &name_shape, MEMBER_REQUIRED),
    MEMBER("KeySchema", &key_shape, MEMBER_REQUIRED),
    {0},
};
static const struct shape local_shape = STRUCTURE("LocalSecondaryIndex", local_members);
static const struct shape locals_shape = LIST_OF(&local_shape, 0, 0);

static const struct member global_members[] = {
    MEMBER("Projection", &projection_shape, MEMBER_REQUIRED),
    MEMBER("IndexName", &name_shape, MEMBER_REQUIRED),
    MEMBER("ProvisionedThroughput", &throughput_shape, 0),
    MEMBER("KeySchema", &global_key_shape, MEMBER_REQUIRED),
    MEMBER("OnDemandThroughput", &map_shape, MEMBER_UNBUILT),
    MEMBER("WarmThroughput", &map_shape, MEMBER_UNBUILT),
    {0},
};
static const struct shape global_shape = STRUCTURE("GlobalSecondaryIndex", global_members);
static const struct shape globals_shape = LIST_OF(&global_shape, 0, 0);

static const struct shape view_shape = {
    .choices = CHOICES("OLD_IMAGE", "KEYS_ONLY", "NEW_AND_OLD_IMAGES", "NEW_IMAGE")};
static const struct member stream_members[] = {
    MEMBER("StreamEnabled", &boolean_shape, MEMBER_REQUIRED),
    MEMBER("StreamViewType", &view_shape, 0),
    {0},
};
static const struct shape stream_shape = STRUCTURE("StreamSpecification", stream_members);

static const struct member encryption_members[] = {
    MEMBER("Enabled", &boolean_shape, 0),
    MEMBER("SSEType", &string_shape, MEMBER_UNBUILT),
    MEMBER("KMSMasterKeyId", &string_shape, MEMBER_UNBUILT),
    {0},
};
static const struct shape encryption_shape = STRUCTURE("SSESpecification", encryption_members);

static const struct shape billing_shape = {.choices = CHOICES("PROVISIONED", "PAY_PER_REQUEST")};
static const struct shape class_shape = {.choices =
                                             CHOICES("STANDARD", "STANDARD_INFREQUENT_ACCESS")};

const struct member create_table_members[] = {
    MEMBER("TableName", &table_name_shape, MEMBER_DEMANDED | MEMBER_DECISIVE),
    MEMBER("AttributeDefinitions", &definitions_shape, MEMBER_REQUIRED),
    MEMBER("BillingMode", &billing_shape, 0),
    MEMBER("ProvisionedThroughput", &throughput_shape, 0),
    MEMBER("KeySchema", &key_shape, MEMBER_REQUIRED),
    MEMBER("GlobalSecondaryIndexes", &globals_shape, 0),
    MEMBER("LocalSecondaryIndexes", &locals_shape, 0),
    MEMBER("StreamSpecification", &stream_shape, 0),
    MEMBER("SSESpecification", &encryption_shape, 0),
    MEMBER("TableClass", &class_shape, 0),
    MEMBER("DeletionProtectionEnabled", &boolean_shape, 0),
    MEMBER("Tags", &list_shape, 0),
    MEMBER("OnDemandThroughput", &map_shape, MEMBER_UNBUILT),
    MEMBER("WarmThroughput", &map_shape, MEMBER_UNBUILT),
    MEMBER("ResourcePolicy", &string_shape, MEMBER_UNBUILT),
    MEMBER("GlobalTableSourceArn", &string_shape, MEMBER_UNBUILT),
    MEMBER("GlobalTableSettingsReplicationMode", &string_shape, MEMBER_UNBUILT),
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
    yyjson_val *encryption = INPUT(input, "SSESpecification");
    if (yyjson_is_true(INPUT(INPUT(input, "StreamSpecification"), "StreamEnabled")))
        return error_set(error, ERROR_VALIDATION, UNBUILT "streams");
    if (yyjson_is_true(INPUT(encryption, "Enabled")))
        return error_set(error, ERROR_VALIDATION, UNBUILT "encryption at rest");
    if (yyjson_arr_size(INPUT(input, "Tags")))
        return error_set(error, ERROR_VALIDATION, UNBUILT "tags");
    TRY(members_refuse_unbuilt(encryption_members, encryption, error));
    yyjson_arr_iter at = yyjson_arr_iter_with(INPUT(input, "GlobalSecondaryIndexes"));
    for (yyjson_val *index; (index = yyjson_arr_iter_next(&at));)
        TRY(members_refuse_unbuilt(global_members, index, error));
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

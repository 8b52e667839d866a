/* UpdateTable: describes the table, changes a copy, and has the coordinator put that in place. */
#include "api/cooldown.h"
#include "api/index_updates.h"
#include "api/named_table.h"
#include "api/operation.h"
#include "api/replicas.h"
#include "api/table_definition.h"
#include "api/table_shapes.h"
#include "api/throughput.h"
#include "api/update_mix.h"

const struct member update_table_members[] = {
    MEMBER("TableName", &table_name_shape, MEMBER_DEMANDED | MEMBER_DECISIVE),
    MEMBER("AttributeDefinitions", &definitions_shape, 0),
    MEMBER("BillingMode", &billing_shape, 0),
    MEMBER("ProvisionedThroughput", &throughput_shape, 0),
    MEMBER("GlobalSecondaryIndexUpdates", &index_updates_shape, 0),
    SETTINGS_MEMBERS,
    MEMBER("ReplicaUpdates", &replica_updates_shape, 0),
    MEMBER("MultiRegionConsistency", &consistency_shape, 0),
    MEMBER("GlobalTableWitnessUpdates", &list_shape, MEMBER_UNBUILT),
    MEMBER("VectorIndexUpdates", &list_shape, MEMBER_UNBUILT),
    {0},
};

enum {
    UPDATE_DESCRIBE,
    UPDATE_SEND,
    UPDATE_ANSWER,
};

static int check_request(struct request *request)
{
    yyjson_val *input = request->input;
    struct error *error = &request->error;
    yyjson_val *stream = INPUT(input, "StreamSpecification");
    bool enables = yyjson_is_true(INPUT(stream, "StreamEnabled"));
    TRY(members_refuse_unbuilt(update_table_members, input, error));
    TRY(table_shapes_refuse_encryption(input, error));
    TRY(replicas_check(request));
    TRY(update_mix_check(input, error));
    if (INPUT(input, "SSESpecification"))
        return item_invalid(error, "Encryption at rest is already off");
    if (enables && !INPUT(stream, "StreamViewType"))
        return item_invalid(error, "If stream is being enabled then UpdateViewType is required");
    if (!enables && INPUT(stream, "StreamViewType"))
        return item_invalid(
            error, "If stream is being disabled, then UpdateViewType must not be specified");
    return index_updates_check(INPUT(input, "GlobalSecondaryIndexUpdates"), error);
}

static int update_describe(struct flow *flow)
{
    struct request *request = request_of(flow);
    TRY(check_request(request));
    TRY(named_table_call(request, router_describe_table));
    return UPDATE_SEND;
}

static int switch_to_on_demand(struct request *request, Pb__Table *table)
{
    TRY(cooldown_record(request, table, PB__SETTING_CHANGE__SETTING__ON_DEMAND));
    table->settings->was_on_demand = true;
    throughput_switch_to_on_demand(table->settings->capacity);
    for (size_t i = 0; i < table->schema->n_indexes; i++)
        if (table->schema->indexes[i]->global)
            throughput_switch_to_on_demand(table->schema->indexes[i]->capacity);
    return 0;
}

static int change_billing(struct request *request, Pb__Table *table)
{
    Pb__Capacity *capacity = table->settings->capacity;
    yyjson_val *mode = INPUT(request->input, "BillingMode");
    bool provisions = INPUT(request->input, "ProvisionedThroughput");
    bool on_demand = mode ? INPUT_IS(mode, "PAY_PER_REQUEST") : !capacity->provisioned;
    if (on_demand && provisions)
        return item_invalid(&request->error, NO_UNITS_ON_DEMAND);
    if (!on_demand && mode && !provisions)
        return item_invalid(
            &request->error,
            "ProvisionedThroughput must be specified when BillingMode is PROVISIONED");
    if (on_demand && capacity->provisioned)
        TRY(switch_to_on_demand(request, table));
    return throughput_change(request, request->input, NULL, capacity);
}

static int change_protection(struct request *request, Pb__Table *table)
{
    yyjson_val *given = INPUT(request->input, "DeletionProtectionEnabled");
    if (!given)
        return 0;
    table->settings->deletion_protection = yyjson_is_true(given);
    return cooldown_record(request, table, PB__SETTING_CHANGE__SETTING__PROTECTION);
}

static int change_class(struct request *request, Pb__Table *table)
{
    yyjson_val *given = INPUT(request->input, "TableClass");
    const char *current = table->settings->table_class;
    if (!given || yyjson_equals_str(given, current[0] ? current : "STANDARD"))
        return 0;
    table->settings->table_class = arena_text(request->arena, json_bytes(given));
    return cooldown_record(request, table, PB__SETTING_CHANGE__SETTING__CLASS);
}

static int change_stream(struct request *request, Pb__Table *table)
{
    yyjson_val *given = INPUT(request->input, "StreamSpecification");
    if (!given)
        return 0;
    Pb__Stream *stream = table_definition_stream(request->arena, given);
    if (!stream == !table->schema->stream)
        return error_set(&request->error, ERROR_VALIDATION, "Table %s: TableName: %s",
                         stream ? "already has an enabled stream" : "has no stream to disable",
                         table->name);
    if (!stream && table->schema->n_triggers)
        return error_set(&request->error, ERROR_VALIDATION,
                         "The stream of %s feeds the trigger %s. Remove the table's triggers first",
                         table->name, table->schema->triggers[0]->name);
    table->schema->stream = stream;
    return 0;
}

static int update_send(struct flow *flow)
{
    struct request *request = request_of(flow);
    if (INPUT(request->input, "ReplicaUpdates")) {
        const Pb__Table *described = NULL;
        TRY(named_table_check(request, &described));
        TRY(replicas_update(request, described, &((struct named_table *)request->state)->reply));
        return UPDATE_ANSWER;
    }
    Pb__Table *table = NULL;
    TRY(named_table_copy(request, &table));
    TRY(change_billing(request, table));
    TRY(change_stream(request, table));
    TRY(index_updates_apply(request, table));
    TRY(change_protection(request, table));
    TRY(change_class(request, table));
    named_table_update(request, table);
    return UPDATE_ANSWER;
}

const struct flow_step update_table_steps[] = {
    [UPDATE_DESCRIBE] = {"describe", update_describe, BIT(UPDATE_SEND)},
    [UPDATE_SEND] = {"send", update_send, BIT(UPDATE_ANSWER)},
    [UPDATE_ANSWER] = {"answer", named_table_answer_change, BIT(FLOW_DONE)},
};

/* Stator.AddTrigger and Stator.RemoveTrigger: each is an update of the table's schema. */
#include "api/operation.h"
#include "http/url.h"

enum {
    TRIGGERS_MAX = 8, /* of one table */
    USUAL_BATCH_SIZE = 100,
    USUAL_TIMEOUT_S = 60,
};

static const struct shape trigger_name_shape = {SHAPE_NAME, .least = 1, .most = 64};
static const struct shape url_shape = {SHAPE_STRING, .least = 1, .most = 1024};
/* These limits are Lambda's. */
static const struct shape batch_size_shape = {SHAPE_INTEGER, .least = 1, .most = 10000};
static const struct shape timeout_shape = {SHAPE_INTEGER, .least = 1, .most = 900};

const struct member add_trigger_members[] = {
    MEMBER("Table", &name_shape, MEMBER_REQUIRED),
    MEMBER("Name", &trigger_name_shape, MEMBER_REQUIRED),
    MEMBER("Url", &url_shape, MEMBER_REQUIRED),
    MEMBER("BatchSize", &batch_size_shape, 0),
    MEMBER("TimeoutSeconds", &timeout_shape, 0),
    {0},
};

const struct member remove_trigger_members[] = {
    MEMBER("Table", &name_shape, MEMBER_REQUIRED),
    MEMBER("Name", &trigger_name_shape, MEMBER_REQUIRED),
    {0},
};

struct change {
    const char *table, *name;
    struct table_reply described, updated;
};

enum {
    CHANGE_DESCRIBE,
    CHANGE_UPDATE,
    CHANGE_ANSWER
};

static int change_describe(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct change *change = request->state = ARENA_NEW(request->arena, struct change);
    yyjson_val *url = INPUT(request->input, "Url");
    if (request->operation->members == add_trigger_members)
        TRY(http_url_parse(request->arena, json_bytes(url), &(struct http_url){0},
                           &request->error));
    change->table = yyjson_get_str(INPUT(request->input, "Table"));
    change->name = yyjson_get_str(INPUT(request->input, "Name"));
    router_describe_table(&request->caller, change->table, &change->described);
    return CHANGE_UPDATE;
}

static int check_reply(struct request *request, const Pb__Failure *failure)
{
    const struct change *change = request->state;
    if (failure && failure->type == ERROR_RESOURCE_NOT_FOUND)
        return error_set(&request->error, ERROR_RESOURCE_NOT_FOUND, "there is no table %s",
                         change->table);
    return request_check_reply(request, failure);
}

/* A copy of the table that has all its triggers but the named one, and room for another. */
static Pb__Table *without_trigger(struct request *request)
{
    const struct change *change = request->state;
    const Pb__Schema *earlier = change->described.table->schema;
    Pb__Table *table = message_copy(request->arena, change->described.table);
    Pb__Schema *schema = table->schema;
    schema->triggers = ARENA_ARRAY(request->arena, Pb__Trigger *, earlier->n_triggers + 1);
    schema->n_triggers = 0;
    for (size_t i = 0; i < earlier->n_triggers; i++)
        if (strcmp(earlier->triggers[i]->name, change->name) != 0)
            schema->triggers[schema->n_triggers++] = earlier->triggers[i];
    return table;
}

static int add_update(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct change *change = request->state;
    yyjson_val *input = request->input;
    TRY(check_reply(request, change->described.failure));
    Pb__Table *table = without_trigger(request);
    Pb__Schema *schema = table->schema;
    if (!schema->stream)
        return error_set(&request->error, ERROR_VALIDATION,
                         "%s has no stream: switch one on with UpdateTable", change->table);
    if (schema->n_triggers < change->described.table->schema->n_triggers)
        return error_set(&request->error, ERROR_RESOURCE_IN_USE, "%s already has a trigger %s",
                         change->table, change->name);
    if (schema->n_triggers >= TRIGGERS_MAX)
        return error_set(&request->error, ERROR_LIMIT_EXCEEDED, "a table has at most %d triggers",
                         TRIGGERS_MAX);
    Pb__Trigger *trigger = schema->triggers[schema->n_triggers++] =
        message_new(request->arena, &pb__trigger__descriptor);
    trigger->name = (char *)change->name;
    trigger->url = (char *)yyjson_get_str(INPUT(input, "Url"));
    trigger->batch_size = (uint32_t)input_integer(INPUT(input, "BatchSize"), USUAL_BATCH_SIZE);
    trigger->timeout_s = (uint32_t)input_integer(INPUT(input, "TimeoutSeconds"), USUAL_TIMEOUT_S);
    router_update_table(&request->caller, table, &change->updated);
    return CHANGE_ANSWER;
}

static int remove_update(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct change *change = request->state;
    TRY(check_reply(request, change->described.failure));
    const Pb__Table *table = without_trigger(request);
    if (table->schema->n_triggers == change->described.table->schema->n_triggers)
        return error_set(&request->error, ERROR_RESOURCE_NOT_FOUND, "%s has no trigger %s",
                         change->table, change->name);
    router_update_table(&request->caller, table, &change->updated);
    return CHANGE_ANSWER;
}

static int change_answer(struct flow *flow)
{
    struct request *request = request_of(flow);
    const struct change *change = request->state;
    TRY(check_reply(request, change->updated.failure));
    return FLOW_DONE;
}

const struct flow_step add_trigger_steps[] = {
    [CHANGE_DESCRIBE] = {"describe", change_describe, BIT(CHANGE_UPDATE)},
    [CHANGE_UPDATE] = {"update", add_update, BIT(CHANGE_ANSWER)},
    [CHANGE_ANSWER] = {"answer", change_answer, BIT(FLOW_DONE)},
};

const struct flow_step remove_trigger_steps[] = {
    [CHANGE_DESCRIBE] = {"describe", change_describe, BIT(CHANGE_UPDATE)},
    [CHANGE_UPDATE] = {"update", remove_update, BIT(CHANGE_ANSWER)},
    [CHANGE_ANSWER] = {"answer", change_answer, BIT(FLOW_DONE)},
};

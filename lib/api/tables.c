/* DescribeTable, DeleteTable and ListTables. */
#include "api/access.h"
#include "api/named_table.h"
#include "item/sites.h"
#include "region/regions.h"

enum {
    NAMES_MAX = 100
};

static const struct shape limit_shape = {SHAPE_INTEGER, .least = 1, .most = NAMES_MAX};

const struct member named_table_members[] = {
    MEMBER("TableName", &table_name_shape, MEMBER_DEMANDED),
    {0},
};

const struct member list_tables_members[] = {
    MEMBER("Limit", &limit_shape, 0),
    MEMBER("ExclusiveStartTableName", &name_shape, 0),
    {0},
};

enum {
    TABLES_SEND,
    TABLES_ANSWER,
};

static int describe_send(struct flow *flow)
{
    TRY(named_table_call(request_of(flow), router_describe_table));
    return TABLES_ANSWER;
}

static int describe_answer(struct flow *flow)
{
    return named_table_answer(request_of(flow), "Table");
}

enum {
    DELETE_DESCRIBE,
    DELETE_SEND,
    DELETE_ANSWER,
};

static int delete_describe(struct flow *flow)
{
    TRY(named_table_call(request_of(flow), router_describe_table));
    return DELETE_SEND;
}

/* A replica of a global table first delivers its writes, and is deleted later. */
static int delete_send(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct named_table *state = request->state;
    const Pb__Table *table = NULL;
    TRY(named_table_check(request, &table));
    if (sites_self(table->schema) && table->state != PB__TABLE__STATE__DELETING) {
        struct site_change *change = ARENA_NEW(request->arena, struct site_change);
        *change = (struct site_change){request->region, SITE_DELETE};
        regions_change(request->regions, &request->caller, table, change, 1, &state->reply);
    } else {
        TRY(named_table_call(request, router_delete_table));
    }
    return DELETE_ANSWER;
}

static size_t list_limit(const struct request *request)
{
    return (size_t)input_integer(INPUT(request->input, "Limit"), NAMES_MAX);
}

/* The page of a key for some tables may lie anywhere among the names. */
static int list_send(struct flow *flow)
{
    struct request *request = request_of(flow);
    const char *after = yyjson_get_str(INPUT(request->input, "ExclusiveStartTableName"));
    size_t limit = access_covers_all(request) ? list_limit(request) : UINT32_MAX;
    request->state = ARENA_NEW(request->arena, struct names_reply);
    router_list_tables(&request->caller, after ? after : "", limit, request->state);
    return TABLES_ANSWER;
}

static void keep_covered(const struct request *request, struct names_reply *reply)
{
    size_t kept = 0;
    for (size_t i = 0; i < reply->count; i++)
        if (access_covers(request, reply->names[i]))
            reply->names[kept++] = reply->names[i];
    reply->count = MIN(kept, list_limit(request));
    reply->more |= reply->count < kept;
}

static int list_answer(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct names_reply *reply = request->state;
    TRY(request_check_reply(request, reply->failure));
    keep_covered(request, reply);
    struct buffer *json = request_answer(request);
    OUTPUT_OPEN(json, "TableNames", "[");
    for (size_t i = 0; i < reply->count; i++) {
        output_separate(json);
        json_add_string(json, bytes_of_text(reply->names[i]));
    }
    buffer_add_byte(json, ']');
    if (reply->more)
        OUTPUT_STRING(json, "LastEvaluatedTableName",
                      bytes_of_text(reply->names[reply->count - 1]));
    return FLOW_DONE;
}

const struct flow_step describe_table_steps[] = {
    [TABLES_SEND] = {"send", describe_send, BIT(TABLES_ANSWER)},
    [TABLES_ANSWER] = {"answer", describe_answer, BIT(FLOW_DONE)},
};

const struct flow_step delete_table_steps[] = {
    [DELETE_DESCRIBE] = {"describe", delete_describe, BIT(DELETE_SEND)},
    [DELETE_SEND] = {"send", delete_send, BIT(DELETE_ANSWER)},
    [DELETE_ANSWER] = {"answer", named_table_answer_change, BIT(FLOW_DONE)},
};

const struct flow_step list_tables_steps[] = {
    [TABLES_SEND] = {"send", list_send, BIT(TABLES_ANSWER)},
    [TABLES_ANSWER] = {"answer", list_answer, BIT(FLOW_DONE)},
};

/* The life of a table, again and again under one name, with each step through any node: once a
 * table call has returned every router acts on it, and a new table holds nothing of the old one.
 *
 * A step without an answer is repeated, and may still take effect later; so the life that follows
 * it has a name of its own. */
#include "chaos/story.h"

#include <inttypes.h>

enum {
    STEP_CREATE,
    STEP_FIND_EMPTY,
    STEP_PUT,
    STEP_FIND_ITEM,
    STEP_DELETE,
    STEP_FIND_GONE,
    STEP_COUNT
};

#define KEY "{\"pk\":{\"S\":\"a\"},\"sk\":{\"S\":\"b\"}}"

static bool choose_step(struct client *client, uint64_t *key)
{
    struct workload *workload = client->workload;
    const struct event *last = workload->table_event;
    if (last && last->outcome == OUTCOME_PENDING)
        return false;
    workload->table_in_doubt |= last && last->outcome == OUTCOME_UNKNOWN;
    *key = workload->table_step;
    return true;
}

static const char *step_request(struct client *client, struct buffer *body)
{
    struct workload *workload = client->workload;
    workload->table_event = client->event;
    const char *name =
        arena_format(&client->arena, WORKLOAD_TABLE "-%" PRIu64, workload->table_name);
    if (workload->table_step == STEP_CREATE) {
        story_create_table(body, name);
        return "CreateTable";
    }
    buffer_format(body, "{\"TableName\":\"%s\"", name);
    switch (workload->table_step) {
    case STEP_PUT:
        buffer_add(body, BYTES(",\"Item\":" KEY "}"));
        return "PutItem";
    case STEP_DELETE:
    case STEP_FIND_GONE:
        buffer_add_byte(body, '}');
        return workload->table_step == STEP_DELETE ? "DeleteTable" : "DescribeTable";
    default:
        buffer_add(body, BYTES(",\"ConsistentRead\":true,\"Key\":" KEY "}"));
        return "GetItem";
    }
}

static enum outcome step_answer(struct client *client, const char *error, yyjson_val *body)
{
    struct workload *workload = client->workload;
    unsigned step = workload->table_step;
    const char *done_before =
        step == STEP_CREATE ? "ResourceInUseException" : "ResourceNotFoundException";
    bool may_be_done = step == STEP_FIND_GONE ||
                       (workload->table_in_doubt && (step == STEP_CREATE || step == STEP_DELETE));
    if (error ? !may_be_done || strcmp(error, done_before) != 0
              : (yyjson_obj_get(body, "Item") != NULL) != (step == STEP_FIND_ITEM))
        return story_unexpected(client);
    if (step == STEP_FIND_GONE && !error)
        return OUTCOME_OK; /* it is still being deleted */
    workload->table_step = (step + 1) % STEP_COUNT;
    if (workload->table_step == STEP_CREATE && workload->table_in_doubt) {
        workload->table_name++;
        workload->table_in_doubt = false;
    }
    return OUTCOME_OK;
}

const struct story table_story = {choose_step, step_request, step_answer, true};

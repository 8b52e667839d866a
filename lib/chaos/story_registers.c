/* Registers: a few hot items, some of which share a partition key. */
#include "chaos/story.h"

#include <inttypes.h>

enum {
    REGISTERS_A_COLLECTION = 3
};

static bool choose_register(struct client *client, uint64_t *key)
{
    struct workload *workload = client->workload;
    *key = random_next(&workload->random) % workload->options->registers;
    return true;
}

static void add_key(struct buffer *body, uint64_t key)
{
    buffer_format(body, "\"pk\":{\"S\":\"register %" PRIu64 "\"},\"sk\":{\"S\":\"%" PRIu64 "\"}",
                  key / REGISTERS_A_COLLECTION, key);
}

static enum outcome saw(struct client *client, uint64_t version, uint64_t writer)
{
    client->event->version = client->workload->versions[client->event->key] = version;
    client->event->writer = writer;
    return OUTCOME_OK;
}

static enum outcome saw_item(struct client *client, yyjson_val *item)
{
    return saw(client, story_number(item, "version"), story_number(item, "writer"));
}

static const char *increment_request(struct client *client, struct buffer *body)
{
    buffer_add(body, BYTES(ON_TABLE "\"Key\":{"));
    add_key(body, client->event->key);
    buffer_format(body,
                  "},\"UpdateExpression\":\"ADD version :one SET writer = :id, shelf = :shelf\","
                  "\"ReturnValues\":\"UPDATED_NEW\",\"ExpressionAttributeValues\":"
                  "{\":one\":{\"N\":\"1\"},\":id\":{\"N\":\"%" PRIu64
                  "\"},\":shelf\":{\"N\":\"%" PRIu64 "\"}}}",
                  client->event->id, client->event->id % SHELVES);
    return "UpdateItem";
}

static enum outcome increment_answer(struct client *client, const char *error, yyjson_val *body)
{
    yyjson_val *item = yyjson_obj_get(body, "Attributes");
    if (error || story_number(item, "writer") != client->event->id)
        return story_unexpected(client);
    client->event->wrote = true;
    return saw_item(client, item);
}

static const char *swap_request(struct client *client, struct buffer *body)
{
    struct event *event = client->event;
    event->expected = client->workload->versions[event->key];
    buffer_add(body, BYTES(ON_TABLE "\"Item\":{"));
    add_key(body, event->key);
    story_pad(client, body);
    buffer_format(body,
                  ",\"version\":{\"N\":\"%" PRIu64 "\"},\"writer\":{\"N\":\"%" PRIu64 "\"}},"
                  "\"ReturnValuesOnConditionCheckFailure\":\"ALL_OLD\",\"ConditionExpression\":",
                  event->expected + 1, event->id);
    if (event->expected)
        buffer_format(body,
                      "\"version = :v\",\"ExpressionAttributeValues\":{\":v\":{\"N\":\"%" PRIu64
                      "\"}}}",
                      event->expected);
    else
        buffer_add(body, BYTES("\"attribute_not_exists(pk)\"}"));
    return "PutItem";
}

static enum outcome swap_answer(struct client *client, const char *error, yyjson_val *body)
{
    if (error && strcmp(error, "ConditionalCheckFailedException") == 0)
        return saw_item(client, yyjson_obj_get(body, "Item"));
    if (error)
        return story_unexpected(client);
    client->event->wrote = true;
    return saw(client, client->event->expected + 1, client->event->id);
}

static const char *read_request(struct client *client, struct buffer *body)
{
    buffer_format(body, ON_TABLE "\"ConsistentRead\":%s,\"Key\":{",
                  client->event->action == ACTION_READ ? "true" : "false");
    add_key(body, client->event->key);
    buffer_add(body, BYTES("}}"));
    return "GetItem";
}

static enum outcome read_answer(struct client *client, const char *error, yyjson_val *body)
{
    return error ? story_unexpected(client) : saw_item(client, yyjson_obj_get(body, "Item"));
}

const struct story increment_story = {choose_register, increment_request, increment_answer, true};
const struct story swap_story = {choose_register, swap_request, swap_answer, true};
const struct story read_story = {choose_register, read_request, read_answer, false};

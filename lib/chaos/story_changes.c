/* What keeps the readers of the change log busy: items that expire, some of which are refreshed in
 * time, and an index that is added to the live table, dropped, and added again. */
#include "chaos/story.h"

#include <inttypes.h>

enum {
    DAY_S = 86400,
    /* Further from now than any fault moves a clock. */
    EXPIRED_DAYS = 100,
    FRESH_DAYS = 1000,
    REINDEX_ONE_IN = 8,
    DROP_ONE_IN = 4,
};

#define KEY_OF(name, role) "{\"AttributeName\":\"" name "\",\"KeyType\":\"" role "\"}"
#define DEFINED(name, type) "{\"AttributeName\":\"" name "\",\"AttributeType\":\"" type "\"}"

void story_create_fed_table(struct buffer *body, bool local_index)
{
    buffer_add(
        body,
        BYTES(ON_TABLE
              "\"BillingMode\":\"PAY_PER_REQUEST\","
              "\"KeySchema\":[" KEY_OF("pk", "HASH") "," KEY_OF(
                  "sk",
                  "RANGE") "],"
                           "\"StreamSpecification\":{\"StreamEnabled\":true,\"StreamViewType\":"
                           "\"NEW_AND_OLD_IMAGES\"},"
                           "\"GlobalSecondaryIndexes\":[{\"IndexName\":\"" INDEX_BY_WRITER "\","
                           "\"KeySchema\":[" KEY_OF(
                               "writer",
                               "HASH") "],\"Projection\":{\"ProjectionType\":\"ALL\"}}],"
                                       "\"AttributeDefinitions\":[" DEFINED("pk", "S") "," DEFINED(
                                           "sk", "S") "," DEFINED("writer", "N")));
    if (local_index)
        buffer_add(
            body,
            BYTES("," DEFINED(
                "shelf", "N") "],\"LocalSecondaryIndexes\":[{\"IndexName\":\"" INDEX_LOCAL "\","
                              "\"KeySchema\":[" KEY_OF("pk", "HASH") "," KEY_OF(
                                  "shelf",
                                  "RANGE") "],"
                                           "\"Projection\":{\"ProjectionType\":\"KEYS_ONLY\"}}"));
    buffer_add(body, BYTES("]}"));
}

static bool choose_any(struct client *client, uint64_t *key)
{
    *key = history_count(&client->workload->history) + 1;
    return true;
}

/* Puts an item that has expired, and for every other, tries to refresh it before it goes. */
static const char *expire_request(struct client *client, struct buffer *body)
{
    uint64_t now_s = host_wall_ms(loop_host(client->workload->loop)) / 1000;
    bool refreshes = client->requests > 0;
    buffer_format(body,
                  ON_TABLE "\"%s\":{\"pk\":{\"S\":\"" EXPIRING_PREFIX "%" PRIu64
                           "\"},\"sk\":{\"S\":\"-\"}",
                  refreshes ? "Key" : "Item", client->event->key);
    if (!refreshes) {
        buffer_format(body, ",\"expires\":{\"N\":\"%" PRIu64 "\"}}}",
                      now_s - (uint64_t)EXPIRED_DAYS * DAY_S);
        return "PutItem";
    }
    buffer_format(body,
                  "},\"ConditionExpression\":\"attribute_exists(pk)\",\"UpdateExpression\":\"SET "
                  "expires = :t, fresh = :t\","
                  "\"ExpressionAttributeValues\":{\":t\":{\"N\":\"%" PRIu64 "\"}}}",
                  now_s + (uint64_t)FRESH_DAYS * DAY_S);
    return "UpdateItem";
}

static enum outcome expire_answer(struct client *client, const char *error, yyjson_val *body)
{
    (void)body;
    bool refreshed = client->requests > 1;
    if (error && (!refreshed || strcmp(error, "ConditionalCheckFailedException") != 0))
        return story_unexpected(client);
    client->event->wrote = refreshed && !error;
    return refreshed || client->event->key % 2 ? OUTCOME_OK : OUTCOME_PENDING;
}

static bool choose_reindex(struct client *client, uint64_t *key)
{
    *key = random_one_in(&client->workload->random, DROP_ONE_IN);
    return random_one_in(&client->workload->random, REINDEX_ONE_IN);
}

static const char *reindex_request(struct client *client, struct buffer *body)
{
    if (client->event->key)
        buffer_add(body,
                   BYTES(ON_TABLE
                         "\"GlobalSecondaryIndexUpdates\":[{\"Delete\":{\"IndexName\":\"" INDEX_LATE
                         "\"}}]}"));
    else
        buffer_add(
            body,
            BYTES(ON_TABLE "\"AttributeDefinitions\":[" DEFINED(
                "shelf",
                "N") "],"
                     "\"GlobalSecondaryIndexUpdates\":[{\"Create\":{\"IndexName\":\"" INDEX_LATE
                     "\","
                     "\"KeySchema\":[" KEY_OF(
                         "shelf",
                         "HASH") "],\"Projection\":{\"ProjectionType\":\"KEYS_ONLY\"}}}]}"));
    return "UpdateTable";
}

/* The index may be there or not, or the table in the middle of another change. */
static enum outcome reindex_answer(struct client *client, const char *error, yyjson_val *body)
{
    const char *message = yyjson_get_str(yyjson_obj_get(body, "message"));
    if (error && strcmp(error, "ValidationException") == 0 &&
        (!message || !strstr(message, "already exists")))
        return story_unexpected(client);
    return OUTCOME_OK;
}

const struct story expire_story = {choose_any, expire_request, expire_answer, true};
const struct story reindex_story = {choose_reindex, reindex_request, reindex_answer, true};

/* A set whose members come and go, and consistent listings of it, in pages, forwards, backwards and
 * in segments. A listing must hold, once and in order, every member that was there all the while,
 * and none that was not there at any moment of it. */
#include "chaos/story.h"

#include "base/map.h"

#include <inttypes.h>

enum {
    SHARED_COLLECTIONS = 2, /* half of the members are in these, and the others in one each */
    MAX_SEGMENTS = 3,
};

static size_t member_count(const struct workload *workload)
{
    return workload->members.size / sizeof(struct member_life);
}

static struct member_life *life_of(const struct workload *workload, uint64_t member)
{
    return (struct member_life *)workload->members.data + member;
}

static uint64_t collection_of(uint64_t member)
{
    return member % 2 ? SHARED_COLLECTIONS + member : member / 2 % SHARED_COLLECTIONS;
}

static void add_key(struct buffer *body, uint64_t member)
{
    buffer_format(body, "\"pk\":{\"S\":\"set %" PRIu64 "\"},\"sk\":{\"S\":\"%016" PRIx64 "\"}",
                  collection_of(member), random_mix(member));
}

static bool choose_new(struct client *client, uint64_t *key)
{
    struct workload *workload = client->workload;
    *key = member_count(workload);
    return workload->live.size / sizeof(uint64_t) < workload->options->members;
}

static const char *insert_request(struct client *client, struct buffer *body)
{
    struct member_life life = {client->event, NULL};
    buffer_add(&client->workload->members, bytes_of(&life, sizeof life));
    buffer_format(body, ON_TABLE "\"Item\":{\"id\":{\"N\":\"%" PRIu64 "\"},",
                  client->event->key + 1);
    add_key(body, client->event->key);
    story_pad(client, body);
    buffer_format(body, ",\"shelf\":{\"N\":\"%" PRIu64 "\"}", client->event->key % SHELVES);
    buffer_add(body, BYTES("},\"ConditionExpression\":\"attribute_not_exists(pk)\"}"));
    return "PutItem";
}

/* A write that was applied twice would fail its own condition. */
static enum outcome insert_answer(struct client *client, const char *error, yyjson_val *body)
{
    (void)body;
    if (error)
        return story_unexpected(client);
    if (client->event->action == ACTION_INSERT) {
        struct bytes member = bytes_of(&client->event->key, sizeof(uint64_t));
        buffer_add(&client->workload->live, member);
        buffer_add(&client->workload->standing, member);
    }
    return OUTCOME_OK;
}

static bool choose_live(struct client *client, uint64_t *key)
{
    struct workload *workload = client->workload;
    uint64_t *live = (uint64_t *)workload->live.data;
    size_t count = workload->live.size / sizeof *live;
    if (!count)
        return false;
    size_t place = random_next(&workload->random) % count;
    *key = live[place];
    live[place] = live[count - 1];
    workload->live.size -= sizeof *live;
    return true;
}

static const char *delete_request(struct client *client, struct buffer *body)
{
    life_of(client->workload, client->event->key)->delete = client->event;
    buffer_add(body, BYTES(ON_TABLE "\"Key\":{"));
    add_key(body, client->event->key);
    buffer_add(body, BYTES("},\"ConditionExpression\":\"attribute_exists(pk)\"}"));
    return "DeleteItem";
}

static bool choose_listing(struct client *client, uint64_t *key)
{
    struct random *random = &client->workload->random;
    *key = random_next(random) % SHARED_COLLECTIONS;
    client->start_key.size = client->seen.size = 0;
    client->reverse = random_one_in(random, 2);
    client->segment = 0;
    client->segments = (unsigned)random_between(random, 1, MAX_SEGMENTS);
    return true;
}

static const char *listing_request(struct client *client, struct buffer *body)
{
    struct workload *workload = client->workload;
    buffer_format(
        body, ON_TABLE "\"ConsistentRead\":true,\"ProjectionExpression\":\"id\",\"Limit\":%" PRIu64,
        random_between(&workload->random, 1, workload->options->members));
    if (client->start_key.size)
        buffer_format(body, ",\"ExclusiveStartKey\":%.*s",
                      BYTES_FORMAT(buffer_bytes(&client->start_key)));
    if (client->event->action == ACTION_SCAN) {
        buffer_format(body, ",\"Segment\":%u,\"TotalSegments\":%u}", client->segment,
                      client->segments);
        return "Scan";
    }
    buffer_format(body,
                  ",\"ScanIndexForward\":%s,\"KeyConditionExpression\":\"pk = :pk\","
                  "\"ExpressionAttributeValues\":{\":pk\":{\"S\":\"set %" PRIu64 "\"}}}",
                  client->reverse ? "false" : "true", client->event->key);
    return "Query";
}

static bool ended_before(const struct event *event, const struct event *listing)
{
    return event && event->outcome == OUTCOME_OK &&
           event->returned.serial < listing->invoked.serial;
}

static void check_present(struct client *client, struct map *present)
{
    struct workload *workload = client->workload;
    const struct event *listing = client->event;
    const uint64_t *seen = (const uint64_t *)client->seen.data;
    for (size_t i = 0; i < client->seen.size / sizeof *seen; i++) {
        struct member_life *life =
            seen[i] < member_count(workload) ? life_of(workload, seen[i]) : NULL;
        bool queried = listing->action == ACTION_QUERY;
        if (!life || life->insert->outcome == OUTCOME_FAIL ||
            (queried && collection_of(seen[i]) != listing->key))
            history_violation(
                &workload->history, "false write", life ? life->insert : NULL, listing,
                "a listing has member %" PRIu64 ", which was never put there", seen[i]);
        else if (ended_before(life->delete, listing))
            history_violation(&workload->history, "lost write", life->delete, listing,
                              "a listing has member %" PRIu64 ", which had been deleted", seen[i]);
        else if (map_get(present, seen[i]) ||
                 (queried && i &&
                  (random_mix(seen[i]) < random_mix(seen[i - 1])) != client->reverse))
            history_violation(&workload->history, "bad paging", listing, NULL,
                              "a listing has member %" PRIu64 " twice, or out of order", seen[i]);
        map_put(present, seen[i], workload);
    }
}

static void check_listing(struct client *client)
{
    struct workload *workload = client->workload;
    const struct event *listing = client->event;
    struct map present = {0};
    check_present(client, &present);
    uint64_t *standing = (uint64_t *)workload->standing.data;
    size_t kept = 0;
    for (size_t i = 0; i < workload->standing.size / sizeof *standing; i++) {
        uint64_t member = standing[i];
        const struct member_life *life = life_of(workload, member);
        if (!life->delete || life->delete->outcome == OUTCOME_PENDING ||
            life->delete->outcome == OUTCOME_FAIL)
            standing[kept++] = member;
        if ((!life->delete || life->delete->outcome == OUTCOME_FAIL) &&
            ended_before(life->insert, listing) &&
            (listing->action == ACTION_SCAN || collection_of(member) == listing->key) &&
            !map_get(&present, member))
            history_violation(&workload->history, "lost write", life->insert, listing,
                              "a listing lacks member %" PRIu64, member);
    }
    workload->standing.size = kept * sizeof *standing;
    map_free(&present);
}

static enum outcome listing_answer(struct client *client, const char *error, yyjson_val *body)
{
    if (error)
        return story_unexpected(client);
    yyjson_arr_iter items = yyjson_arr_iter_with(yyjson_obj_get(body, "Items"));
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        uint64_t member = story_number(item, "id") - 1;
        if (yyjson_obj_size(item)) /* other items have no id */
            buffer_add(&client->seen, bytes_of(&member, sizeof member));
    }
    yyjson_val *last = yyjson_obj_get(body, "LastEvaluatedKey");
    client->start_key.size = 0;
    if (last)
        buffer_format(&client->start_key, "{\"pk\":{\"S\":\"%s\"},\"sk\":{\"S\":\"%s\"}}",
                      story_text(last, "pk", "S"), story_text(last, "sk", "S"));
    if (last || (client->event->action == ACTION_SCAN && ++client->segment < client->segments))
        return OUTCOME_PENDING;
    check_listing(client);
    return OUTCOME_OK;
}

const struct story insert_story = {choose_new, insert_request, insert_answer, true};
const struct story delete_story = {choose_live, delete_request, insert_answer, true};
const struct story listing_story = {choose_listing, listing_request, listing_answer, false};

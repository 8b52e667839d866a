/* Each piece of advice has a workload that brings it on, and a good design brings none. */
#include "sim/scene.h"

#define NAMED "'TableName':'" TABLE "'"
#define ATTRIBUTE(name) "{'AttributeName':'" name "','AttributeType':'S'}"
#define KEYS(partition, sort)                                                                      \
    "'KeySchema':[{'AttributeName':'" partition "','KeyType':'HASH'},"                             \
    "{'AttributeName':'" sort "','KeyType':'RANGE'}]"
#define INDEX(name, partition, sort)                                                               \
    "[{'IndexName':'" name "'," KEYS(partition, sort) ",'Projection':{'ProjectionType':'ALL'}}]"

enum {
    TICK_MS = 20,
    TICKS_A_SECOND = 50,
};

static void start(const char *setting, const char *value)
{
    scene_create(3);
    cluster_set(cluster, "workers", "2");
    cluster_set(cluster, "initial_partitions", "2");
    if (setting)
        cluster_set(cluster, setting, value);
    MUST(cluster_start_all(cluster));
}

static void start_plain(void)
{
    start(NULL, NULL);
    EXPECT(create_table(A1, TABLE, false), 200, "");
}

static void start_indexed(const char *setting, const char *value)
{
    start(setting, value);
    EXPECT(cluster_send(cluster, A1, "CreateTable",
                        "{" NAMED ",'BillingMode':'PAY_PER_REQUEST',%s,'AttributeDefinitions':[%s],"
                        "'LocalSecondaryIndexes':%s,'GlobalSecondaryIndexes':%s}",
                        KEYS("pk", "sk"), ATTRIBUTE("pk") "," ATTRIBUTE("sk") "," ATTRIBUTE("tag"),
                        INDEX("near", "pk", "tag"), INDEX("far", "tag", "sk")),
           200, "");
}

#define TEXT(...) arena_format(&cluster->arena, __VA_ARGS__)

static unsigned any_of(unsigned count, unsigned serial)
{
    return (unsigned)(random_mix(serial + 1) % count);
}

/* An item of exactly `size` bytes. */
static struct sim_call *put_tagged(unsigned serial, const char *partition, const char *sort,
                                   const char *tag, size_t size)
{
    size_t rest = size - strlen("pksktagv") - strlen(partition) - strlen(sort) - strlen(tag);
    return cluster_send(cluster, serial % 3, "PutItem",
                        "{" NAMED ",'Item':{'pk':{'S':'%s'},'sk':{'S':'%s'},'tag':{'S':'%s'},"
                        "'v':{'S':'%0*d'}}}",
                        partition, sort, tag, (int)rest, 0);
}

static struct sim_call *put_item(unsigned serial, const char *partition, const char *sort,
                                 size_t size)
{
    return put_tagged(serial, partition, sort, TEXT("t%u", any_of(40, serial)), size);
}

static struct sim_call *get_item(unsigned serial, const char *partition)
{
    return cluster_send(cluster, serial % 3, "GetItem",
                        "{" NAMED ",'ConsistentRead':true,'Key':{'pk':{'S':'%s'},'sk':{'S':'s'}}}",
                        partition);
}

static struct sim_call *query(unsigned serial, const char *attribute, const char *value,
                              const char *more)
{
    return cluster_send(cluster, serial % 3, "Query",
                        "{" NAMED ",'KeyConditionExpression':'%s = :k','Select':'COUNT',"
                        "'ExpressionAttributeValues':{':k':{'S':'%s'}}%s}",
                        attribute, value, more);
}

static const char *advise(void)
{
    return EXPECT(cluster_send(cluster, B1, "Stator.Advise", "{}"), 200, "");
}

typedef struct sim_call *sender(unsigned serial);

/* Sends fifty requests a second, without waiting for their answers. */
static void drive(unsigned seconds, sender *send)
{
    struct sim_call *call = NULL;
    for (unsigned serial = 0; serial < seconds * TICKS_A_SECOND; serial++) {
        call = send(serial);
        run(TICK_MS);
    }
    cluster_await(call);
}

/* As `stator advise` does beside a running load. */
static const char *advise_during(unsigned seconds, sender *send)
{
    struct sim_call *call = cluster_send(cluster, B1, "Stator.Advise", "{'Seconds':%u}", seconds);
    drive(seconds, send);
    return EXPECT(call, 200, "\"complete\":true");
}

static void repeat(unsigned count, sender *send)
{
    for (unsigned serial = 0; serial < count; serial++)
        EXPECT(send(serial), 200, "");
}

/* `kinds` are all that the answer has, in order. Returns the advice. */
static const char *expect_advice(const char *answer, const char *kinds)
{
    const char *advice = strstr(answer, "\"advice\":["), *found = "";
    for (const char *at = advice; (at = strstr(at, "\"kind\":\""));) {
        at += strlen("\"kind\":\"");
        found = TEXT("%s%s%.*s", found, *found ? " " : "", (int)strcspn(at, "\""), at);
    }
    if (strcmp(found, kinds) != 0)
        fail_msg("wanted '%s' in %s", kinds, answer);
    return advice;
}

static void expect_text(const char *answer, const char *part)
{
    if (!strstr(answer, part))
        fail_msg("wanted %s in %s", part, answer);
}

static void set_insights(const char *action)
{
    EXPECT(cluster_send(cluster, A1, "UpdateContributorInsights",
                        "{" NAMED ",'ContributorInsightsAction':'%s'}", action),
           200, "");
}

static struct sim_call *write_one_large_item(unsigned serial)
{
    return put_item(serial, "hot", "s", 80 * KIB);
}

static void a_hot_key_is_named_with_its_shards_even_after_its_load_has_ended(void **state)
{
    (void)state;
    start_plain();
    drive(5, write_one_large_item);
    run(60000);
    const char *advice = expect_advice(advise(), "hot_key");
    expect_text(advice, "\"table\":\"" TABLE "\",\"index\":null");
    expect_text(advice, "\"key\":\"\\\"hot\\\"\"");
    assert_in_range(number_after(advice, "for about "), 3800, 4600);
    assert_in_range(number_after(advice, "\"shards\":"), 8, 10);
    run(300000);
    expect_advice(advise(), "");
}

static void what_is_throttled_counts_towards_a_hot_key_s_shards(void **state)
{
    (void)state;
    start("limits", "aws");
    EXPECT(create_table(A1, TABLE, false), 200, "");
    /* Other keys use up the partition's burst, which would spare the first second. */
    for (unsigned serial = 0; serial < 12; serial++)
        EXPECT(put_item(serial, TEXT("other#%u", serial), "s", 80 * KIB), 200, "");
    const char *advice =
        expect_advice(advise_during(6, write_one_large_item), "hot_key throttled_with_spare");
    assert_in_range(number_after(advice, "for about "), 3600, 4800);
    assert_in_range(number_after(advice, ", and "), 65, 85);
    assert_in_range(number_after(advice, "\"shards\":"), 8, 10);
}

static struct sim_call *write_ten_shards(unsigned serial)
{
    return put_item(serial, TEXT("hot#%u", serial % 10), "s", 80 * KIB);
}

static void the_same_load_over_ten_shards_is_not(void **state)
{
    (void)state;
    start_plain();
    const char *answer = advise_during(8, write_ten_shards);
    expect_advice(answer, "");
    expect_text(answer, "\"hottest\":[{\"key\":\"\\\"hot#");
    assert_in_range(number_after(answer, "\"units\":"), 400, 560);
}

/* Only the worker with the busier key samples, and to it that key is all there is. */
static struct sim_call *write_three_keys_unevenly(unsigned serial)
{
    if (serial % 2)
        return put_item(serial, "pa", "s", 24 * KIB);
    return put_item(serial, serial % 4 ? "pb" : "pc", "s", 32 * KIB);
}

static void a_key_is_not_dominant_because_only_its_worker_sampled(void **state)
{
    (void)state;
    start("initial_partitions", "64");
    EXPECT(create_table(A1, TABLE, false), 200, "");
    drive(5, write_three_keys_unevenly);
    const char *answer = advise();
    assert_in_range(number_after(answer, "\"percent\":"), 60, 100); /* in truth 43 */
    expect_advice(answer, "");
}

static struct sim_call *read_one_item(unsigned serial)
{
    return get_item(serial, "hot");
}

static void a_key_that_is_hot_with_reads_is_told_to_cache(void **state)
{
    (void)state;
    start_plain();
    EXPECT(put_item(0, "hot", "s", 240 * KIB), 200, "");
    const char *advice = expect_advice(advise_during(4, read_one_item), "hot_key");
    assert_in_range(number_after(advice, "for about "), 2700, 3600);
    expect_text(advice, "Cache");
}

static struct sim_call *write_by_date(unsigned serial)
{
    return put_item(serial, "LOG#2031-04-09", TEXT("%u", any_of(9999, serial)), 2 * KIB);
}

static void a_date_as_partition_key_is_a_time_bucket(void **state)
{
    (void)state;
    start_plain();
    expect_text(expect_advice(advise_during(4, write_by_date), "time_bucket"), "LOG#2031-04-09");
}

static struct sim_call *write_by_period(unsigned serial)
{
    return put_item(serial, TEXT("p%u", serial / (3 * TICKS_A_SECOND)), "s", 2 * KIB);
}

static void so_are_keys_that_are_hot_one_after_another(void **state)
{
    (void)state;
    start_plain();
    expect_advice(advise_during(10, write_by_period), "time_bucket");
}

static struct sim_call *append_to_one_collection(unsigned serial)
{
    return put_item(serial, "log", TEXT("%06u", serial + any_of(3, serial)), 2 * KIB);
}

static void a_rising_sort_key_is_told_from_a_merely_hot_key(void **state)
{
    (void)state;
    start_plain();
    expect_advice(advise_during(4, append_to_one_collection), "rising_sort_key");
}

static struct sim_call *write_one_tag(unsigned serial)
{
    return put_tagged(serial, TEXT("p%u", serial), TEXT("%u", any_of(9999, serial)), "NEW",
                      2 * KIB);
}

static void a_hot_key_of_an_index_is_named_as_the_index_s(void **state)
{
    (void)state;
    start_indexed(NULL, NULL);
    const char *advice = expect_advice(advise_during(4, write_one_tag), "hot_key");
    expect_text(advice, "\"index\":\"far\"");
    expect_text(advice, "\\\"NEW\\\"");
}

static struct sim_call *write_one_small_item(unsigned serial)
{
    return put_item(serial, "warm", "s", 2 * KIB);
}

static void contributor_insights_say_when_keys_are_sampled(void **state)
{
    (void)state;
    start_plain();
    drive(4, write_one_small_item);
    expect_text(advise(), "\"sampling\":\"at need\",\"samples\":0");
    set_insights("ENABLE");
    run(60000);
    drive(4, write_one_small_item);
    expect_advice(advise(), "hot_key");
    set_insights("DISABLE");
    expect_text(advise_during(4, write_one_large_item), "\"sampling\":\"never\",\"samples\":0");
    set_insights("ENABLE");
    assert_in_range(number_after(advise(), "for about "), 90, 130);
}

static struct sim_call *write_a_new_key(unsigned serial)
{
    return put_item(serial, TEXT("p%u", serial), "s", 2 * KIB);
}

static void a_table_that_has_used_up_its_capacity_has_none_to_spare(void **state)
{
    (void)state;
    start("limits", "aws");
    EXPECT(cluster_send(cluster, A1, "CreateTable",
                        "{" NAMED ",%s,'AttributeDefinitions':[%s],'ProvisionedThroughput':"
                        "{'ReadCapacityUnits':1,'WriteCapacityUnits':1}}",
                        KEYS("pk", "sk"), ATTRIBUTE("pk") "," ATTRIBUTE("sk")),
           200, "");
    expect_advice(advise_during(3, write_a_new_key), "");
    const char *traffic = EXPECT(cluster_send(cluster, A1, "Stator.Traffic", "{}"), 200, "");
    assert_in_range(number_after(traffic, "\"throttled\":"), 30, 50); /* of one node's 50 */
}

static struct sim_call *write_sixty_items(unsigned serial)
{
    return put_tagged(serial, "p", TEXT("%u", serial), serial % 10 ? "done" : "open", 100);
}

static struct sim_call *filter_by(unsigned serial, const char *tag)
{
    return cluster_send(cluster, serial % 3, "Query",
                        "{" NAMED ",'KeyConditionExpression':'pk = :p','FilterExpression':"
                        "'tag = :t','ExpressionAttributeValues':{':p':{'S':'p'},':t':{'S':'%s'}}}",
                        tag);
}

static void a_filter_is_wasteful_only_if_it_discards_most(void **state)
{
    (void)state;
    start_plain();
    repeat(60, write_sixty_items);
    for (unsigned i = 0; i < 10; i++)
        EXPECT(filter_by(i, "done"), 200, "");
    expect_advice(advise(), "");
    run(600000);
    for (unsigned i = 0; i < 10; i++)
        EXPECT(filter_by(i, "open"), 200, "");
    expect_text(expect_advice(advise(), "wasteful_filter"), "read 600 items and discarded 90%");
}

static struct sim_call *scan(unsigned serial)
{
    return cluster_send(cluster, serial % 3, "Scan", "{" NAMED ",'Select':'COUNT'}");
}

static void scans_are_counted_once_each_however_many_partitions_they_cross(void **state)
{
    (void)state;
    start_plain();
    fill(60, 100);
    run(100); /* the scans are eventually consistent */
    repeat(19, scan);
    expect_advice(advise(), "");
    repeat(1, scan);
    expect_text(expect_advice(advise(), "frequent_scans"), "20 scans read 1200 items");
}

static struct sim_call *write_just_over_a_step(unsigned serial)
{
    return put_item(serial, TEXT("p%u", serial), "s", 4 * KIB + 30);
}

static struct sim_call *read_in_turn(unsigned serial)
{
    return get_item(serial, TEXT("p%u", serial));
}

static void items_just_over_a_step_are_found_for_writes_and_for_gets(void **state)
{
    (void)state;
    start_plain();
    repeat(60, write_just_over_a_step);
    const char *advice = expect_advice(advise(), "size_step");
    expect_text(advice, "60 of 60 items written were just over a multiple of 1 KB: by 30 bytes");
    expect_text(advice, "saves 20%");
    repeat(60, read_in_turn);
    expect_text(expect_advice(advise(), "size_step size_step"), "saves 50%");
}

static const char *advise_for_a_while(void)
{
    return EXPECT(cluster_send(cluster, C1, "Stator.Advise", "{'Seconds':3}"), 200, "");
}

static void a_collection_is_reported_near_its_limit_and_not_once_it_has_shrunk(void **state)
{
    (void)state;
    start_indexed("collection_bytes", "100KiB");
    for (unsigned i = 0; i < 4; i++)
        EXPECT(put_item(i, "big", TEXT("%u", i), 10 * KIB), 200, "");
    EXPECT(put_item(0, "small", "s", 10 * KIB), 200, "");
    const char *advice = expect_advice(advise_for_a_while(), "large_collection");
    expect_text(advice, "\\\"big\\\" holds 82320 bytes with its index rows, 80%");
    EXPECT(put_item(0, "big", "0", 100), 200, "");
    expect_advice(advise_for_a_while(), "");
}

static void the_largest_collection_is_added_up_over_steps_and_partitions(void **state)
{
    (void)state;
    start_plain();
    for (unsigned i = 0; i < 24; i++)
        EXPECT(put_item(i, i < 12 ? "big" : TEXT("p%u", i), TEXT("%u", i), 100 * KIB), 200, "");
    const char *wanted = "\"largest\":[{\"key\":\"\\\"big\\\"\",\"bytes\":1228800},";
    expect_text(advise_for_a_while(), wanted);
    uint64_t partitions[] = {partition_of(TABLE, 0).id, partition_of(TABLE, 1).id};
    for (size_t i = 0; i < COUNT_OF(partitions); i++)
        EXPECT(order_split(A1, partitions[i]), 200, "");
    const char *answer = advise_for_a_while();
    expect_text(answer, wanted);
    expect_text(answer, "\"measured_partitions\":4,\"partitions\":4");
}

static struct sim_call *write_anywhere(unsigned serial)
{
    return put_item(serial, TEXT("p%u", serial), "s", 10 * KIB);
}

static void an_index_is_unread_until_a_query_reads_it(void **state)
{
    (void)state;
    start_indexed(NULL, NULL);
    repeat(50, write_anywhere);
    expect_text(expect_advice(advise(), "unread_index unread_index"), "cost 500 write units");
    EXPECT(query(0, "pk", "p1", ",'IndexName':'near'"), 200, "");
    expect_text(expect_advice(advise(), "unread_index"), "\"index\":\"far\"");
    EXPECT(query(C1, "tag", "t1", ",'IndexName':'far'"), 200, "");
    expect_advice(advise(), "");
}

static void a_node_that_forgets_its_reads_does_not_make_an_index_unread(void **state)
{
    (void)state;
    start_indexed(NULL, NULL);
    repeat(150, write_anywhere);
    EXPECT(query(C1, "pk", "p1", ",'IndexName':'near'"), 200, "");
    EXPECT(query(C1, "tag", "t1", ",'IndexName':'far'"), 200, "");
    run(10000);
    isolate(C1);
    run(2000);
    const char *answer = advise();
    expect_text(answer, "\"complete\":false");
    expect_advice(answer, "");
    network_heal(cluster->world);
    restart(C1);
    run(2000);
    expect_advice(advise(), "");
}

/* Each customer's orders have rising sort keys, as they should. */
static struct sim_call *run_a_shop(unsigned serial)
{
    const char *customer = TEXT("USER#%u", any_of(30, serial));
    get_item(serial, customer);
    query(serial, "pk", customer, serial % 2 ? ",'IndexName':'near'" : "");
    query(serial, "tag", TEXT("t%u", serial % 40), ",'IndexName':'far'");
    if (serial == 100)
        scan(serial);
    return put_item(serial, customer, TEXT("ORDER#2031-04-09#%06u", serial),
                    100 + any_of(6000, serial));
}

static void a_good_design_gets_no_advice(void **state)
{
    (void)state;
    start_indexed(NULL, NULL);
    const char *answer = advise_during(8, run_a_shop);
    assert_true(number_after(answer, "\"samples\":") > 500);
    expect_advice(answer, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_hot_key_is_named_with_its_shards_even_after_its_load_has_ended),
        SCENE_TEST(what_is_throttled_counts_towards_a_hot_key_s_shards),
        SCENE_TEST(the_same_load_over_ten_shards_is_not),
        SCENE_TEST(a_key_is_not_dominant_because_only_its_worker_sampled),
        SCENE_TEST(a_key_that_is_hot_with_reads_is_told_to_cache),
        SCENE_TEST(a_date_as_partition_key_is_a_time_bucket),
        SCENE_TEST(so_are_keys_that_are_hot_one_after_another),
        SCENE_TEST(a_rising_sort_key_is_told_from_a_merely_hot_key),
        SCENE_TEST(a_hot_key_of_an_index_is_named_as_the_index_s),
        SCENE_TEST(contributor_insights_say_when_keys_are_sampled),
        SCENE_TEST(a_table_that_has_used_up_its_capacity_has_none_to_spare),
        SCENE_TEST(a_filter_is_wasteful_only_if_it_discards_most),
        SCENE_TEST(scans_are_counted_once_each_however_many_partitions_they_cross),
        SCENE_TEST(items_just_over_a_step_are_found_for_writes_and_for_gets),
        SCENE_TEST(a_collection_is_reported_near_its_limit_and_not_once_it_has_shrunk),
        SCENE_TEST(the_largest_collection_is_added_up_over_steps_and_partitions),
        SCENE_TEST(an_index_is_unread_until_a_query_reads_it),
        SCENE_TEST(a_node_that_forgets_its_reads_does_not_make_an_index_unread),
        SCENE_TEST(a_good_design_gets_no_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

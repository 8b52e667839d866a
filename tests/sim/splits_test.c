/* When a partition is split, and where. */
#include "sim/scene.h"

enum {
    ITEM_BYTES = 1000,
    ITEMS = 66, /* just over 64 KiB */
};

static void start_splitting_by_size(bool local_index)
{
    scene_create(3);
    cluster_set(cluster, "split_bytes", "64KiB");
    MUST(cluster_start_all(cluster));
    EXPECT(create_table(A1, TABLE, local_index), 200, "");
}

static void fill_collection(unsigned collection, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        EXPECT(put(A1, collection, i, ITEM_BYTES), 200, "");
}

static struct holding half(size_t position)
{
    return holding(A1, partition_of(TABLE, position).id);
}

static void await_one_split(void)
{
    AWAIT(partition_count() > 1, 5000);
    MUST(invariants_settle(cluster));
    run(3000);
    assert_int_equal(partition_count(), 2);
}

static void a_split_by_size_halves_the_bytes_and_not_the_items(void **state)
{
    (void)state;
    start_splitting_by_size(false);
    for (unsigned i = 0; i < 45; i++)
        EXPECT(put(A1, 1, i, i < 40 ? 800 : 6000), 200, "");
    run(3000);
    assert_int_equal(partition_count(), 1);
    EXPECT(put(A1, 1, 45, 3000), 200, "");
    await_one_split();
    assert_int_equal(half(0).item_count, 40);
    assert_int_equal(count_items(B1), 46);
}

static void a_split_by_size_lands_near_the_middle_and_parts_the_leaders(void **state)
{
    (void)state;
    start_splitting_by_size(false);
    fill(ITEMS, ITEM_BYTES);
    await_one_split();
    assert_in_range(half(0).item_count, ITEMS / 2 - 2, ITEMS / 2 + 2);
    assert_int_equal(count_items(B1), ITEMS);
    assert_int_not_equal(partition_of(TABLE, 0).leader, partition_of(TABLE, 1).leader);
}

static void assert_query_walks_in_order(bool forward)
{
    const char *answer =
        EXPECT(cluster_send(cluster, C1, "Query",
                            "{'TableName':'" TABLE "','KeyConditionExpression':'pk = :p',"
                            "'ExpressionAttributeValues':{':p':{'S':'p00001'}},"
                            "'ProjectionExpression':'sk','ScanIndexForward':%s}",
                            forward ? "true" : "false"),
               200, "");
    unsigned count = 0;
    for (; (answer = strstr(answer + 1, "\"s0")); count++)
        assert_int_equal(number_after(answer, "\"s"), forward ? count : ITEMS - 1 - count);
    assert_int_equal(count, ITEMS);
}

static void one_collection_is_split_at_a_sort_key_and_still_read_in_order(void **state)
{
    (void)state;
    start_splitting_by_size(false);
    fill_collection(1, ITEMS);
    await_one_split();
    assert_in_range(half(0).item_count, ITEMS / 2 - 2, ITEMS / 2 + 2);
    assert_query_walks_in_order(true);
    assert_query_walks_in_order(false);
}

static void a_local_index_keeps_each_collection_on_one_side(void **state)
{
    (void)state;
    start_splitting_by_size(true);
    fill_collection(1, 16);
    fill_collection(2, ITEMS - 16);
    await_one_split();
    assert_int_equal(MIN(half(0).item_count, half(1).item_count), 16);
}

static void one_collection_with_a_local_index_is_not_split_and_the_status_says_why(void **state)
{
    (void)state;
    start_splitting_by_size(true);
    fill_collection(1, 2 * ITEMS);
    run(3000);
    assert_int_equal(partition_count(), 1);
    assert_non_null(strstr(status(B1), "{\"by\":\"size\",\"reason\":\"one item collection"));
}

static struct sim_call *write_anywhere(unsigned serial)
{
    return put(serial % 3, (unsigned)(random_mix(serial) % 100), 0, 10);
}

static struct sim_call *write_all_over_one_collection(unsigned serial)
{
    return put(serial % 3, 1, (unsigned)(random_mix(serial) % 100), 10);
}

static struct sim_call *write_one_item(unsigned serial)
{
    return put(serial % 3, 1, 7, 10);
}

static struct sim_call *write_a_rising_key(unsigned serial)
{
    return put(serial % 3, 1, serial, 10);
}

/* Writes about a hundred times a second until the partition is split, or the status says why not.
 * Returns what it says. */
static const char *heat(struct sim_call *(*write)(unsigned serial))
{
    scene_create(3);
    cluster_set(cluster, "split_write_units", "40");
    cluster_set(cluster, "split_after_s", "2");
    scene_start();
    uint64_t began_ms = now_ms();
    const char *obstacle = NULL;
    for (unsigned serial = 0; partition_count() == 1 && !obstacle; serial++) {
        assert_true(now_ms() < began_ms + 10000);
        EXPECT(write(serial), 200, "");
        run(5);
        if (serial % 50 == 0)
            obstacle = strstr(status(A1), "\"not_split\":{");
    }
    assert_true(now_ms() >= began_ms + 2000);
    return obstacle ? obstacle : "";
}

static void assert_split_by_heat(struct sim_call *(*write)(unsigned serial))
{
    assert_string_equal(heat(write), "");
    await_one_split();
    assert_in_range(half(0).item_count, 30, 70);
    assert_int_not_equal(partition_of(TABLE, 0).leader, partition_of(TABLE, 1).leader);
}

static void sustained_heat_splits_a_partition(void **state)
{
    (void)state;
    assert_split_by_heat(write_anywhere);
}

static void sustained_heat_splits_a_collection(void **state)
{
    (void)state;
    assert_split_by_heat(write_all_over_one_collection);
}

static void one_hot_item_is_reported_with_its_key(void **state)
{
    (void)state;
    const char *obstacle = heat(write_one_item);
    assert_non_null(strstr(obstacle, "{\"by\":\"heat\",\"reason\":\"one item\""));
    assert_true(strstr(obstacle, "p00001") && strstr(obstacle, "s00007"));
}

static void a_rising_sort_key_is_reported_with_its_collection(void **state)
{
    (void)state;
    const char *obstacle = heat(write_a_rising_key);
    assert_non_null(strstr(obstacle, "{\"by\":\"heat\",\"reason\":\"a sort key that keeps rising"));
    assert_non_null(strstr(obstacle, "p00001"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_split_by_size_halves_the_bytes_and_not_the_items),
        SCENE_TEST(a_split_by_size_lands_near_the_middle_and_parts_the_leaders),
        SCENE_TEST(one_collection_is_split_at_a_sort_key_and_still_read_in_order),
        SCENE_TEST(a_local_index_keeps_each_collection_on_one_side),
        SCENE_TEST(one_collection_with_a_local_index_is_not_split_and_the_status_says_why),
        SCENE_TEST(sustained_heat_splits_a_partition),
        SCENE_TEST(sustained_heat_splits_a_collection),
        SCENE_TEST(one_hot_item_is_reported_with_its_key),
        SCENE_TEST(a_rising_sort_key_is_reported_with_its_collection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

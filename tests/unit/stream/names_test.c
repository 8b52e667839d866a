#include "../item/fixture.h"
#include "api/streams_names.h"

#define PREFIX "arn:aws:dynamodb:here:000000000000:table/"
#define LABEL "1970-01-01T00:00:01.500"
#define ARN PREFIX "orders/stream/" LABEL

static void an_arn_names_a_stream_of_this_cluster(void **state)
{
    struct stream_name name;
    struct error error;
    assert_int_equal(stream_name_parse(*state, PREFIX, BYTES(ARN), &name, &error), 0);
    assert_string_equal(name.table, "orders");
    assert_int_equal(name.created_ms, 1500);
    const struct {
        struct bytes arn;
        enum error_type type;
    } refused[] = {
        {BYTES(PREFIX "orders"), ERROR_VALIDATION},
        {BYTES(PREFIX "/stream/" LABEL), ERROR_VALIDATION},
        {BYTES(PREFIX "orders\0x/stream/" LABEL), ERROR_VALIDATION},
        {BYTES(ARN "Z"), ERROR_VALIDATION},
        {BYTES("orders/stream/" LABEL), ERROR_VALIDATION},
        {BYTES("arn:aws:dynamodb:there:000000000000:table/orders/stream/" LABEL),
         ERROR_RESOURCE_NOT_FOUND},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_int_equal(stream_name_parse(*state, PREFIX, refused[i].arn, &name, &error), -1);
        assert_int_equal(error.type, refused[i].type);
    }
}

static void a_shard_has_one_spelling(void **state)
{
    (void)state;
    struct shard_id id;
    assert_true(shard_id_parse(BYTES("shardId-00000000000000001500-00000000000000ab"), &id));
    assert_int_equal(shard_id_compare(id, (struct shard_id){1500, 0xab}), 0);
    assert_true(shard_id_compare(id, (struct shard_id){1501, 1}) < 0);
    const char *const refused[] = {"shardId-", "shardId-1500-ab",
                                   "shardId-00000000000000001500-00000000000000AB",
                                   "shardId-99999999999999999999-00000000000000ab",
                                   "shardId-00000000000000001500-00000000000000ab "};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(shard_id_parse(bytes_of_text(refused[i]), &id));
}

static struct bytes issue(struct arena *arena, uint64_t now_ms)
{
    struct shard_iterator iterator = {BYTES(ARN), 7, PB__POSITION__INIT};
    iterator.position.shard_ms = 1500;
    iterator.position.index = 42;
    iterator.position.offset = 3;
    struct buffer text = {0};
    shard_iterator_write(&text, &iterator, now_ms);
    return buffer_give_to(&text, arena);
}

static void an_iterator_lasts_fifteen_minutes(void **state)
{
    struct bytes text = issue(*state, 5000);
    struct shard_iterator read;
    struct error error;
    assert_int_equal(shard_iterator_parse(text, 0, &read, &error), 0); /* on a slower clock */
    assert_int_equal(shard_iterator_parse(text, 905000, &read, &error), 0);
    assert_true(bytes_equal(read.stream_arn, BYTES(ARN)) && read.partition == 7);
    assert_true(read.position.shard_ms == 1500 && read.position.index == 42 &&
                read.position.offset == 3);
    assert_int_equal(shard_iterator_parse(text, 905001, &read, &error), -1);
    assert_int_equal(error.type, ERROR_EXPIRED_ITERATOR);
}

static void a_changed_or_shortened_iterator_is_invalid(void **state)
{
    struct bytes text = issue(*state, 0);
    struct shard_iterator read;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t *changed = (uint8_t *)arena_text(*state, text);
        changed[i] ^= 1;
        const struct bytes broken[] = {bytes_of(changed, text.size), bytes_of(text.data, i)};
        for (size_t j = 0; j < COUNT_OF(broken); j++) {
            struct error error;
            assert_int_equal(shard_iterator_parse(broken[j], 0, &read, &error), -1);
            assert_int_equal(error.type, ERROR_VALIDATION);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(an_arn_names_a_stream_of_this_cluster),
        ARENA_TEST(a_shard_has_one_spelling),
        ARENA_TEST(an_iterator_lasts_fifteen_minutes),
        ARENA_TEST(a_changed_or_shortened_iterator_is_invalid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "../item/fixture.h"
#include "stream/record.h"

static Pb__Position position_of(uint64_t shard_ms, uint64_t index, uint32_t offset)
{
    Pb__Position position = sequence_lowest(shard_ms);
    position.index = index;
    position.offset = offset;
    return position;
}

static void sequence_numbers_sort_like_their_positions(void **state)
{
    const Pb__Position rising[] = {
        sequence_lowest(9),
        position_of(9, 9, 9),
        position_of(9, 9, 10),
        position_of(9, 10, 0),
        sequence_highest(9),
        sequence_lowest(10),
        position_of(1800000000000, 1, 0),
    };
    struct bytes earlier = NO_BYTES;
    for (size_t i = 0; i < COUNT_OF(rising); i++) {
        SCOPED_BUFFER(text);
        sequence_write(&text, &rising[i]);
        assert_int_equal(text.size, 39);
        assert_true(text.data[0] != '0' && bytes_compare(earlier, buffer_bytes(&text)) < 0);
        Pb__Position parsed;
        assert_true(sequence_parse(buffer_bytes(&text), &parsed));
        assert_true(parsed.shard_ms == rising[i].shard_ms && parsed.index == rising[i].index &&
                    parsed.offset == rising[i].offset);
        earlier = arena_copy(*state, buffer_bytes(&text));
    }
}

static void other_texts_are_no_sequence_numbers(void **state)
{
    const char *const texts[] = {
        "", fixture_repeat(*state, "1", "0", 37, ""), fixture_repeat(*state, "1", "0", 39, ""),
        fixture_repeat(*state, "2", "0", 38, ""), fixture_repeat(*state, "1", "0", 37, "x")};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(sequence_parse(bytes_of_text(texts[i]), &(Pb__Position){0}));
}

#define COMMON                                                                                     \
    "{'eventID':'00000000007000000000000002a00001','eventName':'REMOVE','eventVersion':'1.1',"     \
    "'eventSource':'aws:dynamodb','awsRegion':'here','dynamodb':{"                                 \
    "'ApproximateCreationDateTime':1800000001,'Keys':{'k':{'S':'a'}},"                             \
    "'OldImage':{'k':{'S':'a'},'v':{'S':'bc'}},"                                                   \
    "'SequenceNumber':'100180000000000000000000000000042000001','SizeBytes':7,"                    \
    "'StreamViewType':'OLD_IMAGE'},"

static void expect_expiry(struct arena *arena, const char *event_source_arn, const char *expected)
{
    Pb__Change change = PB__CHANGE__INIT;
    change.kind = PB__CHANGE__KIND__REMOVE;
    change.time_ms = 1800000001999;
    change.keys = to_field(fixture_item(arena, "{'k':{'S':'a'}}"));
    change.old_image = to_field(fixture_item(arena, "{'k':{'S':'a'},'v':{'S':'bc'}}"));
    change.expired = true;
    change.view = 2;
    Pb__Position position = position_of(1800000000000, 42, 1);
    SCOPED_BUFFER(json);
    record_write_json(&json, &(struct record_origin){"here", 7, event_source_arn}, &position,
                      &change);
    assert_true(yyjson_equals(fixture_json(arena, arena_text(arena, buffer_bytes(&json))),
                              fixture_json(arena, expected)));
}

static void lambda_spells_a_record_in_its_own_way(void **state)
{
    expect_expiry(*state, NULL,
                  COMMON
                  "'userIdentity':{'Type':'Service','PrincipalId':'dynamodb.amazonaws.com'}}");
    expect_expiry(*state, "arn",
                  COMMON "'userIdentity':{'type':'Service','principalId':'dynamodb.amazonaws.com'},"
                         "'eventSourceARN':'arn'}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(sequence_numbers_sort_like_their_positions),
        ARENA_TEST(other_texts_are_no_sequence_numbers),
        ARENA_TEST(lambda_spells_a_record_in_its_own_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

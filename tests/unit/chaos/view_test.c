#include "unit.h"

#include "stator/chaos/view.h"

static struct arena arena;

static const char whole[] =
    "{'nodes':[{'name':'a','up':true,'id':'1'},{'name':'b','up':true,'short_of_space':false}],"
    "'coordinator':{'id':1,'leader':'a','lag':[0,0],'operation':null,'rebuilds':0},"
    "'partitions':[{'id':7,'table':'t','leader':'b','lag':[0,2],'operation': null,'rebuilds': 0}]}";

static yyjson_val *status_with(const char *old, const char *new)
{
    const char *at = strstr(whole, old);
    char *text = arena_format(&arena, "%.*s%s%s", (int)(at - whole), whole, new, at + strlen(old));
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    return json_read_object(&arena, bytes_of_text(text));
}

static void a_cluster_is_whole_only_with_nothing_amiss(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"'up':true", "'up':false", "a is down, or short of space"},
        {"space':false", "space':true", "b is down, or short of space"},
        {"'nodes':[", "'nodes':[{'up':true},", "3 nodes are listed"},
        {"'leader':'a'", "'leader':null", "partition 1 has no leader"},
        {"[0,2]", "[0,3]", "partition 7 has a replica that is silent or behind"},
        {"[0,2]", "[null,0]", "partition 7 has a replica that is silent or behind"},
        {": null", ":{'type':'move'}", "partition 7 has an operation under way"},
    };
    assert_null(view_flaw(&arena, status_with("", ""), 2, 2));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(view_flaw(&arena, status_with(cases[i][0], cases[i][1]), 2, 2),
                            cases[i][2]);
}

static void a_replica_that_was_quietly_rebuilt_is_found(void **state)
{
    (void)state;
    assert_null(view_rebuilt_group(status_with("", "")));
    assert_int_equal(view_group_id(view_rebuilt_group(status_with("s':0", "s':1"))), 1);
    assert_int_equal(view_group_id(view_rebuilt_group(status_with("s': 0", "s':1"))), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cluster_is_whole_only_with_nothing_amiss),
        cmocka_unit_test(a_replica_that_was_quietly_rebuilt_is_found),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}

#include "request.h"

#include "item/key.h"

#define INVALID "Invalid KeyConditionExpression: "
#define CONDITION "Invalid condition in KeyConditionExpression: "
#define OPERATOR "Invalid operator used in KeyConditionExpression: "
#define GAP                                                                                        \
    "RANGE key attributes c must have equality conditions specified in the query because a "       \
    "condition is present on key attribute d"
#define MISSED "Query condition missed key schema element: "

/* Returns the error's message, or "". */
static const char *range_of(struct arena *arena, const Pb__KeySchema *key, const char *text,
                            struct range *range)
{
    struct expressions expressions;
    struct error error;
    const char *fault = request_compile(arena, EXPR_KEY_CONDITION, text, NULL, &expressions);
    if (*fault || expr_key_range(arena, &expressions, 7, key, range, &error) == 0)
        return fault;
    return arena_text(arena, bytes_of_text(error.message));
}

static void ranges_hold_exactly_the_keys_that_match(void **state)
{
    struct arena *arena = *state;
    static const char *const sort_keys[] = {"ab", "abc", "abc\\u0000", "abcé", "abd", "bc", "bcd"};
    /* A condition, and an x for each of those keys that meets it. */
    static const char *const cases[][2] = {
        {"pk = :one", "xxxxxxx"},
        {"pk = :two", "......."},
        {"pk = :one AND sk = :abc", ".x....."},
        {"pk = :one AND sk < :abc", "x......"},
        {"pk = :one AND sk <= :abc", "xx....."},
        {"pk = :one AND sk > :abc", "..xxxxx"},
        {"pk = :one AND sk >= :abc", ".xxxxxx"},
        {":abc > sk AND :one = pk", "x......"},
        {":abc >= sk AND :one = pk", "xx....."},
        {":abc < sk AND :one = pk", "..xxxxx"},
        {":abc <= sk AND :one = pk", ".xxxxxx"},
        {"(sk BETWEEN :abc AND :bc) AND (pk = :one)", ".xxxxx."},
        {"(pk = :one AND (begins_with(sk, :abc)))", ".xxx..."},
    };
    Pb__Table *table = fixture_table(arena, "pk:N sk:S");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct range range = {0};
        assert_string_equal(range_of(arena, table->schema->key, cases[i][0], &range), "");
        char met[COUNT_OF(sort_keys) + 1] = "";
        for (size_t k = 0; k < COUNT_OF(sort_keys); k++) {
            const char *json =
                arena_format(arena, "{'pk':{'N':'1'},'sk':{'S':'%s'}}", sort_keys[k]);
            struct bytes key;
            struct error error;
            assert_int_equal(key_of_item(arena, table, fixture_item(arena, json), &key, &error), 0);
            met[k] = range_holds(range, key) ? 'x' : '.';
        }
        assert_string_equal(met, cases[i][1]);
    }
}

static void other_shapes_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"pk = :one OR sk = :abc", OPERATOR "OR"},
        {"NOT pk = :one", OPERATOR "NOT"},
        {"pk IN (:one)", OPERATOR "IN"},
        {"pk = :one AND sk <> :abc", OPERATOR "<>"},
        {"pk = :one AND contains(sk, :abc)", OPERATOR "contains"},
        {"size(pk) = :one", INVALID "KeyConditionExpressions cannot contain nested operations"},
        {"pk.a = :one",
         INVALID "KeyConditionExpressions cannot have conditions on nested attributes"},
        {"pk = sk", CONDITION "Multiple attribute names used in one condition"},
        {":one = :two", CONDITION "No key attribute specified"},
        {"begins_with(:abc, sk)",
         CONDITION "begins_with operator must have the key attribute as its first operand"},
        {"sk > :abc AND pk = :one AND sk < :bc",
         INVALID "KeyConditionExpressions must only contain one condition per key"},
        {"pk = :one AND sk = :abc AND a = :bc",
         "The number of query conditions (3) exceeds the number of key attributes defined in the "
         "schema (2)"},
        {"sk = :abc", MISSED "pk"},
        {"pk = :one AND a = :abc", MISSED "sk"},
        {"pk > :one", "Query key condition not supported"},
        {"pk = :one AND sk = :true",
         ITEM_INVALID "Condition parameter type does not match schema type"},
        {"pk = :one AND begins_with(sk, :empty)",
         "One or more parameter values are not valid. The AttributeValue for a key attribute "
         "cannot contain an empty string value. Key: sk"},
    };
    const Pb__KeySchema *key = fixture_key(*state, "pk:N sk:S", 1);
    struct range range;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(range_of(*state, key, cases[i][0], &range), cases[i][1]);
}

static void keys_of_many_attributes_are_tested_from_the_left(void **state)
{
    static const char *const cases[][2] = {
        {"a = :one AND b = :one", ""},
        {"d < :two AND c = :one AND b = :one AND a = :one", ""},
        {"a = :one", MISSED "b"},
        {"a = :one AND b = :one AND d = :one", GAP},
        {"a = :one AND b = :one AND c > :one AND d = :one", GAP},
    };
    const Pb__KeySchema *key = fixture_key(*state, "a:N b:N c:N d:N", 2);
    struct range ranges[COUNT_OF(cases)] = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(range_of(*state, key, cases[i][0], &ranges[i]), cases[i][1]);
    assert_true(range_covers(ranges[0], ranges[1]) && !range_is_empty(ranges[1]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(ranges_hold_exactly_the_keys_that_match),
        ARENA_TEST(other_shapes_are_refused),
        ARENA_TEST(keys_of_many_attributes_are_tested_from_the_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "request.h"

#include "expr/run.h"

#define BAD_PATH "The document path provided in the update expression is invalid for update"
#define BAD_TYPE "An operand in the update expression has an incorrect data type"
#define NO_OPERAND "The provided expression refers to an attribute that does not exist in the item"
#define TOO_LARGE "Item size to update has exceeded the maximum allowed size"

static const char sample[] =
    "{'n':{'N':'2'},'s':{'S':'abc'},'u':{'S':'é𝄞'},'b':{'B':'AAEC'},'t':{'BOOL':true},'z':{'NULL':"
    "true},"
    "'ss':{'SS':['abc','c']},'ns':{'NS':['1','2','10']},'a.b':{'N':'1'},'m':{'M':{'x':{'N':'1'},'y'"
    ":{'N':'2'}}},"
    "'l':{'L':[{'S':'abc'},{'M':{'x':{'N':'1'},'y':{'N':'2'}}},{'L':[{'N':'9'}]}]}}";

static const enum expr_kind kinds[] = {
    [PROGRAM_CONDITION] = EXPR_CONDITION,
    [PROGRAM_UPDATE] = EXPR_UPDATE,
    [PROGRAM_PROJECTION] = EXPR_PROJECTION,
};

static struct program *load(struct arena *arena, enum program_use use, const char *text,
                            const char *extra)
{
    struct program *program = NULL;
    assert_true(program_load(arena, from_field(request_bytes(arena, kinds[use], text, extra)), use,
                             &program));
    return program;
}

/* As JSON, after checking that the item is canonical and has the right size. */
static const char *shown(struct arena *arena, struct bytes item)
{
    const char *json = fixture_show(arena, item);
    assert_true(bytes_equal(item, fixture_item(arena, json)));
    return json;
}

/* The new item, or the error's message. */
static const char *updated(struct arena *arena, const char *item, const char *text,
                           const char *extra)
{
    struct bytes result;
    struct error error;
    if (run_update(arena, load(arena, PROGRAM_UPDATE, text, extra), fixture_item(arena, item),
                   &result, &error) < 0)
        return arena_text(arena, bytes_of_text(error.message));
    return shown(arena, result);
}

static const char *const truths[] = {
    "n = :two",
    "n <> :one",
    "n <> :abc",
    "absent <> :one",
    "n < :ten",
    "n <= :two",
    "n >= :two",
    ":ten > n",
    "s < :bc",
    "b > :bytes",
    "t = :true",
    "z = :null",
    "m = :map",
    "ss = :words",
    "l[1] = m",
    "l[2] = :list",
    "#dot = m.x",
    "l[1].y = n AND l[1].x < l[2][0]",
    "n BETWEEN :two AND :two",
    "n BETWEEN m.x AND :ten",
    "n IN (:abc, absent, m.y)",
    "attribute_exists(z)",
    "attribute_exists(m) AND attribute_exists(m.x)",
    "attribute_not_exists(l[3])",
    "attribute_not_exists(m[0])",
    "attribute_not_exists(l.x)",
    "attribute_not_exists(ss[0])",
    "attribute_not_exists(absent.x[1])",
    "attribute_type(ss, :SS)",
    "begins_with(s, :abc)",
    "begins_with(s, :empty)",
    "begins_with(b, :bytes)",
    "contains(s, :bc)",
    "contains(s, :empty)",
    "contains(b, :bytes)",
    "contains(ss, s)",
    "contains(ns, :two)",
    "contains(l, :map)",
    "size(s) = size(u)",
    "size(b) = size(l)",
    "size(m) = :two",
    "size(ss) < size(ns)",
    "size(:empty) = :zero",
    "n = :two OR n = :one AND s = :bc",
    "NOT n = :two OR n = :two",
};

static const char *const falsehoods[] = {
    "n = :one",
    "absent = missed",
    "n <> :two",
    "n < :two",
    "n > :two",
    "n < :abc",
    "n >= :abc",
    "absent <= :one",
    "l[1] <= m",
    "ns = :numbers",
    "n BETWEEN :zero AND :one",
    "n BETWEEN :ten AND l[2][0]",
    "s BETWEEN :zero AND :ten",
    "absent IN (missed, :null)",
    "attribute_exists(a.b)",
    "attribute_not_exists(z)",
    "attribute_type(s, :SS)",
    "attribute_type(absent, :SS)",
    "begins_with(s, :bc)",
    "begins_with(b, :empty)",
    "begins_with(ss, :abc)",
    "contains(ss, :bc)",
    "contains(ss, :words)",
    "contains(m, :one)",
    "contains(l, absent)",
    "contains(n, :two)",
    "size(absent) >= :zero",
    "size(n) >= :zero",
    "(n = :two OR n = :one) AND s = :bc",
    "NOT n = :one AND n = :one",
};

static void assert_all(struct arena *arena, const char *const *conditions, size_t count, bool truth)
{
    struct bytes item = fixture_item(arena, sample);
    for (size_t i = 0; i < count; i++) {
        if (run_condition(load(arena, PROGRAM_CONDITION, conditions[i], NULL), item) != truth)
            fail_msg("wrong: %s", conditions[i]);
    }
}

static void conditions_follow_dynamodb(void **state)
{
    assert_all(*state, truths, COUNT_OF(truths), true);
    assert_all(*state, falsehoods, COUNT_OF(falsehoods), false);
}

static void a_program_forgets_the_previous_item(void **state)
{
    struct program *program = load(*state, PROGRAM_CONDITION, "attribute_exists(l[1].x)", NULL);
    assert_true(run_condition(program, fixture_item(*state, sample)));
    assert_false(run_condition(program, NO_BYTES));
}

struct formula {
    const char *text;
    bool truth;
};

static struct formula random_formula(struct arena *arena, struct random *random, int depth)
{
    bool flip = random_one_in(random, 2);
    if (!depth) {
        const char *const *stock = flip ? truths : falsehoods;
        return (struct formula){
            stock[random_next(random) % (flip ? COUNT_OF(truths) : COUNT_OF(falsehoods))], flip};
    }
    struct formula a = random_formula(arena, random, depth - 1),
                   b = random_formula(arena, random, depth - 1);
    bool negated = random_one_in(random, 3);
    return (struct formula){
        arena_format(arena, "%s(%s) %s (%s)", negated ? "NOT " : "", a.text, flip ? "AND" : "OR",
                     b.text),
        flip ? a.truth != negated && b.truth : a.truth != negated || b.truth,
    };
}

static void random_formulas_follow_logic(void **state)
{
    struct random random = {5};
    for (int i = 0; i < 1000; i++) {
        struct formula formula = random_formula(*state, &random, i % 5);
        assert_all(*state, &formula.text, 1, formula.truth);
        arena_free(*state);
    }
}

#define LIST "{'l':{'L':[{'N':'0'},{'N':'1'},{'N':'2'}]}}"
#define MAP "{'m':{'M':{'k':{'N':'5'}}}}"

static void updates_follow_dynamodb(void **state)
{
    static const char *const cases[][3] = {
        {"{'b':{'N':'5'}}", "SET c = :abc, a = :one",
         "{'a':{'N':'1'},'b':{'N':'5'},'c':{'S':'abc'}}"},
        {"{'a':{'N':'5'},'b':{'S':'x'}}", "SET a = b, b = a", "{'a':{'S':'x'},'b':{'N':'5'}}"},
        {"{'a':{'N':'5'}}", "REMOVE a SET b = a - :ten", "{'b':{'N':'-5'}}"},
        {"{}", "SET #quote = :null, #dot = :true", "{'a.b':{'BOOL':true},'q\\'':{'NULL':true}}"},
        {"{}", "SET a = if_not_exists(a, :ten) + if_not_exists(b, if_not_exists(c, :one))",
         "{'a':{'N':'11'}}"},
        {"{'a':{'N':'5'}}", "SET a = if_not_exists(a, absent)", "{'a':{'N':'5'}}"},
        {"{}", "SET l = list_append(if_not_exists(l, :list), list_append(:list, :list))",
         "{'l':{'L':[{'N':'9'},{'N':'9'},{'N':'9'}]}}"},
        {LIST, "SET l = list_append(:list, l)",
         "{'l':{'L':[{'N':'9'},{'N':'0'},{'N':'1'},{'N':'2'}]}}"},
        {LIST, "REMOVE l[2], l[0], l[7]", "{'l':{'L':[{'N':'1'}]}}"},
        {LIST, "REMOVE l[0] SET l[1] = :ten", "{'l':{'L':[{'N':'10'},{'N':'2'}]}}"},
        {LIST, "SET l[4294967294] = :abc, l[5] = :bc REMOVE l[3], l[1]",
         "{'l':{'L':[{'N':'0'},{'N':'2'},{'S':'bc'},{'S':'abc'}]}}"},
        {LIST, "ADD l[2] :ten", "{'l':{'L':[{'N':'0'},{'N':'1'},{'N':'12'}]}}"},
        {MAP, "SET m.a = m.k ADD m.k :one REMOVE m.z", "{'m':{'M':{'a':{'N':'5'},'k':{'N':'6'}}}}"},
        {MAP, "REMOVE m.k", "{'m':{'M':{}}}"},
        {"{}", "ADD a :one, b :words DELETE c :words REMOVE d",
         "{'a':{'N':'1'},'b':{'SS':['abc','c']}}"},
        {"{'a':{'NS':['2','10']}}", "ADD a :numbers", "{'a':{'NS':['1','2','10']}}"},
        {"{'a':{'SS':['\\n','c','d']}}", "DELETE a :words", "{'a':{'SS':['\\n','d']}}"},
        {"{'a':{'SS':['c']}}", "DELETE a :words", "{}"},
        {"{}", "SET m.k = :one", BAD_PATH},
        {"{}", "REMOVE m.k", BAD_PATH},
        {MAP, "SET m[0] = :one", BAD_PATH},
        {MAP, "SET m.k.j = :one", BAD_PATH},
        {LIST, "SET l.k = :one", BAD_PATH},
        {LIST, "SET l[3].k = :one", BAD_PATH},
        {"{}", "SET a = b", NO_OPERAND},
        {"{}", "SET a = a + :one", NO_OPERAND},
        {"{}", "SET a = list_append(a, :list)", NO_OPERAND},
        {MAP, "SET a = m - :one", BAD_TYPE},
        {MAP, "SET a = list_append(m, :list)", BAD_TYPE},
        {MAP, "SET a = :one + if_not_exists(a, list_append(:list, :list))", BAD_TYPE},
        {MAP, "ADD m :one", BAD_TYPE},
        {MAP, "ADD m.k :numbers", BAD_TYPE},
        {"{'a':{'SS':['1']}}", "DELETE a :numbers", BAD_TYPE},
        {"{'a':{'N':'1e40'}}", "ADD a :one",
         "Attempting to store more than 38 significant digits in a Number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(updated(*state, cases[i][0], cases[i][1], NULL), cases[i][2]);
}

static void updates_keep_the_limits_of_items(void **state)
{
    struct arena *arena = *state;
    const char *nearly_full = fixture_repeat(arena, "{'a':{'S':'", "x", ITEM_SIZE_MAX - 4, "'}}");
    assert_int_equal(
        item_size(fixture_item(arena, updated(arena, nearly_full, "SET b = :bc", NULL))),
        ITEM_SIZE_MAX);
    assert_string_equal(updated(arena, nearly_full, "SET b = :abc", NULL), TOO_LARGE);

    const char *long_list = fixture_repeat(arena, "{'l':{'L':[{'S':'", "x", 400000, "'}]}}");
    const char *opened = fixture_repeat(arena, "SET l = ", "list_append(l,", 250, "l");
    assert_string_equal(
        updated(arena, long_list, fixture_repeat(arena, opened, ")", 250, ""), NULL), TOO_LARGE);

    const char *deepest =
        fixture_repeat(arena, fixture_repeat(arena, "':x':", "{'L':[", 32, ""), "]}", 32, "");
    assert_int_equal(updated(arena, MAP, "SET m = :x", deepest)[0], '{');
    assert_non_null(
        strstr(updated(arena, MAP, "SET m.k = :x", deepest), "Nesting Levels have exceeded"));
}

/* A set of the numbers below `count` whose bits are in `mask`, which repeats. */
static const char *number_set(struct arena *arena, uint64_t mask, unsigned count)
{
    SCOPED_BUFFER(members);
    for (unsigned i = 0; i < count; i++) {
        if (mask & BIT(i % 64))
            buffer_format(&members, "%s'%u'", members.size ? "," : "", i);
    }
    return arena_format(arena, "{'NS':[%.*s]}", BYTES_FORMAT(buffer_bytes(&members)));
}

static void random_sets_unite_and_subtract(void **state)
{
    struct arena *arena = *state;
    struct random random = {6};
    for (int i = 0; i < 300; i++) {
        unsigned count = i ? 64 : 60000;
        uint64_t a = random_next(&random), b = random_next(&random);
        const char *item = arena_format(arena, "{'a':%s}", number_set(arena, a, count));
        const char *other = arena_format(arena, "':x':%s", number_set(arena, b, count));
        assert_string_equal(updated(arena, item, "ADD a :x", other),
                            arena_format(arena, "{'a':%s}", number_set(arena, a | b, count)));
        assert_string_equal(updated(arena, item, "DELETE a :x", other),
                            arena_format(arena, "{'a':%s}", number_set(arena, a & ~b, count)));
    }
}

static void projections_keep_what_their_paths_find(void **state)
{
    static const char *const cases[][2] = {
        {"s, n, absent", "{'n':{'N':'2'},'s':{'S':'abc'}}"},
        {"#dot, m.y", "{'a.b':{'N':'1'},'m':{'M':{'y':{'N':'2'}}}}"},
        {"l[2], l[9], l[0]", "{'l':{'L':[{'S':'abc'},{'L':[{'N':'9'}]}]}}"},
        {"l[0].x, l[1].x, l[2][1]", "{'l':{'L':[{'M':{'x':{'N':'1'}}}]}}"},
        {"m.absent, l.x, ss[0], s.x", "{}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_BUFFER(out);
        run_projection(load(*state, PROGRAM_PROJECTION, cases[i][0], NULL),
                       fixture_item(*state, sample), &out);
        assert_string_equal(shown(*state, buffer_bytes(&out)), cases[i][1]);
    }
}

static void run_any(struct arena *arena, struct program *program, enum program_use use,
                    struct bytes item)
{
    SCOPED_BUFFER(out);
    struct error error;
    if (use == PROGRAM_CONDITION) {
        run_condition(program, item);
    } else if (use == PROGRAM_PROJECTION) {
        run_projection(program, item, &out);
        assert_true(item_is_whole(buffer_bytes(&out)));
    } else if (run_update(arena, program, item, &item, &error) == 0) {
        assert_true(item_is_whole(item));
    }
}

static void damaged_programs_and_items_stay_in_bounds(void **state)
{
    static const char *const texts[] = {
        [PROGRAM_CONDITION] = "NOT (size(l) IN (n, :one) OR n BETWEEN m.x AND :one) AND "
                              "contains(l, m) AND contains(s, :bc) AND attribute_type(ss, :SS)",
        [PROGRAM_UPDATE] = "SET l[2] = list_append(if_not_exists(c, :list), l), m.x = n - :one "
                           "REMOVE l[1].x ADD ns :numbers, n :one DELETE ss :words",
        [PROGRAM_PROJECTION] = "l[1].x, l[2][0], m.y, s",
    };
    struct random random = {7};
    struct bytes item = fixture_item(*state, sample);
    for (enum program_use use = 0; use < COUNT_OF(texts); use++) {
        struct program *intact = load(*state, use, texts[use], NULL), *damaged = NULL;
        struct bytes compiled = program_encode(*state, intact);
        size_t loaded = 0;
        for (int i = 0; i < 20000; i++) {
            SCOPED_ARENA(scratch);
            run_any(&scratch, intact, use, fixture_damage(&scratch, &random, item));
            if (program_load(&scratch, fixture_damage(&scratch, &random, compiled), use,
                             &damaged)) {
                run_any(&scratch, damaged, use, item);
                loaded++;
            }
        }
        assert_true(loaded > 500);
        assert_false(program_load(*state, compiled, (use + 1) % COUNT_OF(texts), &damaged));
    }
    const char negation[] = {NODE_NOT, 0};
    struct program *program = NULL;
    assert_false(program_load(*state,
                              bytes_of_text(fixture_repeat(*state, "\1", negation, 1000000, "")),
                              PROGRAM_CONDITION, &program));
}

/* Changes one word of a valid expression at a time, and keeps the change if it is still valid. */
static void whatever_compiles_also_loads_and_runs(void **state)
{
    static const char *const words[] = {
        "(",
        ")",
        "( n )",
        ",",
        "=",
        "<",
        "+",
        "-",
        ".",
        "[",
        "]",
        "[ 0 ]",
        "AND",
        "OR",
        "NOT",
        "IN",
        "BETWEEN",
        "SET",
        "ADD",
        "REMOVE",
        "DELETE",
        "n",
        "l",
        "m",
        "ss",
        "x",
        "#dot",
        ":one",
        ":list",
        ":words",
        "size ( l )",
        "size ( :abc )",
        "contains ( l , m )",
        "if_not_exists ( x , n )",
        "list_append ( l , l )",
        "size",
        "contains",
        "list_append",
        "",
        "",
        "",
    };
    const char *texts[][14] = {
        [PROGRAM_CONDITION] = {"", "n", "=", "size", "(", "l", ")", "", "OR", "", "x", "<", "n",
                               ""},
        [PROGRAM_UPDATE] = {"SET", "x", "", "=", "n", "+", "n", "", "ADD", "ss", "", ":words", "",
                            ""},
        [PROGRAM_PROJECTION] = {"l", "", "[ 0 ]", "", ",", "m", "", ".", "x", "", ",", "n", "", ""},
    };
    struct random random = {8};
    struct bytes item = fixture_item(*state, sample);
    size_t valid = 0;
    for (int i = 0; i < 30000; i++) {
        SCOPED_ARENA(scratch);
        enum program_use use = i % COUNT_OF(texts);
        const char **place = &texts[use][random_next(&random) % COUNT_OF(texts[0])];
        const char *before = *place, *text = "";
        *place = words[random_next(&random) % COUNT_OF(words)];
        for (size_t k = 0; k < COUNT_OF(texts[0]); k++)
            text = arena_format(&scratch, "%s %s", text, texts[use][k]);
        struct expressions expressions;
        if (*request_compile(&scratch, kinds[use], text, NULL, &expressions)) {
            *place = before;
            continue;
        }
        run_any(&scratch, load(&scratch, use, text, NULL), use, item);
        valid++;
    }
    assert_true(valid > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(conditions_follow_dynamodb),
        ARENA_TEST(a_program_forgets_the_previous_item),
        ARENA_TEST(random_formulas_follow_logic),
        ARENA_TEST(updates_follow_dynamodb),
        ARENA_TEST(updates_keep_the_limits_of_items),
        ARENA_TEST(random_sets_unite_and_subtract),
        ARENA_TEST(projections_keep_what_their_paths_find),
        ARENA_TEST(damaged_programs_and_items_stay_in_bounds),
        ARENA_TEST(whatever_compiles_also_loads_and_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

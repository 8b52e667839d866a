#include "rpc/internal.h"
#include "unit.h"

/* "abc:a1b1c2" has the founders a, b and c, and three nodes, each with its generation. */
static Pb__Directory *directory_of(struct arena *arena, const char *text)
{
    Pb__Directory *directory = message_new(arena, &pb__directory__descriptor);
    directory->founders = ARENA_ARRAY(arena, uint64_t, strlen(text));
    directory->nodes = ARENA_ARRAY(arena, Pb__Node *, strlen(text));
    for (; *text != ':'; text++)
        directory->founders[directory->n_founders++] = (uint64_t)*text;
    for (text++; *text; text += 2) {
        Pb__Node *node = message_new(arena, &pb__node__descriptor);
        node->id = (uint64_t)text[0];
        node->generation = (uint64_t)(text[1] - '0');
        node->workers = 1;
        directory->nodes[directory->n_nodes++] = node;
    }
    return directory;
}

/* With the nodes in the order of their ids. */
static const char *text_of(struct arena *arena, const Pb__Directory *directory)
{
    if (!directory)
        return "no news";
    SCOPED_BUFFER(text);
    for (size_t i = 0; i < directory->n_founders; i++)
        buffer_add_byte(&text, (uint8_t)directory->founders[i]);
    buffer_add_byte(&text, ':');
    for (int id = 'a'; id <= 'z'; id++)
        for (size_t i = 0; i < directory->n_nodes; i++)
            if (directory->nodes[i]->id == (uint64_t)id)
                buffer_format(&text, "%c%" PRIu64, id, directory->nodes[i]->generation);
    return arena_text(arena, buffer_bytes(&text));
}

static void merging_keeps_the_latest_of_each_node_within_one_cluster(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {":a1", ":b1", ":a1b1"},
        {":a1b1", ":b2", ":a1b2"},
        {":a1b2", ":b1", "no news"},
        {":a1b2", ":b2a1", "no news"},
        {":a2b1", ":a1b2c1", ":a2b2c1"},
        {":a1", ":b1b2", ":a1b2"},
        {":d1", "abc:a1b1c1", "abc:a1b1c1d1"},
        {":a1b1c1", "abc:a1b1c1", "abc:a1b1c1"},
        {"abc:a1b1c1", ":d1", "abc:a1b1c1d1"},
        {"abc:a1b1c1", "abd:a2b1d1", "no news"},
    };
    SCOPED_ARENA(arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Pb__Directory *known = directory_of(&arena, cases[i][0]);
        const Pb__Directory *heard = directory_of(&arena, cases[i][1]);
        assert_string_equal(text_of(&arena, directory_merge(&arena, known, heard)), cases[i][2]);
        assert_string_equal(text_of(&arena, known), cases[i][0]);
    }
}

static void lists_converge_in_whatever_order_they_are_heard(void **state)
{
    (void)state;
    static const char *const lists[] = {":a3d1", "abc:a1b2c1", ":b1c4", ":d2e1"};
    SCOPED_ARENA(arena);
    struct random random = {1};
    for (int trial = 0; trial < 50; trial++) {
        const Pb__Directory *known = directory_of(&arena, ":");
        for (uint64_t heard = 0; heard != BIT(COUNT_OF(lists)) - 1;) {
            size_t next = random_next(&random) % COUNT_OF(lists);
            const Pb__Directory *merged =
                directory_merge(&arena, known, directory_of(&arena, lists[next]));
            known = merged ? merged : known;
            heard |= BIT(next);
        }
        assert_string_equal(text_of(&arena, known), "abc:a3b2c4d2e1");
    }
}

static void malformed_lists_are_told_from_valid_ones(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    assert_true(directory_is_valid(directory_of(&arena, ":")));
    assert_true(directory_is_valid(directory_of(&arena, "abc:a1b1c1d1")));
    assert_false(directory_is_valid(NULL));
    assert_false(directory_is_valid(directory_of(&arena, "ab:a1b1")));
    assert_false(directory_is_valid(directory_of(&arena, "abc:a1b1")));
    assert_false(directory_is_valid(directory_of(&arena, ":a0")));
    Pb__Directory *directory = directory_of(&arena, ":a1");
    directory->nodes[0]->workers = 0;
    assert_false(directory_is_valid(directory));
    directory->nodes[0]->workers = MAX_WORKERS + 1;
    assert_false(directory_is_valid(directory));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_keeps_the_latest_of_each_node_within_one_cluster),
        cmocka_unit_test(lists_converge_in_whatever_order_they_are_heard),
        cmocka_unit_test(malformed_lists_are_told_from_valid_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

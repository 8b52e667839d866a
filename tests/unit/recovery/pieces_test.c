/* Which replica each key is taken from. Keys are single letters. */
#include "recovery/internal.h"
#include "unit.h"

struct given {
    const char *bounds;
    uint64_t partition, term, index;
    size_t origin; /* from 1: the replica whose unconfirmed split made it */
    uint64_t held_index;
};

/* Each piece as its bounds, and its replica's place among the given, from 1. */
static void expect(const char *expected, const struct given *given, size_t count)
{
    SCOPED_ARENA(arena);
    Pb__ReplicaState *states = ARENA_ARRAY(&arena, Pb__ReplicaState, count);
    struct remnant *remnants = ARENA_ARRAY(&arena, struct remnant, count);
    struct copy copy = {.identity = message_new(&arena, &pb__identity__descriptor)};
    for (size_t i = 0; i < count; i++) {
        states[i].partition = given[i].partition;
        states[i].start = to_field(bytes_of(given[i].bounds, 1));
        states[i].end = to_field(bytes_of(given[i].bounds + 1, 1));
        states[i].progress = message_new(&arena, &pb__progress__descriptor);
        states[i].progress->applied_term = given[i].term;
        states[i].progress->applied_index = given[i].index;
        states[i].progress->held_index = given[i].held_index;
        remnants[i] = (struct remnant){&copy, &states[i],
                                       &states[given[i].origin ? given[i].origin - 1 : i], 0};
    }
    struct pieces pieces = pieces_choose(&arena, remnants, count);
    const char *found = "";
    for (const struct piece *piece = pieces.all; piece < pieces.all + pieces.count; piece++)
        found = arena_format(&arena, "%s%.*s%.*s%td ", found, BYTES_FORMAT(piece->range.start),
                             BYTES_FORMAT(piece->range.end), piece->remnant->state - states + 1);
    assert_string_equal(found, expected);
}

#define EXPECT(expected, ...)                                                                      \
    expect(expected, (const struct given[]){__VA_ARGS__},                                          \
           COUNT_OF(((const struct given[]){__VA_ARGS__})))

static void a_copy_that_lacks_held_overwrites_counts_only_up_to_them(void **state)
{
    (void)state;
    EXPECT("az2 ", {"az", 1, 6, 1001, 0, 500}, {"az", 1, 5, 1000, 0, 0});
    EXPECT("az1 ", {"az", 1, 6, 1001, 0, 500}, {"az", 1, 5, 400, 0, 0});
}

static void gaps_stay_gaps(void **state)
{
    (void)state;
    EXPECT("ac2 mz1 ", {"mz", 2, 1, 9, 0, 0}, {"ac", 1, 1, 9, 0, 0});
}

static void a_later_term_beats_a_longer_log(void **state)
{
    (void)state;
    EXPECT("az2 ", {"az", 1, 2, 90, 0, 0}, {"az", 1, 3, 50, 0, 0}, {"az", 1, 3, 49, 0, 0});
}

static void an_ancestor_gives_only_what_no_descendant_has(void **state)
{
    (void)state;
    EXPECT("af2 fm1 mp3 pz1 ", {"az", 1, 7, 10, 0, 0}, {"af", 1, 7, 30, 0, 0},
           {"mp", 4, 1, 20, 0, 0});
}

static void the_child_of_an_unconfirmed_split_is_no_later_than_its_parent(void **state)
{
    (void)state;
    EXPECT("az3 ", {"am", 1, 2, 50, 0, 0}, {"mz", 2, 1, 50, 1, 0}, {"az", 1, 3, 50, 0, 0});
    EXPECT("am1 mz3 ", {"am", 1, 2, 50, 0, 0}, {"mz", 2, 1, 50, 1, 0}, {"mz", 2, 1, 50, 0, 0});
    EXPECT("am1 mz2 ", {"am", 1, 2, 50, 0, 0}, {"mz", 2, 1, 50, 1, 0}, {"az", 1, 2, 40, 0, 0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gaps_stay_gaps),
        cmocka_unit_test(a_copy_that_lacks_held_overwrites_counts_only_up_to_them),
        cmocka_unit_test(a_later_term_beats_a_longer_log),
        cmocka_unit_test(an_ancestor_gives_only_what_no_descendant_has),
        cmocka_unit_test(the_child_of_an_unconfirmed_split_is_no_later_than_its_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

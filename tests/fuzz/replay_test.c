/* Runs every fuzz target on its seeds, and on a few fixed variations of each. */
#include "fuzz/fuzz.h"
#include "unit/item/fixture.h"

enum {
    VARIATIONS = 3,
    TARGETS_MAX = 64,
};

static void vary(const struct target *target, struct random *random, struct bytes input)
{
    SCOPED_ARENA(arena);
    struct buffer varied = {0};
    if (target->mutate)
        target->mutate(random, input, &varied);
    target->run(&arena, target->mutate ? buffer_give_to(&varied, &arena)
                                       : fixture_damage(&arena, random, input));
}

static void replay(void **state)
{
    const struct target *target = *state;
    struct seeds seeds = {0};
    target->sow(&seeds);
    assert_true(seeds.count > 0);
    for (size_t i = 0; i < seeds.count; i++) {
        SCOPED_ARENA(arena);
        const struct seed *seed = &seeds.all[i];
        if (target->run(&arena, seed->input) != seed->taken)
            fail_msg("seed %zu was %s", i, seed->taken ? "refused" : "taken");
    }
    struct random random = {1};
    for (size_t i = 0; i < seeds.count * VARIATIONS; i++)
        vary(target, &random, seeds.all[i / VARIATIONS].input);
    arena_free(&seeds.arena);
}

int main(void)
{
    struct CMUnitTest tests[TARGETS_MAX];
    size_t count = 0;
    for (; targets[count]; count++) {
        INVARIANT(count < TARGETS_MAX);
        tests[count] = (struct CMUnitTest){.name = targets[count]->name,
                                           .test_func = replay,
                                           .initial_state = (void *)targets[count]};
    }
    return _cmocka_run_group_tests("fuzz", tests, count, NULL, NULL);
}

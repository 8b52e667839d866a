/* The judge of histories, on histories whose verdict is known. */
#include "chaos/history.h"

#include "unit.h"

/* Events are numbered from 1, in the order of their beginnings. */
#define DURING(begins, ends) .invoked = {begins, 0}, .returned = {ends, 0}
#define SAW(seen, by) .outcome = OUTCOME_OK, .version = (seen), .writer = (by)
#define MADE(made, by) SAW(made, by), .wrote = true
#define INCREMENT .action = ACTION_INCREMENT
#define SWAP(from) .action = ACTION_SWAP, .expected = (from)
#define READ .action = ACTION_READ
#define READ_EVENTUALLY .action = ACTION_READ_EVENTUALLY
#define UNKNOWN .outcome = OUTCOME_UNKNOWN
#define REFUSED .outcome = OUTCOME_FAIL

static const struct story {
    const char *name;
    const char *violation; /* the first; NULL for a legal history */
    struct event events[5];
} stories[] = {
    {"one after another",
     NULL,
     {{DURING(1, 2), READ, SAW(0, 0)},
      {DURING(3, 4), INCREMENT, MADE(1, 2)},
      {DURING(5, 6), SWAP(1), MADE(2, 3)},
      {DURING(7, 8), SWAP(1), SAW(2, 3)}}},
    {"writes that overlap take effect in either order",
     NULL,
     {{DURING(1, 3), INCREMENT, MADE(2, 1)}, {DURING(2, 4), INCREMENT, MADE(1, 2)}}},
    {"reads during a write see either version",
     NULL,
     {{DURING(1, 6), INCREMENT, MADE(1, 1)},
      {DURING(2, 3), READ, SAW(0, 0)},
      {DURING(4, 5), READ, SAW(1, 1)}}},
    {"registers are judged apart",
     NULL,
     {{DURING(1, 2), INCREMENT, MADE(1, 1)}, {DURING(3, 4), READ, SAW(0, 0), .key = 1}}},
    {"an unknown write never takes effect",
     NULL,
     {{DURING(1, 2), INCREMENT, UNKNOWN}, {DURING(3, 4), INCREMENT, MADE(1, 2)}}},
    {"an unknown write takes effect long after",
     NULL,
     {{DURING(1, 2), INCREMENT, UNKNOWN},
      {DURING(3, 4), INCREMENT, MADE(1, 2)},
      {DURING(5, 6), READ, SAW(2, 1)}}},
    {"an unknown swap and an unknown increment fill a gap in the only way that fits",
     NULL,
     {{DURING(1, 2), INCREMENT, UNKNOWN},
      {DURING(3, 4), SWAP(0), UNKNOWN},
      {DURING(5, 6), INCREMENT, MADE(3, 3)}}},
    {"an eventual read lags behind another router, or an earlier life of its own",
     NULL,
     {{DURING(1, 2), INCREMENT, MADE(1, 1)},
      {DURING(3, 4), READ_EVENTUALLY, SAW(0, 0), .node = 1},
      {DURING(5, 6), READ_EVENTUALLY, SAW(0, 0), .node_starts = 1}}},

    {"a read misses an acknowledged write",
     "stale read",
     {{DURING(1, 2), INCREMENT, MADE(1, 1)}, {DURING(3, 4), READ, SAW(0, 0), .node = 1}}},
    {"a read misses what an earlier read saw",
     "stale read",
     {{DURING(1, 2), INCREMENT, UNKNOWN},
      {DURING(3, 4), READ, SAW(1, 1)},
      {DURING(5, 6), READ, SAW(0, 0)}}},
    {"a failed condition misses an acknowledged write",
     "stale read",
     {{DURING(1, 2), INCREMENT, MADE(1, 1)}, {DURING(3, 4), SWAP(1), SAW(0, 0)}}},
    {"an eventual read misses its own router's write",
     "stale read",
     {{DURING(1, 2), INCREMENT, MADE(1, 1)}, {DURING(3, 4), READ_EVENTUALLY, SAW(0, 0)}}},
    {"two writes make one version",
     "lost write",
     {{DURING(1, 3), INCREMENT, MADE(1, 1)}, {DURING(2, 4), INCREMENT, MADE(1, 2)}}},
    {"a later write makes an earlier version",
     "lost write",
     {{DURING(1, 2), INCREMENT, MADE(2, 1)}, {DURING(3, 4), INCREMENT, MADE(1, 2)}}},
    {"a read sees a write that has not begun",
     "lost write",
     {{DURING(1, 2), READ, SAW(1, 2)}, {DURING(3, 4), INCREMENT, UNKNOWN}}},
    {"one write makes two versions",
     "applied twice",
     {{DURING(1, 2), INCREMENT, MADE(1, 1)}, {DURING(3, 4), READ, SAW(2, 1)}}},
    {"a version that nobody saw has no write",
     "applied twice",
     {{DURING(1, 2), INCREMENT, MADE(2, 1)}}},
    {"one unknown write cannot fill a gap of two",
     "applied twice",
     {{DURING(1, 2), INCREMENT, UNKNOWN}, {DURING(3, 4), INCREMENT, MADE(3, 2)}}},
    {"an unknown write cannot fill a gap that was seen before it began",
     "applied twice",
     {{DURING(1, 2), INCREMENT, MADE(2, 1)}, {DURING(3, 4), INCREMENT, UNKNOWN}}},
    {"an unknown swap cannot fill a gap that it did not expect",
     "applied twice",
     {{DURING(1, 2), SWAP(5), UNKNOWN}, {DURING(3, 4), INCREMENT, MADE(2, 2)}}},
    {"a refused write cannot fill a gap",
     "applied twice",
     {{DURING(1, 2), INCREMENT, REFUSED}, {DURING(3, 4), INCREMENT, MADE(2, 2)}}},
    {"a refused write is seen",
     "false write",
     {{DURING(1, 2), INCREMENT, REFUSED}, {DURING(3, 4), READ, SAW(1, 1)}}},
    {"a write that nobody made is seen", "false write", {{DURING(1, 2), READ, SAW(1, 9)}}},
    {"a write to another register is seen",
     "false write",
     {{DURING(1, 2), INCREMENT, MADE(1, 1), .key = 1}, {DURING(3, 4), READ, SAW(1, 1)}}},
    {"a swap ignores its condition", "false write", {{DURING(1, 2), SWAP(4), MADE(1, 1)}}},
    {"a swap is refused though its condition holds",
     "false refusal",
     {{DURING(1, 2), INCREMENT, MADE(1, 1)}, {DURING(3, 4), SWAP(1), SAW(1, 1)}}},
};

static void gets_its_verdict(void **state)
{
    const struct story *story = *state;
    struct history history = {0};
    for (const struct event *given = story->events; given->invoked.serial; given++) {
        struct event *event = history_invoke(&history, given->action, given->key, 0);
        *event = *given;
        event->id = history_count(&history);
    }
    history_check_registers(&history);
    const char *verdict = history.violation_count ? history.violations[0].kind : "legal";
    history_free(&history);
    assert_string_equal(verdict, story->violation ? story->violation : "legal");
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(stories)];
    for (size_t i = 0; i < COUNT_OF(stories); i++)
        tests[i] = (struct CMUnitTest){stories[i].name, gets_its_verdict,
                                       .initial_state = (void *)&stories[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The judge of lists, on histories whose verdict is known. */
#include "chaos/history.h"

#include "unit.h"

enum {
    LISTS = 2
};

/* Events are numbered from 1. Each list is NULL if the event leaves it alone; else it has the ids
 * that a view saw, a digit each. */
struct step {
    enum action action;
    enum outcome outcome;
    uint64_t begins, ends;
    const char *lists[LISTS];
};

#define APPEND ACTION_APPEND, OUTCOME_OK
#define VIEW ACTION_VIEW, OUTCOME_OK
#define UNKNOWN ACTION_APPEND, OUTCOME_UNKNOWN
#define REFUSED ACTION_APPEND, OUTCOME_FAIL

static const struct story {
    const char *name;
    const char *violation; /* the first; NULL for a legal history */
    struct step steps[5];
} stories[] = {
    {"one after another",
     NULL,
     {{APPEND, 1, 2, {"", ""}}, {APPEND, 3, 4, {""}}, {VIEW, 5, 6, {"12", "1"}}}},
    {"appends that overlap take either order",
     NULL,
     {{APPEND, 1, 3, {"", ""}}, {APPEND, 2, 4, {"", ""}}, {VIEW, 5, 6, {"21", "21"}}}},
    {"an unknown append never takes effect",
     NULL,
     {{UNKNOWN, 1, 2, {"", ""}}, {VIEW, 3, 4, {"", ""}}}},
    {"an unknown append takes effect long after",
     NULL,
     {{UNKNOWN, 1, 2, {"", ""}}, {VIEW, 3, 4, {"", ""}}, {VIEW, 5, 6, {"1", "1"}}}},
    {"two lists have two orders",
     "not serializable",
     {{APPEND, 1, 3, {"", ""}}, {APPEND, 2, 4, {"", ""}}, {VIEW, 5, 6, {"12", "21"}}}},
    {"a view sees half of a transaction",
     "not serializable",
     {{APPEND, 1, 4, {"", ""}}, {VIEW, 2, 3, {"1", ""}}}},
    {"half of an unknown transaction takes effect",
     "not serializable",
     {{UNKNOWN, 1, 2, {"", ""}}, {VIEW, 3, 4, {"1"}}, {VIEW, 5, 6, {NULL, ""}}}},
    {"an acknowledged append is lost",
     "not serializable",
     {{APPEND, 1, 2, {""}}, {VIEW, 3, 4, {""}}}},
    {"a view is stale",
     "not serializable",
     {{APPEND, 1, 2, {""}}, {VIEW, 3, 4, {""}}, {VIEW, 5, 6, {"1"}}}},
    {"two views see two appends in two orders",
     "not serializable",
     {{APPEND, 1, 8, {""}},
      {APPEND, 2, 7, {NULL, ""}},
      {VIEW, 3, 5, {"1", ""}},
      {VIEW, 4, 6, {"", "2"}}}},
    {"a list changes its past",
     "lists differ",
     {{APPEND, 1, 3, {""}}, {APPEND, 2, 4, {""}}, {VIEW, 5, 6, {"12"}}, {VIEW, 7, 8, {"21"}}}},
    {"an append is repeated", "applied twice", {{APPEND, 1, 2, {""}}, {VIEW, 3, 4, {"11"}}}},
    {"a refused append takes effect", "false write", {{REFUSED, 1, 2, {""}}, {VIEW, 3, 4, {"1"}}}},
    {"an append lands in another list",
     "false write",
     {{APPEND, 1, 2, {""}}, {VIEW, 3, 4, {"1", "1"}}}},
};

static void record(struct history *history, const struct step *step)
{
    struct event *event = history_invoke(history, step->action, 0, 0);
    event->invoked.serial = step->begins;
    event->returned.serial = step->ends;
    history->serial = MAX(history->serial, step->ends);
    event->outcome = step->outcome;
    event->wrote = step->action == ACTION_APPEND && step->outcome == OUTCOME_OK;
    event->lists = ARENA_ARRAY(&history->arena, struct sighting, LISTS);
    for (uint64_t list = 0; list < LISTS; list++) {
        if (!step->lists[list])
            continue;
        struct sighting *seen = &event->lists[event->list_count++];
        seen->list = list;
        for (const char *id = step->lists[list]; *id; id++)
            history_saw_append(history, event, seen, (uint64_t)(*id - '0'));
    }
}

static void gets_its_verdict(void **state)
{
    const struct story *story = *state;
    struct history history = {0};
    for (const struct step *step = story->steps; step->ends; step++)
        record(&history, step);
    history_check_lists(&history);
    assert_string_equal(history.violation_count ? history.violations[0].kind : "legal",
                        story->violation ? story->violation : "legal");
    history_free(&history);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(stories)];
    for (size_t i = 0; i < COUNT_OF(stories); i++)
        tests[i] = (struct CMUnitTest){stories[i].name, gets_its_verdict,
                                       .initial_state = (void *)&stories[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

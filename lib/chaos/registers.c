/* Checks the history of each register.
 *
 * Every answer names a version, so the order of the writes is known and nothing has to be searched
 * for. The history is linearizable exactly if each version has one write that began before anybody
 * saw that version or a later one, no write has two versions, and no event saw less than one that
 * had ended before it began. */
#include "chaos/history.h"

#include "base/map.h"

#include <inttypes.h>
#include <stdlib.h>

struct check {
    struct history *history;
    struct event **events; /* of one register, as they began */
    size_t count;
    struct event **answered; /* those that saw a version */
    size_t answered_count;
    struct map writers;  /* by version: an event that names its writer */
    struct map versions; /* by writer: the same */
};

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_key(const void *a, const void *b)
{
    const struct event *first = *(struct event *const *)a;
    const struct event *second = *(struct event *const *)b;
    return first->key != second->key ? compare(first->key, second->key)
                                     : compare(first->id, second->id);
}

static int by_return(const void *a, const void *b)
{
    return compare((*(struct event *const *)a)->returned.serial,
                   (*(struct event *const *)b)->returned.serial);
}

static bool is_write(const struct event *event)
{
    return event->action == ACTION_INCREMENT || event->action == ACTION_SWAP;
}

static bool is_unknown_write(const struct event *event)
{
    return is_write(event) && event->outcome != OUTCOME_OK && event->outcome != OUTCOME_FAIL;
}

static void check_writer(struct check *check, struct event *event)
{
    const struct event *writer = history_event(check->history, event->writer);
    const struct event *same_version = map_get(&check->writers, event->version);
    const struct event *same_writer = map_get(&check->versions, event->writer);
    if (!writer || writer->key != event->key || !(writer->wrote || is_unknown_write(writer)) ||
        (writer->action == ACTION_SWAP && writer->expected + 1 != event->version))
        history_violation(check->history, "false write", writer, event,
                          "version %" PRIu64 " comes from a write that was refused, or never made",
                          event->version);
    else if (same_writer && same_writer->version != event->version)
        history_violation(check->history, "applied twice", same_writer, event,
                          "write %" PRIu64 " made both version %" PRIu64 " and version %" PRIu64,
                          event->writer, same_writer->version, event->version);
    else if (same_version && same_version->writer != event->writer)
        history_violation(check->history, "lost write", same_version, event,
                          "version %" PRIu64 " was made by both write %" PRIu64
                          " and write %" PRIu64,
                          event->version, same_version->writer, event->writer);
    map_put(&check->writers, event->version, event);
    map_put(&check->versions, event->writer, event);
}

static uint64_t router_of(const struct event *event)
{
    return (uint64_t)event->node << 32 | event->node_starts;
}

/* Nothing sees less than what had ended before it began. */
static void check_order(struct check *check)
{
    const struct event *latest = NULL;
    struct map acknowledged = {0}; /* by router: its latest write */
    size_t ended = 0;
    for (size_t i = 0; i < check->count; i++) {
        const struct event *event = check->events[i];
        for (; ended < check->answered_count &&
               check->answered[ended]->returned.serial < event->invoked.serial;
             ended++) {
            struct event *earlier = check->answered[ended];
            const struct event *own = map_get(&acknowledged, router_of(earlier));
            if (earlier->wrote && (!own || own->version < earlier->version))
                map_put(&acknowledged, router_of(earlier), earlier);
            if (!latest || latest->version < earlier->version)
                latest = earlier;
        }
        bool eventual = event->action == ACTION_READ_EVENTUALLY;
        const struct event *floor = eventual ? map_get(&acknowledged, router_of(event)) : latest;
        if (event->outcome == OUTCOME_OK && floor && event->version < floor->version + event->wrote)
            history_violation(
                check->history, event->wrote ? "lost write" : "stale read", floor, event,
                "a %s gave version %" PRIu64 " after version %" PRIu64 " had been seen",
                action_names[event->action], event->version, floor->version);
    }
    map_free(&acknowledged);
}

/* Of the unknown writes that nobody saw, the earliest that could have made `version`. A swap can
 * make only one version, so it goes before an increment, which can make any. */
static struct event *claim_unknown(struct check *check, uint64_t version,
                                   const struct event *witness)
{
    struct event *claimed = NULL;
    for (size_t i = 0;
         i < check->count && check->events[i]->invoked.serial < witness->returned.serial; i++) {
        struct event *event = check->events[i];
        if (!is_unknown_write(event) || map_get(&check->versions, event->id))
            continue;
        if (event->action == ACTION_SWAP ? event->expected + 1 == version : !claimed)
            claimed = event;
    }
    if (claimed)
        map_put(&check->versions, claimed->id, claimed);
    return claimed;
}

/* Each version was made by a write that began before that version, or a later one, was first seen.
 */
static void check_causes(struct check *check)
{
    uint64_t explained = 0;
    for (size_t i = 0; i < check->answered_count; i++) {
        const struct event *witness = check->answered[i];
        while (explained < witness->version) {
            const struct event *naming = map_get(&check->writers, ++explained);
            const struct event *writer = naming ? history_event(check->history, naming->writer)
                                                : claim_unknown(check, explained, witness);
            if (writer && writer->invoked.serial < witness->returned.serial)
                continue;
            history_violation(
                check->history, writer ? "lost write" : "applied twice", writer, witness,
                "version %" PRIu64 " was seen before any write could have made version %" PRIu64,
                witness->version, explained);
            explained = witness->version;
        }
    }
}

static void check_register(struct history *history, struct event **events, size_t count)
{
    SCOPED_ARENA(arena);
    struct check check = {history, events, count,
                          .answered = ARENA_ARRAY(&arena, struct event *, count)};
    for (size_t i = 0; i < count; i++) {
        struct event *event = events[i];
        if (event->outcome != OUTCOME_OK)
            continue;
        check.answered[check.answered_count++] = event;
        if (event->version)
            check_writer(&check, event);
        if (event->action == ACTION_SWAP && !event->wrote && event->version == event->expected)
            history_violation(history, "false refusal", event, NULL,
                              "a swap was refused though the version was the one that it expected");
    }
    qsort(check.answered, check.answered_count, sizeof(struct event *), by_return);
    check_order(&check);
    check_causes(&check);
    map_free(&check.writers);
    map_free(&check.versions);
}

void history_check_registers(struct history *history)
{
    SCOPED_ARENA(arena);
    struct event **events = ARENA_ARRAY(&arena, struct event *, history_count(history));
    size_t count = 0;
    for (uint64_t id = 1; id <= history_count(history); id++)
        if (history_event(history, id)->action <= ACTION_READ_EVENTUALLY)
            events[count++] = history_event(history, id);
    qsort(events, count, sizeof(struct event *), by_key);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && events[end]->key == events[first]->key)
            end++;
        check_register(history, events + first, end - first);
    }
}

#include "chaos/figures.h"

#include <inttypes.h>
#include <math.h>

enum {
    TIMELINE_STEPS_MAX = 600,
    TIMELINE_STEP_US = 100 * 1000, /* or a multiple of it */
};

static bool writes_an_item(const struct event *event)
{
    return BIT(event->action) &
           (BIT(ACTION_INCREMENT) | BIT(ACTION_SWAP) | BIT(ACTION_INSERT) | BIT(ACTION_DELETE) |
            BIT(ACTION_PUT) | BIT(ACTION_AMEND) | BIT(ACTION_REMOVE));
}

/* Finds the episodes that spans of time overlap, for spans that come in the order of their starts.
 */
struct sweep {
    const struct episode *episodes;
    size_t count;
    size_t first, end; /* what the latest span overlaps; `count` stands for no episode */
    size_t passed;
};

static void sweep_to(struct sweep *sweep, uint64_t from_us, uint64_t to_us)
{
    while (sweep->passed < sweep->count && sweep->episodes[sweep->passed].ended_us < from_us)
        sweep->passed++;
    sweep->first = sweep->end = sweep->passed;
    while (sweep->end < sweep->count && sweep->episodes[sweep->end].began_us <= to_us)
        sweep->end++;
    if (sweep->first == sweep->end) {
        sweep->first = sweep->count;
        sweep->end = sweep->count + 1;
    }
}

static void count_request(struct share *share, const struct event *event)
{
    share->requests++;
    share->answered += event->outcome == OUTCOME_OK;
}

static void count_requests(const struct history *history, struct sweep sweep,
                           struct figures *figures)
{
    for (uint64_t id = 1; id <= history_count(history); id++) {
        const struct event *event = history_event(history, id);
        sweep_to(&sweep, event->invoked.us, event->returned.us);
        uint64_t touched = 0;
        for (size_t i = sweep.first; i < MIN(sweep.end, sweep.count); i++)
            touched |= sweep.episodes[i].nodes;
        for (size_t i = sweep.first; i < sweep.end; i++) {
            count_request(&figures[i].all, event);
            if (touched & BIT(event->node))
                continue;
            count_request(&figures[i].spared, event);
            if (writes_an_item(event))
                figures[i].pause_us =
                    MAX(figures[i].pause_us, event->returned.us - event->invoked.us);
        }
    }
}

static void find_silences(const struct history *history, struct sweep sweep,
                          struct figures *figures)
{
    SCOPED_ARENA(arena);
    uint64_t *times = ARENA_ARRAY(&arena, uint64_t, history_count(history) + 1);
    size_t count = 0;
    uint64_t last_try_us = 0; /* a silence that was never broken lasts until then */
    for (uint64_t id = 1; id <= history_count(history); id++) {
        const struct event *event = history_event(history, id);
        if (!writes_an_item(event))
            continue;
        last_try_us = MAX(last_try_us, event->returned.us);
        if (event->outcome == OUTCOME_OK)
            times[count++] = event->returned.us;
    }
    times[count++] = last_try_us;
    numbers_sort(times, count);
    for (size_t next = 1; next < count; next++) {
        sweep_to(&sweep, times[next - 1], times[next]);
        for (size_t i = sweep.first; i < sweep.end; i++)
            figures[i].pause_us = MAX(figures[i].pause_us, times[next] - times[next - 1]);
    }
}

void figures_measure(const struct history *history, const struct episode *episodes, size_t count,
                     struct figures *figures)
{
    for (size_t i = 0; i <= count; i++)
        figures[i] = (struct figures){.episodes = i < count};
    struct sweep sweep = {.episodes = episodes, .count = count};
    count_requests(history, sweep, figures);
    find_silences(history, sweep, figures);
}

void figures_add(struct figures *total, const struct figures *part)
{
    total->episodes += part->episodes;
    total->all.requests += part->all.requests;
    total->all.answered += part->all.answered;
    total->spared.requests += part->spared.requests;
    total->spared.answered += part->spared.answered;
    total->pause_us = MAX(total->pause_us, part->pause_us);
}

const char *share_text(struct arena *arena, struct share share)
{
    if (!share.requests)
        return "-";
    if (share.answered == share.requests)
        return "100%";
    uint64_t hundredths = share.answered * 10000 / share.requests;
    return arena_format(arena, "%" PRIu64 ".%02" PRIu64 "%%", hundredths / 100, hundredths % 100);
}

/* The least of the sorted waits that `percent` of them do not exceed. */
static double percentile_ms(const struct buffer *waits, size_t percent)
{
    size_t rank = (waits->size / sizeof(uint64_t) * percent + 99) / 100;
    return rank ? (double)((const uint64_t *)waits->data)[rank - 1] / 1000 : NAN;
}

static void measure_waits(struct timeline *timeline, const struct history *history,
                          uint64_t start_us)
{
    SCOPED_BUFFER(waits);
    const struct event *event = history_event(history, 1);
    for (size_t step = 0; step < timeline->count; step++) {
        waits.size = 0;
        for (; event && (event->invoked.us - start_us) / timeline->step_us == step;
             event = history_event(history, event->id + 1)) {
            uint64_t wait_us = event->returned.us - event->invoked.us;
            if (event->outcome == OUTCOME_OK)
                buffer_add(&waits, bytes_of(&wait_us, sizeof wait_us));
        }
        numbers_sort((uint64_t *)waits.data, waits.size / sizeof(uint64_t));
        timeline->median_ms[step] = percentile_ms(&waits, 50);
        timeline->percentile99_ms[step] = percentile_ms(&waits, 99);
        timeline->worst_ms[step] = percentile_ms(&waits, 100);
    }
}

struct timeline timeline_measure(struct arena *arena, const struct history *history,
                                 uint64_t start_us)
{
    uint64_t span_us = 0;
    for (uint64_t id = 1; id <= history_count(history); id++)
        span_us = MAX(span_us, history_event(history, id)->returned.us - start_us);
    uint64_t step_us = (span_us / TIMELINE_STEP_US / TIMELINE_STEPS_MAX + 1) * TIMELINE_STEP_US;
    struct timeline timeline = {.count = span_us / step_us + 1, .step_us = step_us};
    double **series[] = {&timeline.answered_per_s, &timeline.unanswered_per_s, &timeline.median_ms,
                         &timeline.percentile99_ms, &timeline.worst_ms};
    for (size_t i = 0; i < COUNT_OF(series); i++)
        *series[i] = ARENA_ARRAY(arena, double, timeline.count);
    for (uint64_t id = 1; id <= history_count(history); id++) {
        const struct event *event = history_event(history, id);
        double *rates =
            event->outcome == OUTCOME_OK ? timeline.answered_per_s : timeline.unanswered_per_s;
        rates[(event->returned.us - start_us) / step_us] += 1e6 / (double)step_us;
    }
    measure_waits(&timeline, history, start_us);
    return timeline;
}

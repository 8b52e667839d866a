#include "cost/demand.h"
#include "item/document.h"

#define HOUR_MS UINT64_C(3600000)

enum {
    MAX_HOURS = 168,
    SHORTEST_MS = 1000,
};

struct window {
    uint64_t first_ms, last_ms;
};

static uint64_t time_ms(yyjson_val *period, const char *name)
{
    return MIN(yyjson_get_uint(yyjson_obj_get(period, name)), (uint64_t)INT64_MAX);
}

static struct window window_of(yyjson_val *const *entries, size_t count, uint64_t since_ms)
{
    struct window window = {UINT64_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        yyjson_arr_iter at = yyjson_arr_iter_with(yyjson_obj_get(entries[i], "hours"));
        for (yyjson_val *hour; (hour = yyjson_arr_iter_next(&at));) {
            if (time_ms(hour, "start_ms") < since_ms)
                continue;
            window.first_ms = MIN(window.first_ms, time_ms(hour, "first_ms"));
            window.last_ms = MAX(window.last_ms, time_ms(hour, "last_ms"));
        }
    }
    return window;
}

/* A burst of less than a minute has a busiest minute below its mean. */
static struct rate rate_of(double units, double seconds, double peak_units, uint64_t minute_ms)
{
    double mean = units / seconds;
    return (struct rate){mean, MAX(mean, peak_units * 1000 / (double)MAX(minute_ms, 1))};
}

static struct demand demand_of(struct arena *arena, yyjson_val *entry,
                               const struct demands *demands, uint64_t first_hour,
                               uint64_t minute_ms)
{
    const char *table = yyjson_get_str(yyjson_obj_get(entry, "table"));
    struct demand demand = {
        .table = table ? table : "",
        .index = yyjson_get_str(yyjson_obj_get(entry, "index")),
        .infrequent =
            yyjson_equals_str(yyjson_obj_get(entry, "class"), "STANDARD_INFREQUENT_ACCESS"),
        .replicated = yyjson_is_true(yyjson_obj_get(entry, "replicated")),
        .stored_bytes =
            json_figure(entry, "bytes") + ITEM_OVERHEAD_BYTES * json_figure(entry, "items"),
        .spans = ARENA_ARRAY(arena, struct span_use, demands->span_count),
    };
    yyjson_arr_iter at = yyjson_arr_iter_with(yyjson_obj_get(entry, "hours"));
    for (yyjson_val *hour; (hour = yyjson_arr_iter_next(&at));) {
        uint64_t place = time_ms(hour, "start_ms") / HOUR_MS - first_hour;
        if (place >= demands->span_count)
            continue;
        double seconds = demands->span_seconds[place];
        demand.spans[place] = (struct span_use){
            rate_of(json_figure(hour, "read_units"), seconds, json_figure(hour, "peak_read_units"),
                    minute_ms),
            rate_of(json_figure(hour, "write_units") + json_figure(hour, "replicated_write_units"),
                    seconds, json_figure(hour, "peak_write_units"), minute_ms),
            json_figure(hour, "stream_reads") / seconds,
        };
    }
    return demand;
}

bool demands_of_usage(struct arena *arena, yyjson_val *const *entries, size_t count,
                      uint64_t minute_ms, uint64_t since_ms, struct demands *demands)
{
    struct window window = window_of(entries, count, since_ms);
    if (window.first_ms > window.last_ms)
        return false;
    size_t hours = MIN(window.last_ms / HOUR_MS - window.first_ms / HOUR_MS + 1, MAX_HOURS);
    uint64_t first_hour = window.last_ms / HOUR_MS + 1 - hours;
    *demands = (struct demands){ARENA_ARRAY(arena, struct demand, count), count,
                                ARENA_ARRAY(arena, double, hours), hours, 1};
    for (size_t i = 0; i < hours; i++) {
        uint64_t start_ms = MAX((first_hour + i) * HOUR_MS, window.first_ms);
        uint64_t end_ms = MIN((first_hour + i + 1) * HOUR_MS, window.last_ms);
        demands->span_seconds[i] = (double)MAX(end_ms - start_ms, SHORTEST_MS) / 1000;
    }
    for (size_t i = 0; i < count; i++)
        demands->of[i] = demand_of(arena, entries[i], demands, first_hour, minute_ms);
    return true;
}

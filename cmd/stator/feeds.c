#include "stator/feeds.h"

#include "stator/columns.h"
#include "stator/describe.h"
#include "stator/json.h"
#include "stream/label.h"

#include <inttypes.h>

static const char *describe_delay(struct arena *arena, yyjson_val *feed)
{
    uint64_t lag_ms = json_number(feed, "lag_ms");
    if (!yyjson_is_uint(yyjson_obj_get(feed, "lag_ms")))
        return "?";
    return lag_ms < 10000 ? arena_format(arena, "%" PRIu64 " ms", lag_ms)
                          : arena_format(arena, "%" PRIu64 " s", lag_ms / 1000);
}

static void add_index(struct columns *columns, yyjson_val *index)
{
    struct arena *arena = columns->arena;
    yyjson_val *backfill = yyjson_obj_get(index, "backfill");
    COLUMNS_ROW(columns, describe_table(arena, index), describe_delay(arena, index),
                describe_size(arena, json_number(index, "table_backlog_bytes")),
                yyjson_is_obj(backfill)
                    ? arena_format(arena, "%" PRIu64 " of %" PRIu64 " items",
                                   json_number(backfill, "items"), json_number(backfill, "of"))
                    : "-",
                json_text(index, "error", "-"));
}

static void add_trigger(struct columns *columns, yyjson_val *trigger)
{
    struct arena *arena = columns->arena;
    uint64_t gap_ms = json_number(trigger, "gap_ms");
    COLUMNS_ROW(columns, json_text(trigger, "table", "?"), json_text(trigger, "name", "?"),
                json_text(trigger, "url", "?"), describe_delay(arena, trigger),
                gap_ms ? arena_format(arena, "%sZ", stream_label(arena, gap_ms)) : "never",
                json_text(trigger, "error", "-"));
}

static void print_feeds(struct columns *columns, yyjson_val *feeds, const char *table,
                        const char *before, void (*add)(struct columns *, yyjson_val *))
{
    yyjson_arr_iter each = yyjson_arr_iter_with(feeds);
    for (yyjson_val *feed; (feed = yyjson_arr_iter_next(&each));)
        if (!table || strcmp(json_text(feed, "table", ""), table) == 0)
            add(columns, feed);
    if (columns->rows.count > 1) {
        fputs(before, stdout);
        columns_print(columns, stdout);
    }
}

void feeds_print_indexes(struct arena *arena, yyjson_val *indexes, const char *table,
                         const char *before)
{
    struct columns columns = {.arena = arena};
    COLUMNS_ROW(&columns, "INDEX", "LAG", "TABLE'S BACKLOG", "BACKFILL", "ERROR");
    print_feeds(&columns, indexes, table, before, add_index);
}

void feeds_print_triggers(struct arena *arena, yyjson_val *triggers, const char *table,
                          const char *before)
{
    struct columns columns = {.arena = arena};
    COLUMNS_ROW(&columns, "TABLE", "TRIGGER", "URL", "LAG", "LOST RECORDS", "ERROR");
    print_feeds(&columns, triggers, table, before, add_trigger);
}

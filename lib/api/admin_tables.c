#include "api/admin_tables.h"

#include <stdlib.h>

/* An index's name has no brackets. */
#define EXPIRY_INDEX_NAME "(ttl)"

/* An owner is older than its hidden tables. */
static int by_name_and_age(const void *a, const void *b)
{
    const Pb__Table *first = *(const Pb__Table *const *)a;
    const Pb__Table *second = *(const Pb__Table *const *)b;
    int order = strcmp(first->name, second->name);
    return order ? order : (first->id > second->id) - (first->id < second->id);
}

struct table_list admin_list_tables(const struct request *request, const char *name)
{
    const struct catalog *catalog = placement_catalog(router_placement(request->caller.router));
    struct table_list list = {ARENA_ARRAY(request->arena, const Pb__Table *, catalog->tables.count),
                              0};
    MAP_EACH (table, &catalog->tables, struct table)
        if (!name || strcmp(table->definition->name, name) == 0)
            list.tables[list.count++] = table_hold(table, request->arena);
    qsort((void *)list.tables, list.count, sizeof(const Pb__Table *), by_name_and_age);
    return list;
}

void admin_add_text(struct buffer *json, const char *text)
{
    if (text)
        json_add_string(json, bytes_of_text(text));
    else
        buffer_add(json, BYTES("null"));
}

void admin_write_table_names(struct buffer *json, const Pb__Table *table)
{
    OUTPUT_NAME(json, "table");
    admin_add_text(json, table ? table->name : NULL);
    OUTPUT_NAME(json, "index");
    /* The ledger of tokens is hidden too, but is no table's index. */
    bool is_index = table && table->owner && table->owner != CATALOG_TABLE;
    admin_add_text(json, !is_index            ? NULL
                         : *table->index_name ? table->index_name
                                              : EXPIRY_INDEX_NAME);
}

/* One feed, over all partitions of its table. */
struct feed_summary {
    bool unknown; /* some partition has no leader, or has yet to start the feed */
    uint64_t lag_ms, gap_ms;
    const char *error; /* of the partition that is furthest behind */
    uint64_t error_lag_ms;
    bool filling;
    uint64_t filled_items, table_items, backlog_bytes;
};

static const Pb__FeedReport *report_of(const struct usage *usage, uint64_t feed)
{
    for (size_t i = 0; usage && usage->with_feeds && i < usage->with_feeds->n_feeds; i++)
        if (usage->with_feeds->feeds[i]->id == feed)
            return usage->with_feeds->feeds[i];
    return NULL;
}

static struct feed_summary summarise(const struct request *request, uint64_t table, uint64_t feed)
{
    struct placement *placement = router_placement(request->caller.router);
    const struct layout *layout = map_get(&placement_catalog(placement)->layouts, table);
    struct feed_summary sum = {0};
    for (size_t i = 0; layout && i < layout->count; i++) {
        const struct partition *partition = layout->partitions[i];
        struct summary summary = survey_summary(partition, placement_rpc(placement));
        const Pb__FeedReport *report = report_of(survey_usage(partition, summary.leader), feed);
        sum.table_items += summary.item_count;
        sum.backlog_bytes += summary.backlog_bytes;
        sum.unknown |= !report;
        if (!report)
            continue;
        sum.lag_ms = MAX(sum.lag_ms, report->lag_ms);
        sum.gap_ms = MAX(sum.gap_ms, report->gap_ms);
        sum.filling |= report->filling;
        sum.filled_items += report->filled_items;
        if (*report->error && report->lag_ms >= sum.error_lag_ms) {
            sum.error = report->error;
            sum.error_lag_ms = report->lag_ms;
        }
    }
    return sum;
}

static void add_optional(struct buffer *json, bool given, uint64_t number)
{
    if (given)
        buffer_add_decimal(json, number);
    else
        buffer_add(json, BYTES("null"));
}

static void write_delay(struct buffer *json, const struct feed_summary *sum)
{
    OUTPUT_NAME(json, "lag_ms");
    add_optional(json, !sum->unknown, sum->lag_ms);
    OUTPUT_NAME(json, "error");
    admin_add_text(json, sum->error);
}

void admin_write_indexes(struct request *request, struct table_list list)
{
    struct buffer *json = request_answer(request);
    OUTPUT_OPEN(json, "indexes", "[");
    for (size_t i = 0; i < list.count; i++) {
        const Pb__Table *index = list.tables[i];
        if (!index->owner || index->state == PB__TABLE__STATE__DELETING)
            continue;
        struct feed_summary sum = summarise(request, index->owner, index->id);
        output_begin(json, BYTES("{"));
        admin_write_table_names(json, index);
        write_delay(json, &sum);
        OUTPUT_NUMBER(json, "table_backlog_bytes", sum.backlog_bytes);
        if (sum.filling) {
            OUTPUT_OPEN(json, "backfill", "{");
            OUTPUT_NUMBER(json, "items", sum.filled_items);
            OUTPUT_NUMBER(json, "of", MAX(sum.filled_items, sum.table_items));
            buffer_add_byte(json, '}');
        } else {
            OUTPUT_OPEN(json, "backfill", "null");
        }
        buffer_add_byte(json, '}');
    }
    buffer_add_byte(json, ']');
}

static void write_trigger(struct request *request, const Pb__Table *table,
                          const Pb__Trigger *trigger)
{
    struct buffer *json = request_answer(request);
    struct feed_summary sum = summarise(request, table->id, trigger->id);
    output_begin(json, BYTES("{"));
    OUTPUT_STRING(json, "table", bytes_of_text(table->name));
    OUTPUT_STRING(json, "name", bytes_of_text(trigger->name));
    OUTPUT_STRING(json, "url", bytes_of_text(trigger->url));
    OUTPUT_NUMBER(json, "batch_size", trigger->batch_size);
    OUTPUT_NUMBER(json, "timeout_s", trigger->timeout_s);
    write_delay(json, &sum);
    OUTPUT_NAME(json, "gap_ms");
    add_optional(json, sum.gap_ms != 0, sum.gap_ms);
    buffer_add_byte(json, '}');
}

void admin_write_triggers(struct request *request, struct table_list list)
{
    OUTPUT_OPEN(request_answer(request), "triggers", "[");
    for (size_t i = 0; i < list.count; i++)
        for (size_t j = 0; j < list.tables[i]->schema->n_triggers; j++)
            write_trigger(request, list.tables[i], list.tables[i]->schema->triggers[j]);
    buffer_add_byte(request_answer(request), ']');
}

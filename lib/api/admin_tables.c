#include "api/admin_tables.h"

#include "api/replicas.h"
#include "item/sites.h"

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

const char *admin_index_name(const Pb__Table *table)
{
    /* The ledger of tokens is hidden too, but is no table's index. */
    if (!table || !table->owner || table->owner == CATALOG_TABLE)
        return NULL;
    return *table->index_name ? table->index_name : EXPIRY_INDEX_NAME;
}

void admin_write_table_names(struct buffer *json, const Pb__Table *table)
{
    OUTPUT_NAME(json, "table");
    admin_add_text(json, table ? table->name : NULL);
    OUTPUT_NAME(json, "index");
    admin_add_text(json, admin_index_name(table));
}

static struct feed_summary summarise(const struct request *request, uint64_t table, uint64_t feed)
{
    struct placement *placement = router_placement(request->caller.router);
    return survey_feed(placement_catalog(placement), placement_rpc(placement), table, feed);
}

void admin_add_number(struct buffer *json, bool given, uint64_t number)
{
    if (given)
        buffer_add_decimal(json, number);
    else
        buffer_add(json, BYTES("null"));
}

static void write_delay(struct buffer *json, const struct feed_summary *sum)
{
    OUTPUT_NAME(json, "lag_ms");
    admin_add_number(json, !sum->unknown, sum->lag_ms);
    OUTPUT_NAME(json, "error");
    admin_add_text(json, sum->error);
}

static void add_filling(struct buffer *json, const struct feed_summary *sum)
{
    buffer_add(json, sum->filling ? BYTES("{") : BYTES("null"));
    if (!sum->filling)
        return;
    OUTPUT_NUMBER(json, "items", sum->filled_items);
    OUTPUT_NUMBER(json, "of", MAX(sum->filled_items, sum->table_items));
    buffer_add_byte(json, '}');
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
        OUTPUT_NUMBER(json, "table_backlog_bytes", sum.table_backlog_bytes);
        OUTPUT_NAME(json, "backfill");
        add_filling(json, &sum);
        buffer_add_byte(json, '}');
    }
    buffer_add_byte(json, ']');
}

/* A target gets no signature, so it may ask for a token in the path or the query. */
static const char *origin_of(struct arena *arena, const char *url)
{
    const char *host = strstr(url, "//") + 2, *rest = host + strcspn(host, "/?");
    return arena_format(arena, "%.*s%s", (int)(rest - url), url, *rest ? "/..." : "");
}

static void write_trigger(struct request *request, const Pb__Table *table,
                          const Pb__Trigger *trigger)
{
    struct buffer *json = request_answer(request);
    struct feed_summary sum = summarise(request, table->id, trigger->id);
    output_begin(json, BYTES("{"));
    OUTPUT_STRING(json, "table", bytes_of_text(table->name));
    OUTPUT_STRING(json, "name", bytes_of_text(trigger->name));
    OUTPUT_STRING(json, "url", bytes_of_text(origin_of(request->arena, trigger->url)));
    OUTPUT_NUMBER(json, "batch_size", trigger->batch_size);
    OUTPUT_NUMBER(json, "timeout_s", trigger->timeout_s);
    write_delay(json, &sum);
    OUTPUT_NAME(json, "gap_ms");
    admin_add_number(json, sum.gap_ms != 0, sum.gap_ms);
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

static void write_link(struct request *request, const Pb__Table *table, const Pb__Site *site)
{
    struct buffer *json = request_answer(request);
    struct feed_summary sum = summarise(request, table->id, site->id);
    output_begin(json, BYTES("{"));
    OUTPUT_STRING(json, "table", bytes_of_text(table->name));
    OUTPUT_STRING(json, "region", bytes_of_text(site->region));
    OUTPUT_STRING(json, "replica_status", bytes_of_text(site_status(site)));
    write_delay(json, &sum);
    OUTPUT_NUMBER(json, "backlog_bytes", sum.backlog_bytes);
    OUTPUT_NUMBER(json, "conflicts", sum.conflicts);
    OUTPUT_NAME(json, "lapsed");
    buffer_add(json, sum.lapsed ? BYTES("true") : BYTES("false"));
    OUTPUT_NAME(json, "copying");
    add_filling(json, &sum);
    OUTPUT_NUMBER(json, "table_replicated_write_units", sum.table_replicated_units);
    buffer_add_byte(json, '}');
}

void admin_write_links(struct request *request, struct table_list list)
{
    OUTPUT_OPEN(request_answer(request), "links", "[");
    for (size_t i = 0; i < list.count; i++) {
        const Pb__Table *table = list.tables[i];
        if (!sites_self(table->schema))
            continue;
        struct replica_list group = replicas_group(request, table);
        for (size_t j = 0; j < group.count; j++)
            if (group.sites[j]->id != table->schema->replication->self)
                write_link(request, table, group.sites[j]);
    }
    buffer_add_byte(request_answer(request), ']');
}

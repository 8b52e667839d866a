/* `stator cost` */
#include "cost/report.h"
#include "host/file.h"
#include "item/item.h"
#include "stator/columns.h"
#include "stator/describe.h"
#include "stator/endpoint.h"
#include "stator/json.h"

#include <inttypes.h>
#include <stdlib.h>

#define HOUR_MS UINT64_C(3600000)
#define HIGHEST_RATE 1e12

enum {
    WEEK_HOURS = 168
};

static const struct command_option options[] = {
    {"hours", "N", "Metered: only the last N hours of the clock (default: 168)"},
    {"item-bytes", "N", "Estimate: the size of an item; this chooses to estimate"},
    {"items", "N", "Estimate: how many are stored (default: 0)"},
    {"reads", "N", "Estimate: reads of one item a second, on average (default: 0)"},
    {"writes", "N", "Estimate: writes a second, on average (default: 0)"},
    {"consistent", NULL, "Estimate: the reads are strongly consistent"},
    {"transactional", NULL, "Estimate: the reads and writes are in transactions"},
    {"peak", "FACTOR", "Estimate: the busiest hours' rates over the average (default: 1)"},
    {"peak-hours", "N", "Estimate: how many of those a day has (default: 1)"},
    {"indexes", "N", "Estimate: global indexes, each with a row for every write (default: 0)"},
    {"index-bytes", "N", "Estimate: the size of such a row (default: the item's)"},
    {"regions", "N", "Estimate: replicas of a global table, which share the reads (default: 1)"},
    {"stream-reads", "N", "Estimate: calls of GetRecords a second (default: 0)"},
    {"infrequent", NULL, "Estimate: the class is Standard-Infrequent Access"},
    {"target", "PERCENT", "The utilisation of provisioned capacity at the peak (default: 70)"},
    {"prices", "FILE", "A changed copy of /usr/share/stator/prices.conf, which is built in"},
    {"json", NULL, "Print JSON"},
    ENDPOINT_OPTIONS,
    {0},
};

/* Leaves `*number` as it is if the option was not given. */
static int argument_real(const struct invocation *invocation, const char *option, double low,
                         double high, double *number, struct error *error)
{
    const char *text = argument_text(invocation, option, NULL);
    char *end = NULL;
    double value = text ? strtod(text, &end) : *number;
    if (text && !(*text && !*end && value >= low && value <= high))
        return error_set(error, ERROR_VALIDATION, "--%s must be a number from %g to %g, not '%s'",
                         option, low, high, text);
    *number = value;
    return 0;
}

static int read_forecast(const struct invocation *invocation, struct forecast *forecast,
                         struct error *error)
{
    unsigned item_bytes = 0;
    TRY(argument_number(invocation, "item-bytes", 1, ITEM_SIZE_MAX, &item_bytes, error));
    unsigned index_bytes = item_bytes;
    double items = 0;
    *forecast = (struct forecast){
        .consistent = argument_text(invocation, "consistent", NULL),
        .transactional = argument_text(invocation, "transactional", NULL),
        .infrequent = argument_text(invocation, "infrequent", NULL),
        .regions = 1,
        .peak_hours = 1,
        .peak = 1,
    };
    TRY(argument_number(invocation, "index-bytes", 1, ITEM_SIZE_MAX, &index_bytes, error));
    TRY(argument_number(invocation, "indexes", 0, 20, &forecast->indexes, error));
    TRY(argument_number(invocation, "regions", 1, 100, &forecast->regions, error));
    TRY(argument_number(invocation, "peak-hours", 1, 23, &forecast->peak_hours, error));
    TRY(argument_real(invocation, "peak", 1, 24.0 / forecast->peak_hours, &forecast->peak, error));
    TRY(argument_real(invocation, "items", 0, 1e15, &items, error));
    TRY(argument_real(invocation, "reads", 0, HIGHEST_RATE, &forecast->reads, error));
    TRY(argument_real(invocation, "writes", 0, HIGHEST_RATE, &forecast->writes, error));
    TRY(argument_real(invocation, "stream-reads", 0, HIGHEST_RATE, &forecast->stream_reads, error));
    forecast->item_bytes = item_bytes;
    forecast->index_item_bytes = index_bytes;
    forecast->item_count = (uint64_t)items;
    return 0;
}

static int estimate(struct invocation *invocation, struct demands *demands, struct error *error)
{
    struct forecast forecast;
    if (argument_text(invocation, "TABLE", NULL) || argument_text(invocation, "hours", NULL))
        return error_set(error, ERROR_VALIDATION,
                         "--item-bytes estimates a workload, so it takes no TABLE and no --hours");
    TRY(read_forecast(invocation, &forecast, error));
    *demands = demands_of_forecast(&invocation->arena, &forecast);
    return 0;
}

static int refuse_estimate_options(const struct invocation *invocation, struct error *error)
{
    for (const struct command_option *option = options; option->name; option++)
        if (bytes_start_with(bytes_of_text(option->help), BYTES("Estimate:")) &&
            argument_text(invocation, option->name, NULL))
            return error_set(error, ERROR_VALIDATION, "--%s is for an estimate: add --item-bytes",
                             option->name);
    return 0;
}

static int fetch_metered(struct invocation *invocation, struct demands *demands,
                         struct error *error)
{
    struct endpoint endpoint;
    unsigned hours = WEEK_HOURS;
    TRY(refuse_estimate_options(invocation, error));
    TRY(argument_number(invocation, "hours", 1, WEEK_HOURS, &hours, error));
    TRY(endpoint_find(invocation, &endpoint, error));
    SCOPED_BUFFER(entries);
    yyjson_val *answer = NULL;
    do {
        yyjson_mut_doc *request = json_new_object(&invocation->arena);
        json_add_text(request, "TableName", argument_text(invocation, "TABLE", NULL));
        json_add_text(request, "After", json_text(answer, "next", NULL));
        TRY(endpoint_read(invocation, &endpoint, "Stator.Usage", request, &answer, error));
        yyjson_arr_iter at = yyjson_arr_iter_with(yyjson_obj_get(answer, "tables"));
        for (yyjson_val *entry; (entry = yyjson_arr_iter_next(&at));)
            buffer_add(&entries, bytes_of((const void *)&entry, sizeof(yyjson_val *)));
    } while (json_text(answer, "next", NULL));
    uint64_t end = json_number(answer, "now_ms") / HOUR_MS + 1;
    if (!demands_of_usage(&invocation->arena, (yyjson_val *const *)entries.data,
                          entries.size / sizeof(yyjson_val *), json_number(answer, "minute_ms"),
                          (end - MIN(hours, end)) * HOUR_MS, demands))
        return error_set(error, ERROR_VALIDATION,
                         "nothing has been read or written in that time: run the workload first, "
                         "or estimate it with --item-bytes, --reads and --writes");
    return 0;
}

static int load_prices(struct invocation *invocation, struct prices *prices, struct error *error)
{
    const char *path = argument_text(invocation, "prices", NULL);
    SCOPED_BUFFER(text);
    bool found = false;
    if (!path)
        return prices_parse("(built in)", prices_built_in(), &invocation->arena, prices, error);
    TRY(file_load(invocation->host, path, &text, &found, error));
    if (!found)
        return error_set(error, ERROR_VALIDATION, "%s: there is no such file", path);
    return prices_parse(path, buffer_bytes(&text), &invocation->arena, prices, error);
}

static const char *amount(struct arena *arena, yyjson_val *object, const char *name)
{
    return json_figure(object, name) == 0 ? "-"
                                          : arena_format(arena, "%.2f", json_figure(object, name));
}

static const char *percent(struct arena *arena, yyjson_val *object, const char *name)
{
    return yyjson_obj_get(object, name)
               ? arena_format(arena, "%.0f%%", 100 * json_figure(object, name))
               : "-";
}

static const char *plan_title(struct arena *arena, yyjson_val *plan)
{
    const char *mode = json_text(plan, "mode", "");
    if (json_number(plan, "reserved_years"))
        return arena_format(arena, "  reserved, %" PRIu64 "y", json_number(plan, "reserved_years"));
    return strcmp(mode, "on_demand") == 0     ? "on demand"
           : strcmp(mode, "provisioned") == 0 ? "provisioned"
                                              : "auto scaled";
}

static void print_plans(struct arena *arena, yyjson_val *report)
{
    struct columns columns = {.arena = arena};
    COLUMNS_ROW(&columns, "PLAN", "TOTAL", "READS", "WRITES", "REPLICATED", "INDEXES", "STORAGE",
                "STREAMS", "RESERVING", "USED", "BREAK-EVEN");
    yyjson_arr_iter at = yyjson_arr_iter_with(yyjson_obj_get(report, "plans"));
    for (yyjson_val *plan; (plan = yyjson_arr_iter_next(&at));)
        COLUMNS_ROW(&columns, plan_title(arena, plan), amount(arena, plan, "total"),
                    amount(arena, plan, "reads"), amount(arena, plan, "writes"),
                    amount(arena, plan, "replicated_writes"), amount(arena, plan, "indexes"),
                    amount(arena, plan, "storage"), amount(arena, plan, "stream_reads"),
                    amount(arena, plan, "reserved"), percent(arena, plan, "utilisation"),
                    percent(arena, plan, "break_even"));
    columns_print(&columns, stdout);
}

static void print_tables(struct arena *arena, yyjson_val *report)
{
    struct columns columns = {.arena = arena};
    COLUMNS_ROW(&columns, "TABLE", "READ UNITS/S", "PEAK", "WRITE UNITS/S", "PEAK", "STORED",
                "ON DEMAND", "PROVISIONED", "AUTO SCALED");
    yyjson_arr_iter at = yyjson_arr_iter_with(yyjson_obj_get(report, "tables"));
    for (yyjson_val *table; (table = yyjson_arr_iter_next(&at));)
        COLUMNS_ROW(&columns, describe_table(arena, table), amount(arena, table, "read_units"),
                    amount(arena, table, "peak_read_units"), amount(arena, table, "write_units"),
                    amount(arena, table, "peak_write_units"),
                    describe_size(arena, (uint64_t)MIN(json_figure(table, "stored_bytes"), 1e19)),
                    amount(arena, table, "on_demand"), amount(arena, table, "provisioned"),
                    amount(arena, table, "auto_scaled"));
    columns_print(&columns, stdout);
}

static void print_report(struct arena *arena, const struct pricing *pricing, bool is_estimate,
                         yyjson_val *report)
{
    const struct prices *prices = pricing->prices;
    double seconds = demands_seconds(pricing->demands);
    if (is_estimate)
        printf("%s a month, for this estimate.\n\n", prices->currency);
    else
        printf("%s a month, if all of it is like the %.1f %s from the first metered request to the "
               "last.\n\n",
               prices->currency, seconds < 3600 ? seconds : seconds / 3600,
               seconds < 3600 ? "seconds" : "hours");
    print_plans(arena, report);
    putchar('\n');
    print_tables(arena, report);
    printf(
        "\nCapacity is sized for %.0f%% at its peak, and is cheaper than on demand if more of it "
        "is used than the break-even.\nPrices: %s, %s, %s\n",
        100 * pricing->target, prices->region, prices->date, prices->source);
}

static int run(struct invocation *invocation, struct error *error)
{
    struct arena *arena = &invocation->arena;
    bool is_estimate = argument_text(invocation, "item-bytes", NULL);
    struct prices prices;
    struct demands demands;
    unsigned target = USUAL_TARGET_PERCENT;
    TRY(argument_number(invocation, "target", 1, 100, &target, error));
    TRY(load_prices(invocation, &prices, error));
    TRY((is_estimate ? estimate : fetch_metered)(invocation, &demands, error));
    struct pricing pricing = {&prices, &demands, target / 100.0};
    yyjson_mut_doc *report = json_new_object(arena);
    cost_report(&pricing, report);
    struct bytes text = json_write(arena, report);
    if (argument_text(invocation, "json", NULL))
        printf("%.*s", BYTES_FORMAT(text));
    else
        print_report(arena, &pricing, is_estimate, json_read_object(arena, text));
    return 0;
}

const struct command cost_command = {
    .name = "cost",
    .summary = "Price a workload as AWS would",
    .description =
        "Prices a month of what the cluster's tables, or TABLE, have consumed: on demand,\n"
        "provisioned and reserved, with and without auto scaling.\n\n"
        "With --item-bytes it needs no cluster, and estimates a workload that has not run yet.",
    .operands = {"TABLE"},
    .optional_operands = 1,
    .options = options,
    .run = run,
};

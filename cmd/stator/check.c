/* `stator check` */
#include "stator/columns.h"
#include "stator/compare.h"
#include "stator/describe.h"
#include "stator/endpoint.h"
#include "stator/json.h"

enum {
    PATIENCE_MS = 24 * 60 * 60 * 1000 /* every row is read, at a gentle pace */
};

static bool is_equal(yyjson_val *partition)
{
    return strcmp(json_text(partition, "state", ""), "equal") == 0;
}

static const char *describe_replica(struct arena *arena, yyjson_val *replica)
{
    return arena_format(arena, "%s: %s%s", json_text(replica, "node", "?"),
                        json_text(replica, "checksum", "no answer"),
                        yyjson_is_true(yyjson_obj_get(replica, "rebuilding")) ? " (rebuilding)"
                                                                              : "");
}

static void print_unequal(struct arena *arena, yyjson_val *partitions)
{
    struct columns columns = {.arena = arena};
    COLUMNS_ROW(&columns, "TABLE", "PARTITION", "STATE", "CHECKSUMS");
    yyjson_arr_iter each = yyjson_arr_iter_with(partitions);
    for (yyjson_val *partition; (partition = yyjson_arr_iter_next(&each));) {
        yyjson_val *replicas = yyjson_obj_get(partition, "replicas");
        if (!is_equal(partition))
            COLUMNS_ROW(&columns,
                        json_text(partition, "table", NULL) ? describe_table(arena, partition)
                                                            : "(the catalog)",
                        describe_number(arena, json_number(partition, "id")),
                        json_text(partition, "state", "?"),
                        describe_replica(arena, yyjson_arr_get(replicas, 0)),
                        describe_replica(arena, yyjson_arr_get(replicas, 1)),
                        describe_replica(arena, yyjson_arr_get(replicas, 2)));
    }
    columns_print(&columns, stdout);
}

static int check_replicas(struct invocation *invocation, struct endpoint endpoint,
                          yyjson_val **answer, struct error *error)
{
    endpoint.timeout_ms = PATIENCE_MS;
    yyjson_mut_doc *request = json_new_object(&invocation->arena);
    const char *table = argument_text(invocation, "table", NULL);
    if (table)
        yyjson_mut_obj_add_str(request, request->root, "Table", table);
    return endpoint_call(invocation, &endpoint, "Stator.Check",
                         json_write(&invocation->arena, request), answer, error);
}

/* Adds "indexes" to `report`. A table's partitions are listed together. */
static int check_indexes(struct invocation *invocation, const struct endpoint *endpoint,
                         yyjson_val *partitions, yyjson_mut_doc *report, struct error *error)
{
    yyjson_mut_val *results = yyjson_mut_obj_add_arr(report, report->root, "indexes");
    const char *last = "";
    yyjson_arr_iter each = yyjson_arr_iter_with(partitions);
    for (yyjson_val *partition; (partition = yyjson_arr_iter_next(&each));) {
        const char *table = json_text(partition, "table", last);
        if (strcmp(table, last) != 0 && *table != '(') /* such tables are the cluster's own */
            TRY(compare_indexes(invocation, endpoint, table, report, results, error));
        last = table;
    }
    return 0;
}

static bool is_in_doubt(yyjson_val *index)
{
    return !is_equal(index) && strcmp(json_text(index, "state", ""), "skipped") != 0;
}

static void print_indexes(struct arena *arena, yyjson_val *indexes)
{
    struct columns columns = {.arena = arena};
    COLUMNS_ROW(&columns, "TABLE", "INDEX", "ROWS", "STATE");
    yyjson_arr_iter each = yyjson_arr_iter_with(indexes);
    for (yyjson_val *index; (index = yyjson_arr_iter_next(&each));)
        COLUMNS_ROW(&columns, json_text(index, "table", "?"), json_text(index, "index", "?"),
                    describe_number(arena, json_number(index, "rows")),
                    json_text(index, "state", "?"));
    columns_print(&columns, stdout);
}

static int run(struct invocation *invocation, struct error *error)
{
    struct arena *arena = &invocation->arena;
    struct endpoint endpoint;
    TRY(endpoint_find(invocation, &endpoint, error));
    yyjson_val *answer = NULL;
    TRY(check_replicas(invocation, endpoint, &answer, error));
    yyjson_val *partitions = yyjson_obj_get(answer, "partitions");
    size_t count = yyjson_arr_size(partitions);
    size_t unequal = 0;
    yyjson_arr_iter each = yyjson_arr_iter_with(partitions);
    for (yyjson_val *partition; (partition = yyjson_arr_iter_next(&each));)
        unequal += !is_equal(partition);
    if (!count)
        return error_set(error, ERROR_RESOURCE_NOT_FOUND, "no partition was checked");

    yyjson_mut_doc *report = json_new_object(arena);
    yyjson_mut_doc_set_root(report, yyjson_val_mut_copy(report, answer));
    if (!unequal) /* else which replica answers would decide the verdict */
        TRY(check_indexes(invocation, &endpoint, partitions, report, error));
    struct bytes text = json_write(arena, report);
    yyjson_val *indexes = yyjson_obj_get(json_read_object(arena, text), "indexes");
    size_t in_doubt = 0;
    each = yyjson_arr_iter_with(indexes);
    for (yyjson_val *index; (index = yyjson_arr_iter_next(&each));)
        in_doubt += is_in_doubt(index);

    if (argument_text(invocation, "json", NULL)) {
        printf("%.*s", BYTES_FORMAT(text));
    } else if (unequal) {
        print_unequal(arena, partitions);
    } else {
        printf("All replicas are equal, in %zu partition%s.\n", count, count == 1 ? "" : "s");
        if (yyjson_arr_size(indexes))
            print_indexes(arena, indexes);
    }
    fflush(stdout);
    if (unequal)
        return error_set(error, ERROR_INTERNAL,
                         "in %zu of %zu partitions the replicas differ, or did not all answer",
                         unequal, count);
    if (in_doubt)
        return error_set(error, ERROR_INTERNAL,
                         "%zu of %zu indexes differ from their tables, or could not be compared; "
                         "--json has the keys",
                         in_doubt, yyjson_arr_size(indexes));
    return 0;
}

static const struct command_option options[] = {
    {ENDPOINT_OPTION},
    {"table", "NAME", "Check only this table"},
    {"json", NULL, "Print JSON, with every partition and checksum"},
    {0},
};

const struct command check_command = {
    .name = "check",
    .summary = "Compare the replicas of each partition, and indexes with their tables",
    .description =
        "Has the three replicas of each partition checksum their items at one point in its log.\n"
        "One that differs from the other two is rebuilt. Requests go on meanwhile.\n"
        "Then compares each index with its table.\n"
        "Exits with 0 only if every replica answered, and all are equal.",
    .options = options,
    .run = run,
};

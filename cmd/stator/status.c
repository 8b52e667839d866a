/* `stator status` */
#include "base/buffer.h"
#include "stator/columns.h"
#include "stator/endpoint.h"
#include "stator/json.h"

#include <errno.h>
#include <inttypes.h>

static const char *text_cell(yyjson_val *object, const char *name)
{
    const char *text = json_text(object, name, "");
    return *text ? text : "-";
}

static const char *number_cell(struct arena *arena, yyjson_val *object, const char *name)
{
    yyjson_val *number = yyjson_obj_get(object, name);
    return yyjson_is_uint(number) ? arena_format(arena, "%" PRIu64, yyjson_get_uint(number)) : "-";
}

static const char *size_cell(struct arena *arena, yyjson_val *partition)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double size = yyjson_get_num(yyjson_obj_get(partition, "bytes"));
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    return arena_format(arena, "%.*f %s", unit ? 1 : 0, size, units[unit]);
}

static const char *replicas_cell(struct arena *arena, yyjson_val *group)
{
    SCOPED_BUFFER(names);
    yyjson_arr_iter replicas = yyjson_arr_iter_with(yyjson_obj_get(group, "replicas"));
    for (yyjson_val *replica; (replica = yyjson_arr_iter_next(&replicas));)
        buffer_format(&names, "%s%s", names.size ? " " : "",
                      yyjson_is_str(replica) ? yyjson_get_str(replica) : "?");
    return arena_text(arena, buffer_bytes(&names));
}

static void print_nodes(struct arena *arena, yyjson_val *status)
{
    struct columns columns = {.arena = arena};
    const char *leader = json_text(yyjson_obj_get(status, "coordinator"), "leader", "");
    yyjson_arr_iter nodes = yyjson_arr_iter_with(yyjson_obj_get(status, "nodes"));
    COLUMNS_ROW(&columns, "NODE", "ZONE", "PEER ADDRESS", "STATE");
    for (yyjson_val *node; (node = yyjson_arr_iter_next(&nodes));) {
        const char *name = text_cell(node, "name");
        COLUMNS_ROW(&columns, name, text_cell(node, "zone"), text_cell(node, "address"),
                    arena_format(arena, "%s%s",
                                 yyjson_is_true(yyjson_obj_get(node, "up")) ? "up" : "down",
                                 strcmp(name, leader) == 0 ? ", leads the coordinator" : ""));
    }
    columns_print(&columns, stdout);
    if (!*leader)
        puts("The coordinator has no leader: tables cannot be created or deleted.");
}

static void print_partitions(struct arena *arena, yyjson_val *status)
{
    struct columns columns = {.arena = arena};
    yyjson_arr_iter partitions = yyjson_arr_iter_with(yyjson_obj_get(status, "partitions"));
    COLUMNS_ROW(&columns, "TABLE", "PARTITION", "START", "END", "ITEMS", "SIZE", "TERM", "LEADER",
                "REPLICAS");
    for (yyjson_val *partition; (partition = yyjson_arr_iter_next(&partitions));) {
        const char *table = text_cell(partition, "table");
        const char *index = json_text(partition, "index", NULL);
        COLUMNS_ROW(&columns, index ? arena_format(arena, "%s/%s", table, index) : table,
                    number_cell(arena, partition, "id"), text_cell(partition, "start"),
                    text_cell(partition, "end"), number_cell(arena, partition, "items"),
                    size_cell(arena, partition), number_cell(arena, partition, "term"),
                    text_cell(partition, "leader"), replicas_cell(arena, partition));
    }
    if (columns.rows.count > 1)
        columns_print(&columns, stdout);
    else
        puts("There are no tables.");
}

static int run(struct invocation *invocation, struct error *error)
{
    struct arena *arena = &invocation->arena;
    struct endpoint endpoint;
    yyjson_val *status = NULL;
    TRY(endpoint_find(invocation, &endpoint, error));
    TRY(endpoint_call(invocation, &endpoint, "Stator.Status", BYTES("{}"), &status, error));
    if (argument_text(invocation, "json", NULL)) {
        yyjson_mut_doc *copy = json_new_object(arena);
        yyjson_mut_doc_set_root(copy, yyjson_val_mut_copy(copy, status));
        struct bytes text = json_write(arena, copy);
        printf("%.*s", BYTES_FORMAT(text));
    } else {
        print_nodes(arena, status);
        putchar('\n');
        print_partitions(arena, status);
    }
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        return error_set(error, ERROR_INTERNAL, "cannot print: %s", strerror(errno));
    return 0;
}

static const struct command_option options[] = {
    {ENDPOINT_OPTION},
    {"json", NULL, "Print JSON instead of tables"},
    {0},
};

const struct command status_command = {
    .name = "status",
    .summary = "Show a cluster's nodes and partitions",
    .description = "Shows a cluster's nodes and partitions, as one of its nodes sees them.\n"
                   "Signs with $AWS_ACCESS_KEY_ID, $AWS_SECRET_ACCESS_KEY and $AWS_REGION.",
    .options = options,
    .run = run,
};

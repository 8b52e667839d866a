#include "stator/chaos/view.h"

#include <inttypes.h>

static const char *group_flaw(struct arena *arena, yyjson_val *group, uint64_t most_lag)
{
    const char *flaw = NULL;
    yyjson_arr_iter lags = view_each(group, "lag");
    for (yyjson_val *lag; (lag = yyjson_arr_iter_next(&lags));)
        if (!yyjson_is_uint(lag) || yyjson_get_uint(lag) > most_lag)
            flaw = "has a replica that is silent or behind";
    if (yyjson_is_obj(yyjson_obj_get(group, "operation")))
        flaw = "has an operation under way";
    if (!json_text(group, "leader", NULL))
        flaw = "has no leader";
    return flaw ? arena_format(arena, "partition %" PRIu64 " %s", view_group_id(group), flaw)
                : NULL;
}

const char *view_flaw(struct arena *arena, yyjson_val *status, size_t node_count, uint64_t lag)
{
    yyjson_arr_iter nodes = view_each(status, "nodes");
    for (yyjson_val *node; (node = yyjson_arr_iter_next(&nodes));)
        if (!yyjson_is_true(yyjson_obj_get(node, "up")) ||
            yyjson_is_true(yyjson_obj_get(node, "short_of_space")))
            return arena_format(arena, "%s is down, or short of space",
                                json_text(node, "name", ""));
    if (nodes.max != node_count)
        return arena_format(arena, "%zu nodes are listed", nodes.max);
    const char *flaw = group_flaw(arena, yyjson_obj_get(status, "coordinator"), lag);
    yyjson_arr_iter partitions = view_each(status, "partitions");
    for (yyjson_val *partition; !flaw && (partition = yyjson_arr_iter_next(&partitions));)
        flaw = group_flaw(arena, partition, lag);
    return flaw;
}

const char *view_node_id(yyjson_val *status, const char *name)
{
    yyjson_arr_iter nodes = view_each(status, "nodes");
    for (yyjson_val *node; (node = yyjson_arr_iter_next(&nodes));)
        if (view_says(node, "name", name))
            return json_text(node, "id", "");
    return "";
}

size_t view_partition_count(yyjson_val *status, const char *table)
{
    size_t count = 0;
    yyjson_arr_iter partitions = view_each(status, "partitions");
    for (yyjson_val *partition; (partition = yyjson_arr_iter_next(&partitions));)
        count += view_says(partition, "table", table);
    return count;
}

yyjson_val *view_any_group(yyjson_val *status, const char *table, bool or_coordinator,
                           struct random *random)
{
    yyjson_val *chosen = or_coordinator ? yyjson_obj_get(status, "coordinator") : NULL;
    uint64_t seen = chosen != NULL;
    yyjson_arr_iter partitions = view_each(status, "partitions");
    for (yyjson_val *partition; (partition = yyjson_arr_iter_next(&partitions));)
        if (view_says(partition, "table", table) && random_one_in(random, ++seen))
            chosen = partition;
    return chosen;
}

bool view_has_replica(yyjson_val *group, const char *node)
{
    yyjson_arr_iter replicas = view_each(group, "replicas");
    for (yyjson_val *replica; (replica = yyjson_arr_iter_next(&replicas));)
        if (yyjson_equals_str(replica, node))
            return true;
    return false;
}

yyjson_val *view_rebuilt_group(yyjson_val *status)
{
    yyjson_val *group = yyjson_obj_get(status, "coordinator");
    yyjson_arr_iter partitions = view_each(status, "partitions");
    while (group && !json_number(group, "rebuilds"))
        group = yyjson_arr_iter_next(&partitions);
    return group;
}

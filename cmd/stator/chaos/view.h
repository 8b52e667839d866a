/* Readings of the answer to Stator.Status. */
#pragma once

#include "base/random.h"
#include "stator/json.h"

/* NULL if exactly `node_count` nodes are up, and every group has a leader, nothing under way, and
 * no replica more than `lag` entries behind. Else the first thing that is amiss. */
const char *view_flaw(struct arena *arena, yyjson_val *status, size_t node_count, uint64_t lag);
/* Empty if there is no such node. */
const char *view_node_id(yyjson_val *status, const char *name);
size_t view_partition_count(yyjson_val *status, const char *table);
/* One of the table's partitions, or sometimes, if `or_coordinator`, that group. NULL if none. */
yyjson_val *view_any_group(yyjson_val *status, const char *table, bool or_coordinator,
                           struct random *random);
bool view_has_replica(yyjson_val *group, const char *node);
/* A group that has had a replica rebuilt because it differed from the others, or NULL. */
yyjson_val *view_rebuilt_group(yyjson_val *status);

static inline uint64_t view_group_id(yyjson_val *group)
{
    return json_number(group, "id");
}

static inline yyjson_arr_iter view_each(yyjson_val *object, const char *name)
{
    return yyjson_arr_iter_with(yyjson_obj_get(object, name));
}

static inline bool view_says(yyjson_val *object, const char *name, const char *text)
{
    return yyjson_equals_str(yyjson_obj_get(object, name), text);
}

/* What operators ask for, and the reasons to refuse it. */
#include "placement/coordinator.h"

#include <inttypes.h>

#define REFUSE(petition, ...) petition_fail(petition, ERROR_VALIDATION, __VA_ARGS__)

/* NULL after a refusal. */
static struct partition *free_partition(struct petition *petition)
{
    const struct reign *reign = petition->reign;
    uint64_t id = petition->request->id;
    struct partition *partition = map_get(&reign->catalog.partitions, id);
    if (!partition)
        petition_fail(petition, ERROR_RESOURCE_NOT_FOUND, "there is no partition %" PRIu64, id);
    else if (!partition_is_free(reign, partition))
        petition_fail(petition, ERROR_RESOURCE_IN_USE,
                      "partition %" PRIu64 " is being split, moved or deleted; try again later",
                      id);
    else
        return partition;
    return NULL;
}

void orders_split(struct amendment *amendment, struct reign *reign, struct catalog *head,
                  struct rows *rows)
{
    (void)head;
    (void)rows;
    struct petition *petition = petition_of(amendment);
    if (petition->request->repeated) {
        petition_fail(petition, ERROR_INTERNAL,
                      "the coordinator changed meanwhile; see in the status whether it was split");
        return;
    }
    struct partition *partition = free_partition(petition);
    if (!partition)
        return;
    if (partition->record->id == CATALOG_PARTITION)
        REFUSE(petition, "the catalog's partition is never split");
    else if (reign->catalog.bytes >= MAX_CATALOG_BYTES)
        REFUSE(petition, "the cluster has as many partitions as it can list");
    else
        chores_search(reign, partition, SEARCH_ORDERED);
    petition->end_before = arena_copy(&petition->arena, from_field(partition->record->end));
}

bool orders_is_split(struct petition *petition)
{
    const struct reign *reign = petition->reign;
    const struct partition *partition = map_get(&reign->catalog.partitions, petition->request->id);
    if (partition && !bytes_equal(from_field(partition->record->end), petition->end_before))
        petition->answer.child = catalog_locate(&reign->catalog, partition->record->table,
                                                from_field(partition->record->end), false)
                                     ->record->id;
    else if (partition &&
             (partition->record->split || map_get(&reign->chores, petition->request->id)))
        return false;
    else
        REFUSE(petition,
               "partition %" PRIu64
               " was not split: it has no quorum, or holds only one item, or one "
               "collection that a local index keeps whole",
               petition->request->id);
    return true;
}

/* NULL after a refusal. */
static struct resident *known_node(struct petition *petition, const struct census *census,
                                   uint64_t node)
{
    struct resident *resident = census_find(census, node);
    if (!resident)
        petition_fail(petition, ERROR_UNAVAILABLE,
                      "the coordinator has not yet heard of that node");
    return resident;
}

void orders_move(struct amendment *amendment, struct reign *reign, struct catalog *head,
                 struct rows *rows)
{
    (void)head;
    struct petition *petition = petition_of(amendment);
    const Pb__CoordinatorRequest *request = petition->request;
    const struct partition *partition = map_get(&reign->catalog.partitions, request->id);
    if (partition && request->repeated &&
        membership_find(record_future(partition->record), request->node))
        return;
    struct census census = reign_census(reign, rows->arena);
    struct resident *to = NULL;
    const struct resident *from = NULL;
    if (!(partition = free_partition(petition)) ||
        !(to = known_node(petition, &census, request->node)) ||
        (request->from_node && !(from = known_node(petition, &census, request->from_node))))
        return;
    const Pb__PartitionRecord *record = partition->record;
    if (from && !membership_find(record->members, from->id)) {
        REFUSE(petition, "%s has no replica of partition %" PRIu64, from->name, record->id);
    } else if (membership_find(record->members, to->id)) {
        REFUSE(petition, "%s already has a replica of partition %" PRIu64, to->name, record->id);
    } else if (to->zone == ZONE_COUNT) {
        REFUSE(petition, "%s is in none of the cluster's three zones", to->name);
    } else if (from && from->zone != to->zone) {
        REFUSE(petition,
               "%s and %s are in different zones, and each zone must keep exactly one replica",
               from->name, to->name);
    } else if (to->standing != STANDING_SERVING) {
        REFUSE(petition, "%s takes no replicas: it is down, drained, or does not store", to->name);
    } else if (!census_can_move(&census, record)) {
        REFUSE(petition, "partition %" PRIu64 " has no quorum: two of its replicas are down",
               record->id);
    } else {
        Pb__PartitionRecord moved = census_move(&census, rows->arena, record, 0, to);
        moved.pinned = true;
        rows_put_partition(rows, &moved);
    }
}

/* The replica gets a new id on the same node. The old id is listed nowhere from now on, so its node
 * stops serving it at once. */
void orders_rebuild(struct amendment *amendment, struct reign *reign, struct catalog *head,
                    struct rows *rows)
{
    (void)head;
    struct petition *petition = petition_of(amendment);
    const Pb__CoordinatorRequest *request = petition->request;
    const struct partition *partition = map_get(&reign->catalog.partitions, request->id);
    const Pb__Member *listed =
        partition ? membership_find(partition->record->members, request->node) : NULL;
    if (partition && (!listed || listed->replica != request->replica))
        return; /* that replica is gone already, perhaps with the coordinator that ordered it */
    if (!(partition = free_partition(petition)))
        return;
    Pb__PartitionRecord *record = message_copy(rows->arena, partition->record);
    for (size_t zone = 0; zone < ZONE_COUNT; zone++) {
        Pb__Member *member = record->members->members[zone];
        if (member->node == request->node) {
            member->replica = record->next_replica++;
            record->goal_zone = (uint32_t)zone;
        } else if (!rpc_is_up(reign->rpc, member->node)) {
            REFUSE(petition, "partition %" PRIu64 " would have no quorum", record->id);
            return;
        }
    }
    record->goal = message_copy(rows->arena, record->members);
    record->goal->generation++;
    record->pristine = false;
    record->rebuilds++;
    rows_put_partition(rows, record);
    const Pb__Node *node = rpc_node(reign->rpc, request->node);
    host_log(loop_host(petition->flow.loop), SEVERITY_ERROR,
             "rebuilding the replica of partition %" PRIu64
             " on %s, which differs from the other two",
             record->id, node ? node->name : "a node");
}

void orders_set_leader(struct amendment *amendment, struct reign *reign, struct catalog *head,
                       struct rows *rows)
{
    (void)head;
    struct petition *petition = petition_of(amendment);
    struct census census = reign_census(reign, rows->arena);
    const struct partition *partition = free_partition(petition);
    const struct resident *leader =
        partition ? known_node(petition, &census, petition->request->node) : NULL;
    if (!leader)
        return;
    Pb__PartitionRecord record = *partition->record;
    if (!membership_find(record.members, leader->id)) {
        REFUSE(petition, "%s has no replica of partition %" PRIu64, leader->name, record.id);
    } else if (leader->standing != STANDING_SERVING) {
        REFUSE(petition, "%s cannot lead: it is down or drained", leader->name);
    } else {
        record.leader = leader->id;
        record.pinned = true;
        rows_put_partition(rows, &record);
    }
}

void orders_unpin(struct amendment *amendment, struct reign *reign, struct catalog *head,
                  struct rows *rows)
{
    (void)reign;
    (void)head;
    const struct partition *partition = free_partition(petition_of(amendment));
    if (!partition || !partition->record->pinned)
        return;
    Pb__PartitionRecord record = *partition->record;
    record.pinned = false;
    rows_put_partition(rows, &record);
}

/* Whether the node's replicas can be rebuilt without it. */
static bool may_leave(struct petition *petition, struct census *census, struct resident *resident)
{
    bool was_eligible = resident->standing != STANDING_LEAVING;
    resident->standing = STANDING_LEAVING;
    const struct resident *heir = census_pick(census, resident->zone);
    /* One that is still empty may be the only node that its zone's replicas can be rebuilt on. */
    if ((resident->replicas || was_eligible) && (!heir || heir->standing != STANDING_SERVING)) {
        REFUSE(
            petition,
            "no other storage node is up in the zone of %s, and each zone must keep one replica of "
            "every partition; add a node there first",
            resident->name);
        return false;
    }
    MAP_EACH (partition, &petition->reign->catalog.partitions, struct partition) {
        if (membership_find(partition->record->members, resident->id) &&
            !census_can_move(census, partition->record)) {
            REFUSE(petition,
                   "partition %" PRIu64 " has no quorum without %s; bring its nodes back first",
                   partition->record->id, resident->name);
            return false;
        }
    }
    return true;
}

void orders_set_node_state(struct amendment *amendment, struct reign *reign, struct catalog *head,
                           struct rows *rows)
{
    (void)head;
    struct petition *petition = petition_of(amendment);
    struct census census = reign_census(reign, rows->arena);
    struct resident *resident = known_node(petition, &census, petition->request->node);
    Pb__NodeRecord record = PB__NODE_RECORD__INIT;
    record.id = petition->request->node;
    record.state = petition->request->state;
    Pb__NodeRecord__State state = catalog_node_state(&reign->catalog, record.id);
    if (!resident || state == record.state)
        return;
    if (state == PB__NODE_RECORD__STATE__REMOVED)
        REFUSE(petition, "%s has been removed for good; wipe its data to add it as a new node",
               resident->name);
    else if (record.state == PB__NODE_RECORD__STATE__REMOVED && resident->up &&
             catalog_uses_node(&reign->catalog, record.id))
        REFUSE(petition, "%s is up and still holds replicas; drain it first", resident->name);
    else if (record.state == PB__NODE_RECORD__STATE__ACTIVE ||
             may_leave(petition, &census, resident))
        rows_put_node(rows, &record);
}

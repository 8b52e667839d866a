#include "placement/census.h"

#include "partition/state.h"
#include "placement/survey.h"

struct resident *census_find(const struct census *census, uint64_t node)
{
    for (size_t i = 0; i < census->count; i++)
        if (census->residents[i].id == node)
            return &census->residents[i];
    return NULL;
}

static size_t zone_of(const struct rpc *rpc, const Pb__Node *node)
{
    const uint64_t *founders = rpc_directory(rpc)->founders;
    size_t zone = 0;
    while (zone < ZONE_COUNT && strcmp(rpc_node(rpc, founders[zone])->zone, node->zone) != 0)
        zone++;
    return zone;
}

static bool is_replaced(const struct rpc *rpc, const Pb__Node *node)
{
    const Pb__Directory *directory = rpc_directory(rpc);
    for (size_t i = 0; !rpc_is_reachable(rpc, node->id) && i < directory->n_nodes; i++) {
        const Pb__Node *other = directory->nodes[i];
        if (strcmp(other->name, node->name) == 0 && strcmp(other->address, node->address) == 0 &&
            rpc_is_reachable(rpc, other->id))
            return true;
    }
    return false;
}

static struct resident resident_of(const struct catalog *catalog, const struct rpc *rpc,
                                   const Pb__Node *node, uint64_t repair_after_ms)
{
    struct resident resident = {node->id,
                                node->name,
                                zone_of(rpc, node),
                                STANDING_SERVING,
                                rpc_is_up(rpc, node->id),
                                .replaced = is_replaced(rpc, node)};
    bool dead = !resident.up && rpc_steady_ms(rpc, node->id) >= repair_after_ms;
    if (dead || resident.replaced || !node->stores ||
        catalog_node_state(catalog, node->id) != PB__NODE_RECORD__STATE__ACTIVE)
        resident.standing = STANDING_LEAVING;
    else if (!resident.up || rpc_is_short_of_space(rpc, node->id))
        resident.standing = STANDING_SILENT;
    return resident;
}

struct census census_take(struct arena *arena, const struct catalog *catalog, const struct rpc *rpc,
                          uint64_t repair_after_ms)
{
    const Pb__Directory *directory = rpc_directory(rpc);
    struct census census = {ARENA_ARRAY(arena, struct resident, directory->n_nodes), 0};
    for (; census.count < directory->n_nodes; census.count++)
        census.residents[census.count] =
            resident_of(catalog, rpc, directory->nodes[census.count], repair_after_ms);
    MAP_EACH (partition, &catalog->partitions, struct partition) {
        const Pb__PartitionRecord *record = partition->record;
        const Pb__Membership *members = record_future(record);
        uint64_t bytes = survey_summary(partition, rpc).item_bytes;
        for (size_t i = 0; i < members->n_members; i++) {
            struct resident *resident = census_find(&census, members->members[i]->node);
            if (!resident)
                continue;
            resident->replicas++;
            resident->bytes += bytes;
            resident->leaders += resident->id == record->leader && record->id != CATALOG_PARTITION;
            resident->moves += !membership_find(record->members, resident->id);
        }
    }
    return census;
}

struct resident *census_pick(const struct census *census, size_t zone)
{
    struct resident *best = NULL;
    for (size_t i = 0; i < census->count; i++) {
        struct resident *resident = &census->residents[i];
        if (resident->zone == zone && resident->standing != STANDING_LEAVING &&
            (!best || resident->standing < best->standing ||
             (resident->standing == best->standing && resident->replicas < best->replicas)))
            best = resident;
    }
    return best;
}

struct resident *census_pick_leader(const struct census *census, const Pb__Membership *members,
                                    uint64_t except)
{
    struct resident *best = NULL;
    for (size_t i = 0; i < members->n_members; i++) {
        struct resident *resident = census_find(census, members->members[i]->node);
        if (resident && resident->id != except &&
            (!best || resident->standing < best->standing ||
             (resident->standing == best->standing && resident->leaders < best->leaders)))
            best = resident;
    }
    return best;
}

struct resident *census_member_in(const struct census *census, const Pb__Membership *members,
                                  size_t zone)
{
    return census_find(census, members->members[zone]->node);
}

bool census_can_move(const struct census *census, const Pb__PartitionRecord *record)
{
    size_t up = 0;
    for (size_t zone = 0; zone < ZONE_COUNT; zone++) {
        const struct resident *resident = census_member_in(census, record->members, zone);
        if (!resident)
            return false; /* we have yet to hear of it */
        up += resident->up;
    }
    return up >= ZONE_COUNT - 1;
}

Pb__PartitionRecord census_move(struct census *census, struct arena *arena,
                                const Pb__PartitionRecord *record, uint64_t bytes,
                                struct resident *to)
{
    struct resident *from = census_member_in(census, record->members, to->zone);
    Pb__PartitionRecord moved = *record;
    moved.goal = message_copy(arena, record->members);
    moved.goal->generation++;
    moved.goal_zone = (uint32_t)to->zone;
    moved.goal->members[to->zone]->node = to->id;
    moved.goal->members[to->zone]->replica = moved.next_replica++;
    from->replicas--;
    from->bytes -= bytes;
    to->replicas++;
    to->bytes += bytes;
    to->moves++;
    if (record->leader == from->id) {
        moved.leader = to->id;
        from->leaders -= record->id != CATALOG_PARTITION;
        to->leaders += record->id != CATALOG_PARTITION;
    }
    return moved;
}

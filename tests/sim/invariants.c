#include "sim/invariants.h"

#include "base/memory.h"
#include "item/item.h"
#include "item/key.h"
#include "partition/contents.h"

#include <xxhash.h>

enum {
    SETTLE_MS = 120000,
    SETTLE_STEP_MS = 500,
};

struct look {
    struct cluster *cluster;
    struct watch *watch;
    size_t node;
};

static uint64_t mix_bytes(uint64_t digest, struct bytes run)
{
    return XXH3_64bits_withSeed(run.data, run.size, digest);
}

static uint64_t state_digest(const Pb__ReplicaState *state)
{
    SCOPED_ARENA(arena);
    uint64_t digest =
        mix_bytes(random_mix(state->floor_ms) + state->dropped, from_field(state->start));
    digest = mix_bytes(digest, from_field(state->end));
    digest = mix_bytes(digest, message_pack(&arena, state->membership));
    for (size_t i = 0; i < state->n_feeds; i++)
        digest = mix_bytes(digest, message_pack(&arena, state->feeds[i]));
    for (size_t i = 0; i < state->n_sources; i++)
        digest = mix_bytes(digest, message_pack(&arena, state->sources[i]));
    return mix_bytes(digest + state->shard_ms, message_pack(&arena, state->progress));
}

/* Returns whether `value` is what was first seen under that key. */
static bool agrees(struct map *seen, uint64_t partition, uint64_t at, uint64_t value)
{
    WORLD_OUTSIDE();
    uint64_t key = random_mix(partition) + at;
    void *mark = (void *)(uintptr_t)(value | 1); // NOLINT(performance-no-int-to-ptr): a number
    if (!map_get(seen, key))
        map_put(seen, key, mark);
    return map_get(seen, key) == mark;
}

static void watch_worker(struct placement *placement, void *context)
{
    const struct look *look = context;
    MAP_EACH (replica, replicas_all(placement_replicas(placement)), struct replica) {
        const Pb__ReplicaState *state = replica_state(replica);
        uint64_t term = group_reign(replica_group(replica));
        if (term && !agrees(&look->watch->leaders, state->partition, term, 2 * state->replica))
            cluster_fail(look->cluster, "partition %" PRIu64 " has two leaders in term %" PRIu64,
                         state->partition, term);
        uint64_t held_index = contents_held_index(replica_contents(replica));
        if (held_index && held_index <= wal_state(group_log(replica_group(replica)))->base_index)
            cluster_fail(look->cluster,
                         "partition %" PRIu64
                         " holds back rows of entries that its log has dropped",
                         state->partition);
        if (!agrees(&look->watch->entries, state->partition, state->progress->applied_index,
                    state_digest(state)))
            cluster_fail(look->cluster,
                         "replicas of partition %" PRIu64 " differ at index %" PRIu64,
                         state->partition, state->progress->applied_index);
    }
}

bool invariants_watch(struct cluster *cluster, struct watch *watch)
{
    for (size_t node = 0; node < cluster->node_count; node++)
        cluster_inspect(cluster, node, watch_worker, &(struct look){cluster, watch, node});
    return !cluster->failure[0];
}

void watch_free(struct watch *watch)
{
    map_free(&watch->leaders);
    map_free(&watch->entries);
}

struct totals {
    uint64_t digest, rows, bytes;
};

static bool add_row(void *context, struct bytes key, struct bytes value)
{
    struct totals *totals = context;
    totals->digest = mix_bytes(mix_bytes(totals->digest, key), value);
    totals->rows++;
    totals->bytes +=
        key_table_id(key) > CATALOG_TABLE && key.data[0] < SPACE_COLLECTIONS ? item_size(value) : 0;
    return true;
}

static struct totals totals_of(struct placement *placement, struct range range)
{
    struct totals totals = {0};
    kv_scan(
        replicas_kv(placement_replicas(placement)),
        &(struct kv_scan){.reach = KV_BULK, .range = range, .visit = add_row, .context = &totals});
    return totals;
}

/* One pass over the cluster. `unsettled` says what is not yet as it must become. */
struct audit {
    struct cluster *cluster;
    size_t node;
    struct map seen; /* by partition: a digest */
    uint64_t version;
    uint64_t rows_in_replicas, rows_in_store;
    uint64_t own_rows, own_rows_allowed; /* each replica's state, progress and sources */
    const char *unsettled;
    uint64_t partition;
};

static void expect(struct audit *audit, bool holds, uint64_t partition, const char *otherwise)
{
    if (holds || audit->unsettled)
        return;
    audit->unsettled = otherwise;
    audit->partition = partition;
}

static bool same_members(const Pb__Membership *actual, const Pb__Membership *listed)
{
    for (size_t i = 0; i < listed->n_members; i++) {
        const Pb__Member *member = membership_find(actual, listed->members[i]->node);
        if (!member || member->standby || member->replica != listed->members[i]->replica)
            return false;
    }
    return actual->n_members == listed->n_members;
}

static bool tallies_are_true(struct placement *placement, const Pb__ReplicaState *state)
{
    SCOPED_ARENA(arena);
    struct tallies kept = {0};
    tallies_add(&kept, state->progress->tallies, state->progress->n_tallies, 1);
    for (enum space space = SPACE_FIRST_LOCAL_INDEX; space < SPACE_COLLECTIONS; space++) {
        struct totals found = totals_of(placement, space_range(&arena, space, state_range(state)));
        const struct tally *tally = tallies_of_space(&kept, space);
        if (found.rows != (uint64_t)tally->count || found.bytes != (uint64_t)tally->bytes)
            return false;
    }
    return true;
}

static void audit_replica(struct audit *audit, struct placement *placement, struct replica *replica)
{
    const Pb__ReplicaState *state = replica_state(replica);
    uint64_t id = state->partition;
    expect(audit, !contents_held_index(replica_contents(replica)), id,
           "it never writes back the rows that it holds");
    const struct partition *listed = map_get(&placement_catalog(placement)->partitions, id);
    struct totals totals = totals_of(placement, state_range(state));
    audit->rows_in_replicas += totals.rows;
    SCOPED_ARENA(arena);
    struct spans spans = state_spans(&arena, state);
    uint64_t digest = totals.digest;
    for (size_t i = 1; i < spans.count; i++) {
        struct totals more = totals_of(placement, spans.ranges[i]);
        audit->rows_in_replicas += more.rows;
        digest = random_mix(digest) + more.digest;
    }
    struct range index_lanes = {lane_key(&arena, id, STREAM_LANE + 1, (struct lane_place){0}),
                                spans.ranges[spans.count - 1].end};
    expect(audit, !state->progress->backlog_bytes && !totals_of(placement, index_lanes).rows, id,
           "its indexes' lanes do not empty");
    for (size_t i = 0; i < state->n_feeds; i++)
        expect(audit,
               !state->feeds[i]->filling && !state->feeds[i]->awaits &&
                   state->feeds[i]->kind != PB__FEED__KIND__RETIRED,
               id, "a feed is held up");
    expect(audit, !totals_of(placement, space_range(&arena, SPACE_MARKS, state_range(state))).rows,
           id, "an item stays marked");
    expect(audit,
           !audit->cluster->forgets_soon ||
               !totals_of(placement, space_range(&arena, SPACE_RECEIPTS, state_range(state))).rows,
           id, "a receipt is never deleted");
    audit->own_rows_allowed += 2 + state->n_sources;
    expect(audit, listed && record_has_node(listed->record, rpc_self(placement_rpc(placement))), id,
           "a node keeps a replica that is not its own");
    expect(audit, agrees(&audit->seen, id, 0, digest ^ state_digest(state)), id,
           "the replicas differ");
    expect(audit,
           id == CATALOG_PARTITION || (totals.rows == state->progress->item_count &&
                                       totals.bytes == state->progress->item_bytes),
           id, "its totals are not those of its items");
    expect(audit, tallies_are_true(placement, state), id,
           "its tallies are not those of its local indexes");
    if (!listed)
        return;
    expect(audit, same_members(state->membership, listed->record->members), id,
           "its members are not the catalog's");
    expect(audit,
           range_covers(state_range(state), record_range(listed->record)) &&
               range_covers(record_range(listed->record), state_range(state)),
           id, "its range is not the catalog's");
}

static void audit_record(struct audit *audit, struct placement *placement,
                         const Pb__PartitionRecord *record)
{
    const struct rpc *rpc = placement_rpc(placement);
    const struct catalog *catalog = placement_catalog(placement);
    const Pb__Table *table = catalog_table(catalog, record->table);
    expect(audit,
           !record->split && !record->goal && !record->unborn &&
               (!table || table->state == PB__TABLE__STATE__ACTIVE),
           record->id, "an operation is still under way");
    expect(audit,
           !record_has_node(record, rpc_self(rpc)) ||
               rpc_worker_of(rpc, record->id) != rpc_worker(rpc) ||
               replicas_find(placement_replicas(placement), record->id),
           record->id, "a node lacks its replica");
    expect(audit, !record->rebuilds || audit->cluster->tampered, record->id,
           "a sound replica was rebuilt");
    expect(audit, record->members->n_members == ZONE_COUNT, record->id,
           "it has other than three members");
    for (size_t zone = 0; zone < record->members->n_members; zone++) {
        const Pb__Node *node = rpc_node(rpc, record->members->members[zone]->node);
        expect(audit, node && node->zone[0] == (char)('a' + zone) && node->stores, record->id,
               "it breaks the zone rule");
        expect(audit, node && rpc_is_up(rpc, node->id), record->id,
               "a member is down, and not replaced");
    }
    struct bytes end = from_field(record->end);
    const struct partition *next = catalog_locate(catalog, record->table, end, false);
    expect(audit,
           key_table_id(end) != record->table || bytes_equal(from_field(next->record->start), end),
           record->id, "the next partition does not start where it ends");
}

static void audit_worker(struct placement *placement, void *context)
{
    struct audit *audit = context;
    const struct catalog *catalog = placement_catalog(placement);
    expect(audit, catalog->version && (!audit->version || audit->version == catalog->version), 0,
           "the catalogs differ");
    audit->version = catalog->version;
    MAP_EACH (partition, &catalog->partitions, struct partition)
        audit_record(audit, placement, partition->record);
    MAP_EACH (replica, replicas_all(placement_replicas(placement)), struct replica)
        audit_replica(audit, placement, replica);
    SCOPED_ARENA(arena);
    struct range items = {key_table_range(&arena, CATALOG_TABLE).start, BYTES("\xff")};
    audit->rows_in_store = totals_of(placement, items).rows;
    audit->own_rows = totals_of(placement, key_table_range(&arena, 0)).rows;
}

bool invariants_settle(struct cluster *cluster)
{
    for (uint64_t waited_ms = 0;; waited_ms += SETTLE_STEP_MS) {
        struct audit audit = {.cluster = cluster};
        for (; audit.node < cluster->node_count && !audit.unsettled; audit.node++) {
            audit.rows_in_replicas = audit.rows_in_store = audit.own_rows = audit.own_rows_allowed =
                0;
            cluster_inspect(cluster, audit.node, audit_worker, &audit);
            expect(&audit,
                   audit.rows_in_store == audit.rows_in_replicas &&
                       audit.own_rows <= audit.own_rows_allowed,
                   0, "the store has rows of no replica");
        }
        map_free(&audit.seen);
        if (!audit.unsettled)
            return true;
        if (waited_ms >= SETTLE_MS)
            return cluster_fail(cluster, "on %s, partition %" PRIu64 ": %s",
                                cluster->nodes[audit.node - 1].config.name, audit.partition,
                                audit.unsettled);
        world_run(cluster->world, SETTLE_STEP_MS);
    }
}

struct listing {
    struct cluster *cluster;
    const char *table;
    struct placed *placed;
    size_t room, count;
    size_t node;
};

static size_t place_of(const struct cluster *cluster, const Pb__Node *node)
{
    size_t place = 0;
    while (place < SIM_NODES_MAX &&
           (!node || strcmp(cluster->nodes[place].config.name, node->name) != 0))
        place++;
    return place;
}

static void list_partitions(struct placement *placement, void *context)
{
    struct listing *listing = context;
    const struct catalog *catalog = placement_catalog(placement);
    const struct table *table =
        listing->table ? catalog_table_named(catalog, listing->table) : NULL;
    const struct layout *layout =
        map_get(&catalog->layouts, table ? table->definition->id : CATALOG_TABLE);
    if (listing->count || !layout || (listing->table && !table))
        return;
    for (; listing->count < MIN(layout->count, listing->room); listing->count++) {
        const Pb__PartitionRecord *record = layout->partitions[listing->count]->record;
        struct placed *placed = &listing->placed[listing->count];
        *placed = (struct placed){record->id, .leader = SIM_NODES_MAX,
                                  .busy = record->split || record->goal};
        for (size_t zone = 0; zone < ZONE_COUNT; zone++)
            placed->nodes[zone] =
                place_of(listing->cluster,
                         rpc_node(placement_rpc(placement), record->members->members[zone]->node));
    }
}

static void find_leaders(struct placement *placement, void *context)
{
    const struct listing *listing = context;
    for (size_t i = 0; i < listing->count; i++) {
        const struct replica *replica =
            replicas_find(placement_replicas(placement), listing->placed[i].id);
        if (replica && group_reign(replica_group(replica)))
            listing->placed[i].leader = listing->node;
    }
}

size_t cluster_partitions(struct cluster *cluster, const char *table, struct placed *placed,
                          size_t room)
{
    struct listing listing = {cluster, table, placed, room, 0, 0};
    for (size_t node = 0; node < cluster->node_count && !listing.count; node++)
        cluster_inspect(cluster, node, list_partitions, &listing);
    for (; listing.node < cluster->node_count; listing.node++)
        cluster_inspect(cluster, listing.node, find_leaders, &listing);
    return listing.count;
}

static void describe_members(struct buffer *text, const char *title,
                             const Pb__Membership *membership, const struct rpc *rpc)
{
    for (size_t i = 0; membership && i < membership->n_members; i++) {
        const Pb__Member *member = membership->members[i];
        const Pb__Node *node = rpc_node(rpc, member->node);
        buffer_format(text, "%s %s/%" PRIu64 "%s%s", i ? "" : title, node ? node->name : "?",
                      member->replica, member->standby ? "(standby)" : "",
                      rpc_is_up(rpc, member->node) ? "" : "(down)");
    }
}

static void describe_worker(struct placement *placement, void *context)
{
    struct cluster *cluster = context;
    const struct rpc *rpc = placement_rpc(placement);
    const struct catalog *catalog = placement_catalog(placement);
    MAP_EACH (replica, replicas_all(placement_replicas(placement)), struct replica) {
        const Pb__ReplicaState *state = replica_state(replica);
        const struct wal_state *log = wal_state(group_log(replica_group(replica)));
        const struct partition *listed = map_get(&catalog->partitions, state->partition);
        SCOPED_BUFFER(text);
        describe_members(&text, "; applied", state->membership, rpc);
        describe_members(&text, "; listed", listed ? listed->record->members : NULL, rpc);
        describe_members(&text, "; goal", listed ? listed->record->goal : NULL, rpc);
        world_log(cluster->world,
                  "%s, catalog %" PRIu64 ": partition %" PRIu64 "%s term %" PRIu64 ", log %" PRIu64
                  " to %" PRIu64 ", applied %" PRIu64 "%.*s",
                  rpc_node(rpc, rpc_self(rpc))->name, catalog->version, state->partition,
                  group_reign(replica_group(replica)) ? " leads" : "", log->term, log->base_index,
                  log->last_index, state->progress->applied_index,
                  BYTES_FORMAT(buffer_bytes(&text)));
    }
}

void cluster_describe(struct cluster *cluster)
{
    for (size_t node = 0; node < cluster->node_count; node++)
        cluster_inspect(cluster, node, describe_worker, cluster);
}

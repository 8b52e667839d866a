/* The coordinator's part in the table calls. */
#include "placement/coordinator.h"

#include "item/key.h"

void tables_list(struct petition *petition)
{
    const struct catalog *catalog = &petition->reign->catalog;
    Pb__CoordinatorAnswer *answer = &petition->answer;
    size_t place = catalog_place_after(catalog, petition->request->name);
    answer->n_names = MIN(catalog->tables.count - place, petition->request->limit);
    answer->more = place + answer->n_names < catalog->tables.count;
    answer->names = ARENA_ARRAY(&petition->arena, char *, answer->n_names);
    for (size_t i = 0; i < answer->n_names; i++)
        answer->names[i] = catalog->sorted[place + i]->definition->name;
}

static void describe(struct petition *petition, const Pb__Table *table)
{
    const struct reign *reign = petition->reign;
    petition->answer.table = message_copy(&petition->arena, table);
    const struct layout *layout = map_get(&reign->catalog.layouts, table->id);
    for (size_t i = 0; layout && i < layout->count; i++) {
        struct summary summary = survey_summary(layout->partitions[i], reign->rpc);
        petition->answer.item_count += summary.item_count;
        petition->answer.item_bytes += summary.item_bytes;
    }
}

void tables_describe(struct petition *petition)
{
    const struct table *table =
        catalog_table_named(&petition->reign->catalog, petition->request->name);
    if (table)
        describe(petition, table->definition);
    else
        petition_fail(petition, ERROR_RESOURCE_NOT_FOUND, "Requested resource not found");
}

/* A zone with no node in service still gets its replica, on a node that may yet come back. */
static struct resident *home_in(const struct census *census, size_t zone)
{
    struct resident *home = census_pick(census, zone);
    for (size_t i = 0; !home && i < census->count; i++)
        if (census->residents[i].zone == zone && census->residents[i].replicas)
            home = &census->residents[i];
    return home;
}

static void add_partition(struct rows *rows, struct census *census, Pb__PartitionRecord record)
{
    Pb__Member members[ZONE_COUNT];
    Pb__Member *pointers[ZONE_COUNT];
    Pb__Membership membership = PB__MEMBERSHIP__INIT;
    membership.members = pointers;
    membership.n_members = ZONE_COUNT;
    for (size_t zone = 0; zone < ZONE_COUNT; zone++) {
        struct resident *home = home_in(census, zone);
        home->replicas++;
        pb__member__init(pointers[zone] = &members[zone]);
        members[zone].replica = zone + 1;
        members[zone].node = home->id;
    }
    struct resident *leader = census_pick_leader(census, &membership, 0);
    leader->leaders++;
    record.members = &membership;
    record.leader = leader->id;
    record.next_replica = ZONE_COUNT + 1;
    record.pristine = true;
    rows_put_partition(rows, &record);
}

static bool may_create(struct petition *petition, const struct census *census)
{
    const struct reign *reign = petition->reign;
    const Pb__CoordinatorRequest *request = petition->request;
    const struct table *existing = catalog_table_named(&reign->catalog, request->table->name);
    if (existing &&
        bytes_equal(from_field(existing->definition->uuid), from_field(request->table->uuid)))
        describe(petition, existing->definition); /* an earlier attempt made it */
    else if (request->repeated && reign->catalog.last_deletion > request->version)
        petition_fail(petition, ERROR_INTERNAL,
                      "The coordinator changed, and the table may have been created and deleted");
    else if (existing)
        petition_fail(petition, ERROR_RESOURCE_IN_USE, "Table already exists: %s",
                      request->table->name);
    else if (reign->catalog.tables.count >= MAX_TABLES)
        petition_fail(petition, ERROR_LIMIT_EXCEEDED,
                      "Subscriber limit exceeded: There is a limit of %d tables", MAX_TABLES);
    else if (reign->catalog.bytes >= MAX_CATALOG_BYTES)
        petition_fail(
            petition, ERROR_LIMIT_EXCEEDED,
            "Subscriber limit exceeded: The cluster has as many partitions as it can list");
    else if (!home_in(census, 0) || !home_in(census, 1) || !home_in(census, 2))
        petition_fail(petition, ERROR_UNAVAILABLE, "No storage node is known in one of the zones");
    else
        return true;
    return false;
}

void tables_create(struct amendment *amendment, struct reign *reign, struct catalog *head,
                   struct rows *rows)
{
    struct petition *petition = petition_of(amendment);
    struct census census = reign_census(reign, rows->arena);
    if (!petition->request->table || !may_create(petition, &census))
        return;
    Pb__Table table = *petition->request->table;
    table.id = head->next_table++;
    table.state = PB__TABLE__STATE__ACTIVE;
    table.created_ms = host_wall_ms(loop_host(petition->flow.loop));
    table.schema_version = 1;
    rows_put_table(rows, &table);
    uint64_t count = reign->options->initial_partitions;
    for (uint64_t slice = 0; slice < count; slice++) {
        struct range range = key_hash_slice(rows->arena, table.id, slice, count);
        Pb__PartitionRecord record = PB__PARTITION_RECORD__INIT;
        record.id = head->next_partition++;
        record.table = table.id;
        record.start = to_field(range.start);
        record.end = to_field(range.end);
        add_partition(rows, &census, record);
    }
    describe(petition, &table);
}

void tables_delete(struct amendment *amendment, struct reign *reign, struct catalog *head,
                   struct rows *rows)
{
    (void)head;
    struct petition *petition = petition_of(amendment);
    const Pb__Table *existing = catalog_table(&reign->catalog, petition->request->id);
    if (!existing)
        return;
    if (existing->settings && existing->settings->deletion_protection) {
        petition_fail(petition, ERROR_VALIDATION,
                      "Resource cannot be deleted as it is currently protected against deletion. "
                      "Disable deletion protection first.");
        return;
    }
    Pb__Table table = *existing;
    table.state = PB__TABLE__STATE__DELETING;
    rows_put_table(rows, &table);
}

bool tables_is_deleted(struct petition *petition)
{
    return !catalog_table(&petition->reign->catalog, petition->request->id);
}

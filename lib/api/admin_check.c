/* Stator.Check: inspects every partition, or those of one table, a few at a time. */
#include "api/admin_tables.h"
#include "api/operation.h"
#include "placement/inspection.h"

enum {
    AT_A_TIME = 16
};

const struct member check_members[] = {
    MEMBER("Table", &name_shape, 0),
    {0},
};

struct subject {
    uint64_t partition;
    const Pb__Table *table; /* NULL for the catalog's own */
};

struct check {
    struct subject *subjects;
    size_t count, done;
    struct inspection inspections[AT_A_TIME];
};

static const char *const verdicts[] = {
    [VERDICT_INCOMPLETE] = "incomplete",
    [VERDICT_EQUAL] = "equal",
    [VERDICT_DIFFERS] = "differs",
};

enum {
    CHECK_LIST,
    CHECK_INSPECT,
    CHECK_REPORT
};

static void add_table(struct request *request, const struct catalog *catalog,
                      const Pb__Table *table)
{
    struct check *check = request->state;
    const struct layout *layout = map_get(&catalog->layouts, table->id);
    for (size_t i = 0; i < layout->count; i++)
        check->subjects[check->count++] =
            (struct subject){layout->partitions[i]->record->id, table};
}

static int check_list(struct flow *flow)
{
    struct request *request = request_of(flow);
    const struct catalog *catalog = placement_catalog(router_placement(request->caller.router));
    struct check *check = request->state = ARENA_NEW(request->arena, struct check);
    check->subjects = ARENA_ARRAY(request->arena, struct subject, catalog->partitions.count);
    const char *name = yyjson_get_str(INPUT(request->input, "Table"));
    if (!catalog->version)
        return error_set(&request->error, ERROR_UNAVAILABLE,
                         "this node has not yet heard from the coordinator");
    if (name && !catalog_table_named(catalog, name))
        return error_set(&request->error, ERROR_RESOURCE_NOT_FOUND, "there is no table %s", name);
    if (!name)
        check->subjects[check->count++].partition = CATALOG_PARTITION;
    struct table_list list = admin_list_tables(request, name);
    for (size_t i = 0; i < list.count; i++)
        add_table(request, catalog, list.tables[i]);
    OUTPUT_OPEN(request_answer(request), "partitions", "[");
    return CHECK_INSPECT;
}

static int check_inspect(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct check *check = request->state;
    TRY(request_check_wanted(request));
    for (size_t i = 0; i < MIN(AT_A_TIME, check->count - check->done); i++)
        inspection_start(&check->inspections[i], router_placement(request->caller.router),
                         check->subjects[check->done + i].partition, flow);
    return CHECK_REPORT;
}

static void write_inspection(struct buffer *json, const struct rpc *rpc,
                             const struct subject *subject, const struct inspection *inspection)
{
    output_begin(json, BYTES("{"));
    OUTPUT_NUMBER(json, "id", subject->partition);
    admin_write_table_names(json, subject->table);
    OUTPUT_NUMBER(json, "log_index", inspection->index);
    OUTPUT_STRING(json, "state", bytes_of_text(verdicts[inspection->verdict]));
    OUTPUT_OPEN(json, "replicas", "[");
    for (const struct finding *finding = inspection->findings;
         finding < inspection->findings + ZONE_COUNT; finding++) {
        const Pb__Node *node = rpc_node(rpc, finding->node);
        output_begin(json, BYTES("{\"node\":"));
        admin_add_text(json, node ? node->name : NULL);
        if (finding->replica)
            buffer_format(json, ",\"checksum\":\"%016" PRIx64 "\"", finding->checksum);
        else
            OUTPUT_OPEN(json, "checksum", "null");
        if (inspection->rebuilt && inspection->rebuilt == finding->node)
            OUTPUT_OPEN(json, "rebuilding", "true");
        buffer_add_byte(json, '}');
    }
    buffer_add(json, BYTES("]}"));
}

static int check_report(struct flow *flow)
{
    struct request *request = request_of(flow);
    struct check *check = request->state;
    struct placement *placement = router_placement(request->caller.router);
    for (size_t i = 0; i < AT_A_TIME && check->done < check->count; i++) {
        const struct subject *subject = &check->subjects[check->done++];
        if (map_get(&placement_catalog(placement)->partitions,
                    subject->partition)) /* or it was deleted */
            write_inspection(request_answer(request), placement_rpc(placement), subject,
                             &check->inspections[i]);
    }
    if (check->done < check->count)
        return CHECK_INSPECT;
    buffer_add_byte(request_answer(request), ']');
    return FLOW_DONE;
}

const struct flow_step check_steps[] = {
    [CHECK_LIST] = {"list", check_list, BIT(CHECK_INSPECT)},
    [CHECK_INSPECT] = {"inspect", check_inspect, BIT(CHECK_REPORT)},
    [CHECK_REPORT] = {"report", check_report, BIT(CHECK_INSPECT) | BIT(FLOW_DONE)},
};

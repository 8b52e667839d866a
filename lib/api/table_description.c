#include "api/table_description.h"

#include "api/table_definition.h"
#include "catalog.pb-c.h"
#include "stream/label.h"

#include <inttypes.h>

/* What DynamoDB reports for a new on-demand table. */
enum {
    ON_DEMAND_WARM_READS = 12000,
    ON_DEMAND_WARM_WRITES = 4000,
};

static struct bytes state_name(Pb__Table__State state)
{
    return state == PB__TABLE__STATE__CREATING   ? BYTES("CREATING")
           : state == PB__TABLE__STATE__DELETING ? BYTES("DELETING")
           : state == PB__TABLE__STATE__UPDATING ? BYTES("UPDATING")
                                                 : BYTES("ACTIVE");
}

void description_write_seconds(struct buffer *json, uint64_t time_ms)
{
    buffer_format(json, "%" PRIu64 ".%03" PRIu64, time_ms / 1000, time_ms % 1000);
}

static void write_uuid(struct buffer *json, struct bytes uuid)
{
    buffer_add_byte(json, '"');
    for (size_t i = 0; i < uuid.size; i++)
        buffer_format(json, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
                      uuid.data[i]);
    buffer_add_byte(json, '"');
}

static void open_attribute(struct buffer *json, const Pb__KeyAttribute *attribute)
{
    output_begin(json, BYTES("{"));
    OUTPUT_STRING(json, "AttributeName", from_field(attribute->name));
}

static void write_definitions(struct buffer *json, const Pb__TableSettings *settings)
{
    OUTPUT_OPEN(json, "AttributeDefinitions", "[");
    for (size_t i = 0; i < settings->n_definitions; i++) {
        const Pb__KeyAttribute *attribute = settings->definitions[i];
        open_attribute(json, attribute);
        buffer_format(json, ",\"AttributeType\":\"%s\"}",
                      key_type_names[attribute->type - PB__KEY_TYPE__KEY_TYPE_STRING]);
    }
    buffer_add_byte(json, ']');
}

void description_write_key(struct buffer *json, const Pb__KeySchema *key)
{
    OUTPUT_OPEN(json, "KeySchema", "[");
    for (size_t i = 0; i < key->n_partition + key->n_sort; i++) {
        bool hash = i < key->n_partition;
        open_attribute(json, hash ? key->partition[i] : key->sort[i - key->n_partition]);
        buffer_format(json, ",\"KeyType\":\"%s\"}", hash ? "HASH" : "RANGE");
    }
    buffer_add_byte(json, ']');
}

/* `provisioned` is NULL on demand. Terraform waits for WarmThroughput to be ACTIVE. */
static void write_throughput(struct buffer *json, const Pb__Throughput *provisioned)
{
    uint64_t reads = provisioned ? (uint64_t)provisioned->read_units : 0;
    uint64_t writes = provisioned ? (uint64_t)provisioned->write_units : 0;
    OUTPUT_OPEN(json, "ProvisionedThroughput", "{\"NumberOfDecreasesToday\":0");
    OUTPUT_NUMBER(json, "ReadCapacityUnits", reads);
    OUTPUT_NUMBER(json, "WriteCapacityUnits", writes);
    buffer_add_byte(json, '}');
    OUTPUT_OPEN(json, "WarmThroughput", "{\"Status\":\"ACTIVE\"");
    OUTPUT_NUMBER(json, "ReadUnitsPerSecond", provisioned ? reads : ON_DEMAND_WARM_READS);
    OUTPUT_NUMBER(json, "WriteUnitsPerSecond", provisioned ? writes : ON_DEMAND_WARM_WRITES);
    buffer_add_byte(json, '}');
}

static void write_projection(struct buffer *json, const Pb__Index *index)
{
    OUTPUT_OPEN(json, "Projection", "{");
    OUTPUT_STRING(json, "ProjectionType", bytes_of_text(projection_names[index->projection]));
    if (index->n_included) {
        OUTPUT_OPEN(json, "NonKeyAttributes", "[");
        for (size_t i = 0; i < index->n_included; i++) {
            output_separate(json);
            json_add_string(json, from_field(index->included[i]));
        }
        buffer_add_byte(json, ']');
    }
    buffer_add_byte(json, '}');
}

/* A local index's rows are not counted apart from its table's, so it reports none. */
static void write_index_size(struct buffer *json, const Pb__CoordinatorAnswer *description,
                             const Pb__Index *index)
{
    Pb__IndexSize size = PB__INDEX_SIZE__INIT;
    for (size_t i = 0; description && i < description->n_index_sizes; i++)
        if (description->index_sizes[i]->table == index->table)
            size = *description->index_sizes[i];
    OUTPUT_NUMBER(json, "IndexSizeBytes", size.item_bytes);
    OUTPUT_NUMBER(json, "ItemCount", size.item_count);
}

static void write_index_status(struct buffer *json, const Pb__Table *table, const Pb__Index *index)
{
    Pb__Table__State state =
        table->state == PB__TABLE__STATE__UPDATING ? PB__TABLE__STATE__ACTIVE : table->state;
    bool fills = state == PB__TABLE__STATE__ACTIVE && index->filling_since;
    OUTPUT_STRING(json, "IndexStatus", state_name(fills ? PB__TABLE__STATE__CREATING : state));
    if (fills)
        OUTPUT_OPEN(json, "Backfilling", "true");
}

static void write_index(struct request *request, const struct table_reply *reply,
                        const Pb__Index *index)
{
    const Pb__Table *table = reply->table;
    struct buffer *json = request_answer(request);
    const char *arn = arena_format(request->arena, "%s%s/index/%s", request->arn_prefix,
                                   table->name, index->name);
    output_begin(json, BYTES("{"));
    OUTPUT_STRING(json, "IndexName", bytes_of_text(index->name));
    OUTPUT_STRING(json, "IndexArn", bytes_of_text(arn));
    description_write_key(json, index->key);
    write_projection(json, index);
    write_index_size(json, reply->description, index);
    if (index->global) {
        write_index_status(json, table, index);
        write_throughput(json, index->provisioned);
    }
    buffer_add_byte(json, '}');
}

static void write_indexes(struct request *request, const struct table_reply *reply, bool global)
{
    const Pb__Table *table = reply->table;
    struct buffer *json = request_answer(request);
    size_t written = 0;
    for (size_t i = 0; i < table->schema->n_indexes; i++) {
        const Pb__Index *index = table->schema->indexes[i];
        if ((bool)index->global != global)
            continue;
        if (!written++)
            buffer_format(json, ",\"%sSecondaryIndexes\":[", global ? "Global" : "Local");
        write_index(request, reply, index);
    }
    if (written)
        buffer_add_byte(json, ']');
}

static void write_settings(struct buffer *json, const Pb__Table *table)
{
    const Pb__TableSettings *settings = table->settings;
    write_definitions(json, settings);
    write_throughput(json, settings->provisioned);
    if (!settings->provisioned) {
        OUTPUT_OPEN(json, "BillingModeSummary", "{\"BillingMode\":\"PAY_PER_REQUEST\"");
        OUTPUT_NAME(json, "LastUpdateToPayPerRequestDateTime");
        description_write_seconds(json, table->created_ms);
        buffer_add_byte(json, '}');
    }
    if (settings->table_class[0]) {
        OUTPUT_OPEN(json, "TableClassSummary", "{");
        OUTPUT_STRING(json, "TableClass", bytes_of_text(settings->table_class));
        buffer_add_byte(json, '}');
    }
    OUTPUT_NAME(json, "DeletionProtectionEnabled");
    buffer_add(json, settings->deletion_protection ? BYTES("true") : BYTES("false"));
}

/* A stream that was switched off is still the latest. */
static void write_stream(struct request *request, const Pb__Table *table)
{
    struct buffer *json = request_answer(request);
    const Pb__Stream *stream = table->schema->stream;
    if (stream) {
        OUTPUT_OPEN(json, "StreamSpecification", "{\"StreamEnabled\":true");
        OUTPUT_STRING(json, "StreamViewType", bytes_of_text(stream_view_names[stream->view]));
        buffer_add_byte(json, '}');
    } else if (table->n_closed_streams) {
        stream = table->closed_streams[table->n_closed_streams - 1];
    } else {
        return;
    }
    const char *arn =
        stream_arn(request->arena, request->arn_prefix, table->name, stream->created_ms);
    OUTPUT_STRING(json, "LatestStreamArn", bytes_of_text(arn));
    OUTPUT_STRING(json, "LatestStreamLabel",
                  bytes_of_text(stream_label(request->arena, stream->created_ms)));
}

void table_description_write(struct request *request, const char *name,
                             const struct table_reply *reply)
{
    const Pb__Table *table = reply->table;
    const char *arn = arena_format(request->arena, "%s%s", request->arn_prefix, table->name);
    struct buffer *json = request_answer(request);
    output_key(json, bytes_of_text(name));
    buffer_add_byte(json, '{');
    OUTPUT_STRING(json, "TableName", bytes_of_text(table->name));
    OUTPUT_STRING(json, "TableArn", bytes_of_text(arn));
    OUTPUT_NAME(json, "TableId");
    write_uuid(json, from_field(table->uuid));
    OUTPUT_STRING(json, "TableStatus", state_name(table->state));
    OUTPUT_NAME(json, "CreationDateTime");
    description_write_seconds(json, table->created_ms);
    OUTPUT_NUMBER(json, "ItemCount", reply->item_count);
    OUTPUT_NUMBER(json, "TableSizeBytes", reply->item_bytes);
    description_write_key(json, table->schema->key);
    write_settings(json, table);
    write_indexes(request, reply, false);
    write_indexes(request, reply, true);
    write_stream(request, table);
    buffer_add_byte(json, '}');
}

#include "api/collection_metrics.h"

#include "item/schema.h"
#include "partition/spaces.h"

#include <inttypes.h>

bool collection_metrics_are_wanted(const struct request *request, const Pb__Table *table)
{
    return schema_has_local_index(table->schema) &&
           INPUT_IS(INPUT(request->input, "ReturnItemCollectionMetrics"), "SIZE");
}

void collection_metrics_write(struct request *request, const Pb__Table *table,
                              struct bytes attributes, const Pb__WriteResult *result)
{
    Pb__KeySchema partition_key = *table->schema->key;
    partition_key.n_sort = 0;
    uint64_t gigabytes = result->collection_bytes / GIB;
    struct buffer *json = request_answer(request);
    buffer_add_byte(json, '{');
    OUTPUT_ITEM(json, "ItemCollectionKey",
                schema_key_attributes(request->arena, &partition_key, attributes));
    buffer_format(json, ",\"SizeEstimateRangeGB\":[%" PRIu64 ".0,%" PRIu64 ".0]}", gigabytes,
                  gigabytes + 1);
}

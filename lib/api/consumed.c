#include "api/consumed.h"

const struct shape consumed_shape = {.choices = CHOICES("INDEXES", "TOTAL", "NONE")};

bool consumed_is_wanted(const struct request *request)
{
    yyjson_val *asked = INPUT(request->input, "ReturnConsumedCapacity");
    return asked && !INPUT_IS(asked, "NONE");
}

static void write_units(struct buffer *json, uint64_t halves)
{
    OUTPUT_NUMBER(json, "CapacityUnits", halves / 2);
    buffer_add(json, halves % 2 ? BYTES(".5") : BYTES(".0"));
}

void consumed_write(struct request *request, yyjson_val *table, uint64_t halves)
{
    struct buffer *json = request_answer(request);
    buffer_add_byte(json, '{');
    OUTPUT_STRING(json, "TableName", json_bytes(table));
    write_units(json, halves);
    if (INPUT_IS(INPUT(request->input, "ReturnConsumedCapacity"), "INDEXES")) {
        OUTPUT_OPEN(json, "Table", "{");
        write_units(json, halves);
        buffer_add_byte(json, '}');
    }
    buffer_add_byte(json, '}');
}

void consumed_report(struct request *request, uint64_t halves)
{
    if (!consumed_is_wanted(request))
        return;
    OUTPUT_NAME(request_answer(request), "ConsumedCapacity");
    consumed_write(request, INPUT(request->input, "TableName"), halves);
}

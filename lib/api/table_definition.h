/* From CreateTable's members to a table's definition. */
#pragma once

#include "api/member.h"
#include "schema.pb-c.h"

enum {
    LOCAL_INDEXES_MAX = 5,
    GLOBAL_INDEXES_MAX = 20,
    INDEX_KEY_PARTS_MAX = 4, /* of each half of a global index's key */
};

/* DynamoDB's name for each Index.Projection, and then NULL. */
extern const char *const projection_names[];

/* Fills in the schema and the settings. `input` has been checked against create_table_members. */
int table_definition_parse(struct arena *arena, yyjson_val *input, Pb__Table *table,
                           struct error *error);

/* The members that item operations share: expressions, their placeholders, and the legacy
 * parameters that expressions replaced. */
#pragma once

#include "api/request.h"
#include "expr/expr.h"

/* A member's place in this array tells which expression it is. */
extern const struct shape expression_shapes[EXPR_KIND_COUNT];
extern const struct shape attribute_names_shape, conditional_operator_shape, metrics_shape;

#define TABLE_MEMBER MEMBER("TableName", &table_name_shape, MEMBER_REQUIRED | MEMBER_DECISIVE)
#define EXPRESSION_MEMBER(name, kind) MEMBER(name, &expression_shapes[kind], MEMBER_EXPRESSION)
#define NAMES_MEMBER MEMBER("ExpressionAttributeNames", &map_shape, 0)
#define VALUES_MEMBER MEMBER("ExpressionAttributeValues", &map_shape, 0)
#define METRICS_MEMBER MEMBER("ReturnItemCollectionMetrics", &metrics_shape, 0)
#define LEGACY_MEMBER(name, shape) MEMBER(name, shape, MEMBER_LEGACY | MEMBER_UNBUILT)
#define OPERATOR_MEMBER LEGACY_MEMBER("ConditionalOperator", &conditional_operator_shape)
#define PROJECTION_MEMBERS                                                                         \
    LEGACY_MEMBER("AttributesToGet", &attribute_names_shape),                                      \
        EXPRESSION_MEMBER("ProjectionExpression", EXPR_PROJECTION)

/* Gathers the expressions of an object that was checked against `members`. Refuses them beside
 * legacy parameters, and refuses placeholders that come without them. */
int item_input_expressions(const struct member *members, yyjson_val *object,
                           struct expr_source *source, struct error *error);

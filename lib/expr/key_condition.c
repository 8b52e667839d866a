#include "expr/key_condition.h"

#include "expr/fault.h"
#include "item/key.h"
#include "item/schema.h"

/* One test, as if it were written with its attribute first. */
struct key_test {
    enum node_kind kind;    /* NODE_NONE if the attribute has no test */
    struct value low, high; /* the same, except in a BETWEEN */
};

static int invalid_condition(const char *why, struct error *error)
{
    return error_set(error, ERROR_VALIDATION, "Invalid condition in KeyConditionExpression: %s",
                     why);
}

static int check_test(const struct node *test, struct error *error)
{
    size_t paths = 0;
    for (const struct node *operand = test->first; operand; operand = operand->next) {
        if (operand->first)
            return fault_set(error, EXPR_KEY_CONDITION,
                             "KeyConditionExpressions cannot contain nested operations");
        if (operand->path.count > 1)
            return fault_set(error, EXPR_KEY_CONDITION,
                             "KeyConditionExpressions cannot have conditions on nested attributes");
        paths += operand->kind == NODE_PATH;
    }
    if (paths != 1)
        return invalid_condition(paths ? "Multiple attribute names used in one condition"
                                       : "No key attribute specified",
                                 error);
    if (test->first->kind != NODE_PATH &&
        (test->kind == NODE_BETWEEN || test->kind == NODE_BEGINS_WITH))
        return error_set(error, ERROR_VALIDATION,
                         "Invalid condition in KeyConditionExpression: %s operator must have the "
                         "key attribute as its first operand",
                         node_rules[test->kind].name);
    return 0;
}

static int check_shape(const struct node *node, struct error *error)
{
    const uint64_t tests = BIT(NODE_EQUAL) | BIT(NODE_LESS) | BIT(NODE_LESS_OR_EQUAL) |
                           BIT(NODE_GREATER) | BIT(NODE_GREATER_OR_EQUAL) | BIT(NODE_BETWEEN) |
                           BIT(NODE_BEGINS_WITH);
    if (tests & BIT(node->kind))
        return check_test(node, error);
    if (node->kind != NODE_AND)
        return error_set(error, ERROR_VALIDATION,
                         "Invalid operator used in KeyConditionExpression: %s",
                         node_rules[node->kind].name);
    for (const struct node *operand = node->first; operand; operand = operand->next)
        TRY(check_shape(operand, error));
    return 0;
}

int key_condition_check(const struct program *program, struct error *error)
{
    TRY(check_shape(program->root, error));
    const struct path_use *uses = program->reads.uses;
    for (size_t i = 1; i < program->reads.count; i++) {
        if (path_equal(uses[i - 1].node->path, uses[i].node->path))
            return fault_set(error, EXPR_KEY_CONDITION,
                             "KeyConditionExpressions must only contain one condition per key");
    }
    return 0;
}

static struct key_test test_of(const struct program *program, struct bytes name)
{
    static const enum node_kind mirrored[NODE_KIND_COUNT] = {
        [NODE_EQUAL] = NODE_EQUAL,
        [NODE_LESS] = NODE_GREATER,
        [NODE_LESS_OR_EQUAL] = NODE_GREATER_OR_EQUAL,
        [NODE_GREATER] = NODE_LESS,
        [NODE_GREATER_OR_EQUAL] = NODE_LESS_OR_EQUAL,
    };
    for (size_t i = 0; i < program->reads.count; i++) {
        const struct node *path = program->reads.uses[i].node, *test = path->parent;
        if (!bytes_equal(path->path.steps[0].name, name))
            continue;
        if (path == test->first)
            return (struct key_test){test->kind, path->next->value, test->last->value};
        return (struct key_test){mirrored[test->kind], test->first->value, test->first->value};
    }
    return (struct key_test){0};
}

/* Only the last of the tested attributes, and only in the sort key, may be other than equal. */
static int check_fit(struct key_attribute attribute, struct key_test test, bool is_last,
                     struct error *error)
{
    if (test.kind == NODE_NONE)
        return error_set(error, ERROR_VALIDATION, "Query condition missed key schema element: %.*s",
                         BYTES_FORMAT(attribute.name));
    if (test.low.type != attribute.type)
        return item_invalid(error, "Condition parameter type does not match schema type");
    if (test.kind != NODE_EQUAL && !(attribute.sorts && is_last))
        return error_set(error, ERROR_VALIDATION, "Query key condition not supported");
    TRY(schema_check_value(attribute, test.low, error));
    return schema_check_value(attribute, test.high, error);
}

/* In a sort key of several attributes, all before a tested one must be tested for equality. */
static int check_sort_order(const struct program *program, const Pb__KeySchema *schema,
                            struct error *error)
{
    struct bytes open = NO_BYTES;
    for (size_t i = schema->n_partition; schema->n_sort > 1 && i < schema_count(schema); i++) {
        struct bytes name = schema_attribute(schema, i).name;
        enum node_kind kind = test_of(program, name).kind;
        if (open.size && kind != NODE_NONE)
            return error_set(error, ERROR_VALIDATION,
                             "RANGE key attributes %.*s must have equality conditions specified in "
                             "the query because a condition is present on key attribute %.*s",
                             BYTES_FORMAT(open), BYTES_FORMAT(name));
        if (!open.size && kind != NODE_EQUAL)
            open = name;
    }
    return 0;
}

int key_condition_range(struct arena *arena, const struct program *program, uint64_t table_id,
                        const Pb__KeySchema *schema, struct range *range, struct error *error)
{
    if (program->reads.count > schema_count(schema))
        return error_set(error, ERROR_VALIDATION,
                         "The number of query conditions (%zu) exceeds the number of key "
                         "attributes defined in the schema (%zu)",
                         program->reads.count, schema_count(schema));
    TRY(check_sort_order(program, schema, error));
    /* Each test has an attribute of its own, so these must be the key's first attributes. */
    size_t count = MAX(program->reads.count, schema->n_partition);
    struct value parts[SCHEMA_ATTRIBUTES_MAX] = {0};
    struct key_test test = {0};
    for (size_t i = 0; i < count; i++) {
        struct key_attribute attribute = schema_attribute(schema, i);
        test = test_of(program, attribute.name);
        TRY(check_fit(attribute, test, i + 1 == count, error));
        parts[i] = test.low;
    }
    struct range met =
        key_range_of(arena, table_id, schema, parts, count, test.kind == NODE_BEGINS_WITH);
    if (test.kind == NODE_BETWEEN) {
        parts[count - 1] = test.high;
        met.end = key_range_of(arena, table_id, schema, parts, count, false).end;
    } else if (test.kind != NODE_EQUAL && test.kind != NODE_BEGINS_WITH) {
        struct range all = key_range_of(arena, table_id, schema, parts, count - 1, false);
        if (test.kind == NODE_LESS || test.kind == NODE_LESS_OR_EQUAL)
            met = (struct range){all.start, test.kind == NODE_LESS ? met.start : met.end};
        else
            met = (struct range){test.kind == NODE_GREATER ? met.end : met.start, all.end};
    }
    *range = met;
    return 0;
}

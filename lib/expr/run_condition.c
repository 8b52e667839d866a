/* A comparison of values that are absent, or of different types, is false and never an error. */
#include "expr/run.h"

#include "item/number.h"

/* DynamoDB counts a string as Java does, in UTF-16 code units. */
static size_t string_length(struct bytes text)
{
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++)
        length += ((text.data[i] & 0xc0) != 0x80) + (text.data[i] >= 0xf0);
    return length;
}

static size_t size_of(struct value value)
{
    if (value.type == VALUE_STRING)
        return string_length(value.body);
    if (value.type == VALUE_BINARY)
        return value.body.size;
    return value_count(value.body) / (value.type == VALUE_MAP ? 2 : 1);
}

/* The result may borrow from `room`. */
static struct value operand_value(const struct node *node, struct number *room)
{
    if (node->kind != NODE_SIZE)
        return node->value;
    struct value measured = node->first->value;
    if (!(node_rules[NODE_SIZE].types & BIT(measured.type)))
        return (struct value){0};
    number_of_count((uint32_t)size_of(measured), room);
    return number_value(room);
}

static bool are_in_order(struct value low, struct value high, bool or_equal)
{
    if (low.type != high.type || !value_is_ordered(low.type))
        return false;
    int order = bytes_compare(low.body, high.body);
    return order < 0 || (or_equal && order == 0);
}

static bool are_alike_strings(struct value a, struct value b)
{
    return a.type == b.type && (a.type == VALUE_STRING || a.type == VALUE_BINARY);
}

static bool contains(struct value whole, struct value part)
{
    if (are_alike_strings(whole, part))
        return !part.body.size ||
               memmem(whole.body.data, whole.body.size, part.body.data, part.body.size);
    if (whole.type != VALUE_LIST && !value_is_set(whole.type))
        return false;
    for (struct value element; value_take(&whole.body, &element);) {
        if (value_equal(element, part))
            return true;
    }
    return false;
}

/* A test of two operands. */
static bool relates(enum node_kind kind, struct value a, struct value b)
{
    switch (kind) {
    case NODE_EQUAL:
        return value_equal(a, b);
    case NODE_NOT_EQUAL:
        return !value_equal(a, b);
    case NODE_LESS:
    case NODE_LESS_OR_EQUAL:
        return are_in_order(a, b, kind == NODE_LESS_OR_EQUAL);
    case NODE_GREATER:
    case NODE_GREATER_OR_EQUAL:
        return are_in_order(b, a, kind == NODE_GREATER_OR_EQUAL);
    case NODE_HAS_TYPE:
        return a.type != VALUE_ABSENT && b.type == VALUE_STRING &&
               bytes_equal(value_type_names[a.type], b.body);
    case NODE_BEGINS_WITH:
        return are_alike_strings(a, b) && bytes_start_with(a.body, b.body);
    case NODE_CONTAINS:
        return contains(a, b);
    default:
        return false;
    }
}

static bool relates_to(enum node_kind kind, struct value subject, const struct node *operand)
{
    struct number room;
    return relates(kind, subject, operand_value(operand, &room));
}

static bool test_holds(const struct node *test)
{
    struct number room;
    struct value subject = operand_value(test->first, &room);
    const struct node *second = test->first->next;
    switch (test->kind) {
    case NODE_EXISTS:
    case NODE_NOT_EXISTS:
        return (subject.type != VALUE_ABSENT) == (test->kind == NODE_EXISTS);
    case NODE_BETWEEN:
        return relates_to(NODE_GREATER_OR_EQUAL, subject, second) &&
               relates_to(NODE_LESS_OR_EQUAL, subject, test->last);
    case NODE_IN:
        while (second && !relates_to(NODE_EQUAL, subject, second))
            second = second->next;
        return second != NULL;
    default:
        return relates_to(test->kind, subject, second);
    }
}

static bool holds(const struct node *node)
{
    if (node->kind == NODE_NOT)
        return !holds(node->first);
    if (node->kind != NODE_AND && node->kind != NODE_OR)
        return test_holds(node);
    bool decisive = node->kind == NODE_OR;
    for (const struct node *operand = node->first; operand; operand = operand->next) {
        if (holds(operand) == decisive)
            return decisive;
    }
    return !decisive;
}

bool run_condition(struct program *program, struct bytes item)
{
    program_read(program, item);
    return holds(program->root);
}

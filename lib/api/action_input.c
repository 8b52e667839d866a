#include "api/action_input.h"

#include "item/key.h"

const struct shape returns_shape = {
    .choices = CHOICES("ALL_NEW", "UPDATED_OLD", "ALL_OLD", "NONE", "UPDATED_NEW")};
/* What each of those choices means. */
static const Pb__Write__Returns returns_by_choice[] = {
    PB__WRITE__RETURNS__ALL_NEW, PB__WRITE__RETURNS__UPDATED_OLD, PB__WRITE__RETURNS__ALL_OLD,
    PB__WRITE__RETURNS__NONE,    PB__WRITE__RETURNS__UPDATED_NEW,
};
const struct shape on_failure_shape = {.choices = CHOICES("ALL_OLD", "NONE")};

static int parse_attributes(struct request *request, struct action_input *input,
                            struct expr_source *source)
{
    yyjson_val *given = input->is_item ? INPUT(input->object, "Item") : INPUT(input->object, "Key");
    TRY(item_input_expressions(input->members, input->object, source, &request->error));
    return item_parse(request->arena, given, &input->attributes, &request->error);
}

static int compile(struct request *request, struct action_input *input,
                   const struct expr_source *source)
{
    TRY(expr_compile(request->arena, source, &input->expressions, &request->error));
    return members_refuse_unbuilt(input->members, input->object, &request->error);
}

int action_parse_get(struct request *request, struct action_input *input, Pb__Get *get)
{
    struct expr_source source;
    TRY(parse_attributes(request, input, &source));
    TRY(compile(request, input, &source));
    pb__get__init(get);
    get->projection = to_field(input->expressions.compiled[EXPR_PROJECTION]);
    return 0;
}

static int read_returns(yyjson_val *returns, Pb__Write *write, struct error *error)
{
    int choice = input_choice(returns, returns_shape.choices);
    write->returns = choice < 0 ? PB__WRITE__RETURNS__NONE : returns_by_choice[choice];
    if (write->kind != PB__WRITE__KIND__UPDATE && write->returns != PB__WRITE__RETURNS__NONE &&
        write->returns != PB__WRITE__RETURNS__ALL_OLD)
        return error_set(error, ERROR_VALIDATION, "ReturnValues can only be ALL_OLD or NONE");
    return 0;
}

int action_parse_write(struct request *request, struct action_input *input, Pb__Write__Kind kind,
                       yyjson_val *returns, Pb__Write *write)
{
    pb__write__init(write);
    write->kind = kind;
    input->is_item = kind == PB__WRITE__KIND__PUT;
    struct expr_source source;
    TRY(parse_attributes(request, input, &source));
    TRY(read_returns(returns, write, &request->error));
    TRY(compile(request, input, &source));
    if (kind == PB__WRITE__KIND__PUT || kind == PB__WRITE__KIND__UPDATE)
        write->item = to_field(input->attributes);
    write->condition = to_field(input->expressions.compiled[EXPR_CONDITION]);
    write->update = to_field(input->expressions.compiled[EXPR_UPDATE]);
    write->returns_old_on_failure =
        INPUT_IS(INPUT(input->object, "ReturnValuesOnConditionCheckFailure"), "ALL_OLD");
    return 0;
}

int action_find_key(struct request *request, const struct action_input *input,
                    const Pb__Table *table, struct bytes *key)
{
    if (input->is_item)
        return key_of_item(request->arena, table, input->attributes, key, &request->error);
    return key_of_attributes(request->arena, table, input->attributes, key, &request->error);
}

/* Expressions from their text, and items and programs from their bytes. */
#include "expr/run.h"
#include "fuzz/fuzz.h"
#include "fuzz/item.h"
#include "item/key.h"
#include "partition/evaluate.h"
#include "unit/expr/request.h"

/* The placeholders are those of unit/expr/request.c. */
static const struct {
    enum expr_kind kind;
    const char *text;
} samples[] = {
    {EXPR_CONDITION, "NOT (sk BETWEEN :one AND :ten OR #name IN (:abc, :empty)) AND m.l[0] <> :bc"},
    {EXPR_CONDITION, "attribute_exists(l[2].x) and attribute_not_exists(#dot) or size(b) >= :two"},
    {EXPR_CONDITION, "attribute_type(ss, :SS) AND begins_with(b, :bytes) AND contains(ns, :one)"},
    {EXPR_UPDATE,
     "SET m.x = if_not_exists(q, :ten) - sk, l[7] = list_append(:list, m.l), z = :map"},
    {EXPR_UPDATE, "REMOVE l[0], l[2].x, t ADD ns :numbers, m.y :one DELETE ss :words"},
    {EXPR_UPDATE, "SET #quote = :true, l[1] = :null, m.x = m.x + :zero"},
    {EXPR_PROJECTION, "l[2].x, l[0], m.l, #name, absent[3]"},
    {EXPR_KEY_CONDITION, "pk = :abc AND sk BETWEEN :one AND :two"},
    {EXPR_KEY_CONDITION, "(:ten > sk) and pk = :bc"},
};

static struct program *reload(struct arena *arena, struct bytes compiled, enum program_use use)
{
    struct program *program = NULL;
    INVARIANT(program_load(arena, compiled, use, &program));
    INVARIANT(bytes_equal(program_encode(arena, program), compiled));
    return program;
}

static void check_projection(struct arena *arena, const struct program *program, struct bytes item)
{
    SCOPED_BUFFER(kept);
    run_projection(program, item, &kept);
    check_canonical(arena, buffer_bytes(&kept));
    INVARIANT(item_size(buffer_bytes(&kept)) <= item_size(item));
}

static void check_update(struct arena *arena, struct program *program, struct bytes item)
{
    struct error error;
    if (run_update(arena, program, item, &item, &error) < 0)
        return;
    check_canonical(arena, item);
    check_projection(arena, program, item);
}

static void check_condition(struct arena *arena, struct program *program, const char *text,
                            struct bytes item)
{
    bool holds = run_condition(program, item);
    struct expressions opposite;
    if (!*request_compile(arena, EXPR_FILTER, arena_format(arena, "NOT (%s)", text), NULL,
                          &opposite))
        INVARIANT(run_condition(reload(arena, opposite.compiled[EXPR_FILTER], PROGRAM_CONDITION),
                                item) != holds);
}

/* The range must hold an item's key exactly if the item meets the condition. */
static void check_key_condition(struct arena *arena, const struct expressions *expressions,
                                struct bytes item)
{
    const Pb__Table *table = fixture_table(arena, "pk:S sk:N");
    struct range range;
    struct bytes key;
    struct error error;
    if (expr_key_range(arena, expressions, table->id, table->schema->key, &range, &error) < 0)
        return;
    struct bytes compiled = program_encode(arena, expressions->programs[EXPR_KEY_CONDITION]);
    INVARIANT(key_of_item(arena, table, item, &key, &error) == 0);
    INVARIANT(range_holds(range, key) ==
              run_condition(reload(arena, compiled, PROGRAM_CONDITION), item));
}

/* One byte for the kind, and the text. */
static bool run_expression(struct arena *arena, struct bytes input)
{
    if (!input.size)
        return false;
    enum expr_kind kind = input.data[0] % EXPR_KIND_COUNT;
    const char *text = arena_text(arena, bytes_skip(input, 1));
    struct expressions expressions;
    if (*request_compile(arena, kind, text, NULL, &expressions))
        return false;
    struct bytes item = fixture_item(arena, SAMPLE_ITEM);
    struct bytes compiled = expressions.compiled[kind];
    if (kind == EXPR_UPDATE)
        check_update(arena, reload(arena, compiled, PROGRAM_UPDATE), item);
    else if (kind == EXPR_PROJECTION)
        check_projection(arena, reload(arena, compiled, PROGRAM_PROJECTION), item);
    else if (kind == EXPR_KEY_CONDITION)
        check_key_condition(arena, &expressions, item);
    else
        check_condition(arena, reload(arena, compiled, PROGRAM_CONDITION), text, item);
    return true;
}

static void sow_expressions(struct seeds *seeds)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        sow_text(seeds, true,
                 arena_format(&seeds->arena, "%c%s", 'A' + (int)samples[i].kind, samples[i].text));
}

_Static_assert('A' % EXPR_KIND_COUNT == 0, "a seed's first letter is its kind");

static bool run_program(struct arena *arena, struct bytes item, struct bytes compiled,
                        enum program_use use)
{
    struct program *program = NULL;
    if (!program_load(arena, compiled, use, &program) || !program)
        return false;
    reload(arena, program_encode(arena, program), use);
    Pb__Write write = PB__WRITE__INIT;
    write.kind = PB__WRITE__KIND__UPDATE;
    write.returns = PB__WRITE__RETURNS__UPDATED_NEW;
    *(use == PROGRAM_UPDATE ? &write.update : &write.condition) = to_field(compiled);
    struct write_outcome outcome;
    evaluate_write(arena, fixture_table(arena, "pk:S sk:N")->schema, &write, item, &outcome);
    INVARIANT(!outcome.changes || (!outcome.result.failure && item_is_whole(outcome.item)));
    SCOPED_BUFFER(out);
    run_projection(program, item, &out);
    INVARIANT(item_is_whole(buffer_bytes(&out)));
    item_write_json(&out, outcome.item);
    return true;
}

/* A stored item and then a compiled program, either of which may be damaged in any way. */
static bool run_stored(struct arena *arena, struct bytes input)
{
    SCOPED_BUFFER(json);
    items_write_json(&json, input);
    struct bytes item = NO_BYTES;
    if (item_next(&input, &item))
        item = arena_copy(arena, item); /* so that ASan guards its end */
    return run_program(arena, item, input, PROGRAM_CONDITION) ||
           run_program(arena, item, input, PROGRAM_UPDATE) ||
           run_program(arena, item, input, PROGRAM_PROJECTION);
}

static void sow_stored(struct seeds *seeds)
{
    struct arena *arena = &seeds->arena;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        SCOPED_BUFFER(input);
        buffer_add(&input, fixture_item(arena, SAMPLE_ITEM));
        buffer_add(&input,
                   from_field(request_bytes(arena, samples[i].kind, samples[i].text, NULL)));
        sow(seeds, samples[i].kind != EXPR_KEY_CONDITION, buffer_bytes(&input));
    }
}

const struct target expression_target = {"expression", run_expression, sow_expressions, NULL};
const struct target stored_target = {"stored", run_stored, sow_stored, NULL};

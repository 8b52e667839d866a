/* What the item encoding costs on the paths that matter, beside the alternative of storing JSON.
 * docs/encoding.md has the command and the figures. */
#include "request.h"

#include "item/key.h"
#include "partition/evaluate.h"

#include <stdio.h>
#include <time.h>

enum {
    ROUNDS = 30,
    CALLS = 2000,
    PAGE_ITEMS = 20,
};

struct bench {
    const Pb__Table *table;
    yyjson_val *parsed, *values;
    struct bytes item, json;
    Pb__Range filtered;
    struct buffer answer;
    struct error error;
};

static void to_json(struct bench *bench, struct arena *arena)
{
    (void)arena;
    item_write_json(&bench->answer, bench->item);
}

static void stored_json_to_json(struct bench *bench, struct arena *arena)
{
    (void)arena;
    buffer_add(&bench->answer, bench->json);
}

static void from_json(struct bench *bench, struct arena *arena)
{
    struct bytes item, key;
    INVARIANT(item_parse(arena, bench->parsed, &item, &bench->error) == 0);
    INVARIANT(key_of_item(arena, bench->table, item, &key, &bench->error) == 0);
}

static void update(struct bench *bench, struct arena *arena)
{
    struct expr_source source = {.texts[EXPR_UPDATE] = BYTES("ADD hits :one"),
                                 .values = bench->values};
    struct expressions expressions;
    INVARIANT(expr_compile(arena, &source, &expressions, &bench->error) == 0);
    Pb__Write write = PB__WRITE__INIT;
    write.kind = PB__WRITE__KIND__UPDATE;
    write.update = to_field(expressions.compiled[EXPR_UPDATE]);
    struct write_outcome outcome;
    evaluate_write(arena, bench->table->schema, &write, bench->item, &outcome);
    INVARIANT(outcome.changes);
}

static void filter_page(struct bench *bench, struct arena *arena)
{
    struct page *page = page_begin(arena, bench->table->schema->key, &bench->filtered);
    for (int i = 0; i < PAGE_ITEMS; i++)
        INVARIANT(page_add(page, bench->item));
}

/* What a filter or an update would have to do to stored JSON before its own work. */
static void stored_json_parse(struct bench *bench, struct arena *arena)
{
    (void)arena;
    yyjson_doc_free(yyjson_read((const char *)bench->json.data, bench->json.size, 0));
}

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double best_ns(struct bench *bench, void (*run)(struct bench *, struct arena *))
{
    double best = 1e18;
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_ns();
        for (int i = 0; i < CALLS; i++) {
            SCOPED_ARENA(arena);
            bench->answer.size = 0;
            run(bench, &arena);
        }
        double each = (cpu_ns() - start) / CALLS;
        best = MIN(best, each);
    }
    return best;
}

int main(void)
{
    static const struct {
        const char *name;
        void (*run)(struct bench *, struct arena *);
        int items;
    } cases[] = {
        {"item to answer JSON", to_json, 1},
        {"parsed request to item and key", from_json, 1},
        {"compile and run ADD hits :one", update, 1},
        {"filter an item", filter_page, PAGE_ITEMS},
        {"stored JSON to answer JSON", stored_json_to_json, 1},
        {"parse stored JSON", stored_json_parse, 1},
    };
    SCOPED_ARENA(arena);
    const char *text = fixture_repeat(&arena, "", "x", 190, "");
    const char *json = arena_format(
        &arena,
        "{'pk':{'S':'user#0000123'},'sk':{'S':'order#007'},'text0':{'S':'%s'},'text1':{'S':'%s'},"
        "'text2':{'S':'%s'},'text3':{'S':'%s'},'total':{'N':'2467.99'},'hits':{'N':'0'},"
        "'paid':{'BOOL':true},'address':{'M':{'city':{'S':'Bologna'},'zip':{'N':'40121'}}}}",
        text, text, text, text);
    struct bench bench = {
        .table = fixture_table(&arena, "pk:S sk:S"),
        .parsed = fixture_json(&arena, json),
        .values = fixture_json(&arena, "{':one':{'N':'1'}}"),
        .item = fixture_item(&arena, json),
        .filtered = PB__RANGE__INIT,
    };
    bench.table->schema->n_indexes = 0;
    bench.filtered.item_limit = bench.filtered.byte_limit = UINT32_MAX;
    bench.filtered.filter = request_bytes(&arena, EXPR_FILTER, "text3 = :abc", NULL);
    item_write_json(&bench.answer, bench.item);
    bench.json = arena_copy(&arena, buffer_bytes(&bench.answer));
    printf("DynamoDB's size %zu, encoded %zu, as JSON %zu\n", item_size(bench.item),
           bench.item.size, bench.json.size);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        printf("%-32s %6.0f ns\n", cases[i].name, best_ns(&bench, cases[i].run) / cases[i].items);
    buffer_free(&bench.answer);
    return 0;
}

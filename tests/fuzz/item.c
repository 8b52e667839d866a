/* Numbers, base64, items and keys. */
#include "fuzz/item.h"

#include "api/input.h"
#include "fuzz/fuzz.h"
#include "http/text.h"
#include "item/base64.h"
#include "item/key.h"
#include "item/number.h"
#include "unit/item/fixture.h"

#include <mpdecimal.h>

static int sign_of(int order)
{
    return (order > 0) - (order < 0);
}

/* libmpdec's own reading of two numbers' texts. */
static int compare_texts(struct arena *arena, struct bytes a, struct bytes b)
{
    mpd_context_t context;
    mpd_maxcontext(&context);
    uint32_t status = 0;
    mpd_t *first = mpd_qnew();
    mpd_t *second = mpd_qnew();
    mpd_qset_string(first, arena_text(arena, a), &context, &status);
    mpd_qset_string(second, arena_text(arena, b), &context, &status);
    int order = mpd_qcmp(first, second, &status);
    INVARIANT(status == 0);
    mpd_del(first);
    mpd_del(second);
    return order;
}

static bool read_number(struct arena *arena, struct bytes text, struct bytes *body)
{
    struct number number, again;
    struct error error;
    if (number_parse(text, &number, &error) < 0)
        return false;
    *body = arena_copy(arena, number_value(&number).body);
    uint8_t room[NUMBER_TEXT_MAX];
    struct bytes spelt = bytes_of(room, number_format(*body, room));
    INVARIANT(compare_texts(arena, text, spelt) == 0);
    INVARIANT(number_parse(spelt, &again, &error) == 0);
    INVARIANT(bytes_equal(*body, number_value(&again).body));
    return true;
}

/* Two numbers, with a space between them. */
static bool run_number(struct arena *arena, struct bytes input)
{
    struct bytes first = text_cut(&input, ' '), a, b;
    if (!read_number(arena, first, &a) || !read_number(arena, input, &b))
        return false;
    INVARIANT(sign_of(bytes_compare(a, b)) == compare_texts(arena, first, input));
    struct number sum, back;
    struct error error;
    if (number_add(a, b, false, &sum, &error) == 0) {
        INVARIANT(number_add(number_value(&sum).body, b, true, &back, &error) == 0);
        INVARIANT(bytes_equal(number_value(&back).body, a));
    }
    return true;
}

static void sow_numbers(struct seeds *seeds)
{
    sow_text(seeds, true, "-012.50e+3 .001");
    sow_text(seeds, true, "9.9999999999999999999999999999999999999E125 -1E-130");
    sow_text(seeds, false, "0 1e126");
}

static bool run_base64(struct arena *arena, struct bytes input)
{
    (void)arena;
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(data);
    struct error error;
    base64_encode(&text, input);
    INVARIANT(base64_decode(&data, buffer_bytes(&text), &error) == 0);
    INVARIANT(bytes_equal(buffer_bytes(&data), input));
    text.size = data.size = 0;
    if (base64_decode(&data, input, &error) < 0)
        return false;
    /* Only the last group may differ, in the bits that stand for nothing. */
    base64_encode(&text, buffer_bytes(&data));
    INVARIANT(text.size == input.size);
    INVARIANT(bytes_start_with(input, bytes_of(text.data, text.size - MIN(text.size, 3))));
    return true;
}

static void sow_base64(struct seeds *seeds)
{
    sow_text(seeds, true, "aZ09+/8=");
    sow_text(seeds, false, "A=A=");
}

static bool read_item(struct arena *arena, struct bytes text, struct bytes *item)
{
    yyjson_val *json = NULL;
    struct error error;
    return input_parse(arena, text, &json, &error) == 0 &&
           item_parse(arena, json, item, &error) == 0;
}

void check_canonical(struct arena *arena, struct bytes item)
{
    SCOPED_BUFFER(text);
    struct bytes again;
    item_write_json(&text, item);
    INVARIANT(read_item(arena, buffer_bytes(&text), &again) && bytes_equal(item, again));
}

static bool run_item(struct arena *arena, struct bytes input)
{
    struct bytes item;
    if (!read_item(arena, input, &item))
        return false;
    check_canonical(arena, item);
    SCOPED_BUFFER(copy);
    buffer_add(&copy, item);
    size_t size = 0;
    INVARIANT(item_measure(&copy, 0, &size) && size == item_size(item));

    /* Each attribute must be the same when it is parsed as a value by itself. */
    yyjson_val *json = NULL;
    struct error error;
    INVARIANT(input_parse(arena, input, &json, &error) == 0);
    size_t count = 0;
    const struct json_member *members = json_sort_members(arena, json, &count);
    for (size_t i = 0; i < count; i++) {
        struct value value;
        INVARIANT(value_parse(arena, yyjson_obj_iter_get_val(members[i].key), &value, &error) == 0);
        INVARIANT(value_equal(value, value_member(item_attributes(item), members[i].name)));
    }
    return true;
}

static void sow_items(struct seeds *seeds)
{
    sow_text(seeds, true, SAMPLE_ITEM);
    sow_text(seeds, true,
             "{'a':{'S':'x','N':null},'a':{'L':[{'L':[{'M':{'\\u0000':{'B':''}}}]}]}}");
    sow_text(seeds, false, "{'a':{'NS':['1','1.0']}}");
}

static void check_bound(const Pb__KeySchema *schema, struct bytes key)
{
    INVARIANT(bytes_start_with(key, key_collection(schema, key)));
    SCOPED_BUFFER(text);
    key_describe(schema, key, &text);
    for (size_t i = 0; i < text.size; i++)
        INVARIANT(text.data[i] >= ' ');
}

/* A partition key and two sort keys, with commas between them; and all of it as a bound. */
static bool run_key(struct arena *arena, struct bytes input)
{
    const Pb__KeySchema *schema = fixture_key(arena, "pk:S sk:B", 1);
    check_bound(schema, input);
    check_bound(fixture_key(arena, "a:N b:B c:N d:S", 2), input);
    struct value collection = value_of_string(text_cut(&input, ','));
    const struct value a[] = {collection, {.type = VALUE_BINARY, .body = text_cut(&input, ',')}};
    const struct value b[] = {collection, {.type = VALUE_BINARY, .body = input}};
    struct bytes first = key_range_of(arena, 7, schema, a, 2, false).start;
    struct bytes second = key_range_of(arena, 7, schema, b, 2, false).start;
    check_bound(schema, first);
    INVARIANT(sign_of(bytes_compare(first, second)) ==
              sign_of(bytes_compare(a[1].body, b[1].body)));
    INVARIANT(range_holds(key_range_of(arena, 7, schema, a, 2, true), second) ==
              bytes_start_with(b[1].body, a[1].body));
    struct range all = key_range_of(arena, 7, schema, a, 1, false);
    INVARIANT(range_holds(all, first) && bytes_equal(key_collection(schema, first), all.start));
    return true;
}

static void sow_keys(struct seeds *seeds)
{
    sow(seeds, true, BYTES("a\0\n,\0\1\xff,\0\1\xff\0"));
    sow(seeds, true, BYTES("table-idthe-hash\xc1\2\0\1\0\xff\0\1\x3e\x61\x64\0\1half"));
}

const struct target number_target = {"number", run_number, sow_numbers, NULL};
const struct target base64_target = {"base64", run_base64, sow_base64, NULL};
const struct target item_target = {"item", run_item, sow_items, NULL};
const struct target key_target = {"key", run_key, sow_keys, NULL};

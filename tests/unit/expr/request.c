#include "request.h"

static const char *const stock[][2] = {
    {"#name", "'name'"},
    {"#dot", "'a.b'"},
    {"#quote", "'q\\''"},
    {":zero", "{'N':'0'}"},
    {":one", "{'N':'1'}"},
    {":two", "{'N':'2.0'}"},
    {":ten", "{'N':'10'}"},
    {":abc", "{'S':'abc'}"},
    {":bc", "{'S':'bc'}"},
    {":empty", "{'S':''}"},
    {":SS", "{'S':'SS'}"},
    {":bytes", "{'B':'AAE='}"},
    {":true", "{'BOOL':true}"},
    {":null", "{'NULL':true}"},
    {":list", "{'L':[{'N':'9'}]}"},
    {":map", "{'M':{'y':{'N':'2'},'x':{'N':'1'}}}"},
    {":words", "{'SS':['c','abc']}"},
    {":numbers", "{'NS':['10','1']}"},
};

static yyjson_val *placeholders(struct arena *arena, const char *text, char sigil,
                                const char *extra)
{
    SCOPED_BUFFER(json);
    if (extra && extra[1] == sigil)
        buffer_format(&json, ",%s", extra);
    for (size_t i = 0; i < COUNT_OF(stock); i++) {
        if (stock[i][0][0] == sigil && strstr(text, stock[i][0]))
            buffer_format(&json, ",'%s':%s", stock[i][0], stock[i][1]);
    }
    if (!json.size)
        return NULL;
    return fixture_json(
        arena, arena_format(arena, "{%.*s}", BYTES_FORMAT(bytes_skip(buffer_bytes(&json), 1))));
}

const char *request_compile(struct arena *arena, enum expr_kind kind, const char *text,
                            const char *extra, struct expressions *expressions)
{
    struct expr_source source = {.names = placeholders(arena, text, '#', extra),
                                 .values = placeholders(arena, text, ':', extra)};
    source.texts[kind] = arena_copy(arena, bytes_of_text(text));
    struct error error;
    if (expr_compile(arena, &source, expressions, &error) == 0)
        return "";
    assert_int_equal(error.type, ERROR_VALIDATION);
    return arena_text(arena, bytes_of_text(error.message));
}

ProtobufCBinaryData request_bytes(struct arena *arena, enum expr_kind kind, const char *text,
                                  const char *extra)
{
    struct expressions expressions = {0};
    if (text)
        assert_string_equal(request_compile(arena, kind, text, extra, &expressions), "");
    return to_field(expressions.compiled[kind]);
}

#include "api/input.h"

/* The parser copies the body, and takes 16 bytes for each value, in an array that grows by halves.
 * A valid request spends at least three bytes on a value, and so stays below this multiple. */
enum {
    MEMORY_PER_BYTE = 7
};

int input_parse(struct arena *arena, struct bytes body, yyjson_val **input, struct error *error)
{
    size_t size = MIN(yyjson_read_max_memory_usage(body.size, YYJSON_READ_NOFLAG),
                      MEMORY_PER_BYTE * body.size + MIB);
    yyjson_alc pool;
    yyjson_alc_pool_init(&pool, arena_take(arena, size), size);
    yyjson_read_err fault;
    yyjson_doc *document =
        yyjson_read_opts((char *)body.data, body.size, YYJSON_READ_NOFLAG, &pool, &fault);
    if (!document && fault.code == YYJSON_READ_ERROR_MEMORY_ALLOCATION)
        return error_set(error, ERROR_SERIALIZATION,
                         "The request body is nested too deeply, or has too many values");
    if (!document)
        return error_set(error, ERROR_SERIALIZATION,
                         "The request body is not valid JSON: %s, at byte %zu",
                         body.size ? fault.msg : "it is empty", fault.pos);
    if (!yyjson_is_obj(yyjson_doc_get_root(document)))
        return error_set(error, ERROR_SERIALIZATION, "The request body is not a JSON object");
    *input = yyjson_doc_get_root(document);
    return 0;
}

int input_choice(yyjson_val *value, const char *const *choices)
{
    for (int i = 0; value && choices[i]; i++)
        if (yyjson_equals_str(value, choices[i]))
            return i;
    return -1;
}

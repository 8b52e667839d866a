#include "item/document.h"

#include "item/json.h"

static void *take(void *arena, size_t size)
{
    return arena_take(arena, size);
}

static void *resize(void *arena, void *block, size_t old_size, size_t size)
{
    void *moved = arena_take(arena, size);
    bytes_copy_to(moved, bytes_of(block, MIN(old_size, size)));
    return moved;
}

static void keep(void *arena, void *block)
{
    (void)arena, (void)block;
}

yyjson_alc json_allocator(struct arena *arena)
{
    return (yyjson_alc){take, resize, keep, arena};
}

yyjson_val *json_read_object(struct arena *arena, struct bytes text)
{
    yyjson_alc allocator = json_allocator(arena);
    yyjson_doc *document = yyjson_read_opts((char *)text.data, text.size, 0, &allocator, NULL);
    yyjson_val *root = yyjson_doc_get_root(document);
    return yyjson_is_obj(root) ? root : NULL;
}

const char *json_text(yyjson_val *object, const char *name, const char *fallback)
{
    const char *text = yyjson_get_str(yyjson_obj_get(object, name));
    return text ? text : fallback;
}

double json_figure(yyjson_val *object, const char *name)
{
    return yyjson_get_num(yyjson_obj_get(object, name));
}

uint64_t json_number(yyjson_val *object, const char *name)
{
    yyjson_val *number = yyjson_obj_get(object, name);
    return yyjson_is_uint(number) ? yyjson_get_uint(number) : 0;
}

bool text_is_utf8(struct bytes text)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(json);
    buffer_add(&json, BYTES("{\"\":"));
    json_add_string(&json, text);
    buffer_add_byte(&json, '}');
    return json_read_object(&arena, buffer_bytes(&json)) != NULL;
}

#include "stator/json.h"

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

static yyjson_alc allocator_of(struct arena *arena)
{
    return (yyjson_alc){take, resize, keep, arena};
}

yyjson_val *json_read_object(struct arena *arena, struct bytes text)
{
    yyjson_alc allocator = allocator_of(arena);
    yyjson_doc *document = yyjson_read_opts((char *)text.data, text.size, 0, &allocator, NULL);
    yyjson_val *root = yyjson_doc_get_root(document);
    return yyjson_is_obj(root) ? root : NULL;
}

const char *json_text(yyjson_val *object, const char *name, const char *fallback)
{
    const char *text = yyjson_get_str(yyjson_obj_get(object, name));
    return text ? text : fallback;
}

uint64_t json_number(yyjson_val *object, const char *name)
{
    yyjson_val *number = yyjson_obj_get(object, name);
    return yyjson_is_uint(number) ? yyjson_get_uint(number) : 0;
}

yyjson_mut_doc *json_new_object(struct arena *arena)
{
    yyjson_alc allocator = allocator_of(arena);
    yyjson_mut_doc *document = yyjson_mut_doc_new(&allocator);
    yyjson_mut_doc_set_root(document, yyjson_mut_obj(document));
    return document;
}

void json_add_text(yyjson_mut_doc *document, const char *name, const char *text)
{
    if (text)
        yyjson_mut_obj_add_str(document, document->root, name, text);
}

struct bytes json_write(struct arena *arena, yyjson_mut_doc *document)
{
    yyjson_alc allocator = allocator_of(arena);
    yyjson_write_flag flags = YYJSON_WRITE_PRETTY_TWO_SPACES | YYJSON_WRITE_NEWLINE_AT_END |
                              YYJSON_WRITE_ALLOW_INVALID_UNICODE;
    size_t size = 0;
    const char *text = yyjson_mut_write_opts(document, flags, &allocator, &size, NULL);
    INVARIANT(text != NULL);
    return bytes_of(text, size);
}

struct bytes json_write_line(struct arena *arena, yyjson_val *value)
{
    yyjson_alc allocator = allocator_of(arena);
    size_t size = 0;
    const char *text =
        yyjson_val_write_opts(value, YYJSON_WRITE_NEWLINE_AT_END, &allocator, &size, NULL);
    INVARIANT(text != NULL);
    return bytes_of(text, size);
}

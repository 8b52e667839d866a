/* JSON whose memory belongs to an arena. */
#pragma once

#include "base/arena.h"

#include <yyjson.h>

/* NULL unless `text` is an object. */
yyjson_val *json_read_object(struct arena *arena, struct bytes text);
/* The member, if `object` is an object in which it is a string; else `fallback`. */
const char *json_text(yyjson_val *object, const char *name, const char *fallback);
/* The member, if it is a whole number; else 0. */
uint64_t json_number(yyjson_val *object, const char *name);

/* A document whose root is an empty object. */
yyjson_mut_doc *json_new_object(struct arena *arena);
/* Adds a member to the root, unless `text` is NULL. It borrows both texts. */
void json_add_text(yyjson_mut_doc *document, const char *name, const char *text);
/* Indented, and ending in a newline. */
struct bytes json_write(struct arena *arena, yyjson_mut_doc *document);
/* The same on one line. */
struct bytes json_write_line(struct arena *arena, yyjson_val *value);

/* Reads JSON whose memory belongs to an arena. */
#pragma once

#include "base/arena.h"

#include <yyjson.h>

yyjson_alc json_allocator(struct arena *arena);
/* NULL unless `text` is an object. */
yyjson_val *json_read_object(struct arena *arena, struct bytes text);
/* The member, if `object` is an object in which it is a string; else `fallback`. */
const char *json_text(yyjson_val *object, const char *name, const char *fallback);
/* The member, if it is a whole number; else 0. */
uint64_t json_number(yyjson_val *object, const char *name);
/* The member, if it is any number; else 0. */
double json_figure(yyjson_val *object, const char *name);

/* As a JSON string must be. */
bool text_is_utf8(struct bytes text);

/* Expressions for tests, compiled with placeholders from one stock. */
#pragma once

#include "../item/fixture.h"
#include "expr/expr.h"

/* Defines those of the stock's placeholders that `text` holds, and `extra`, a member such as
 * "':x':{'S':''}", unless that is NULL. Returns the error's message, or "". */
const char *request_compile(struct arena *arena, enum expr_kind kind, const char *text,
                            const char *extra, struct expressions *expressions);
/* Must be valid. Empty for NULL. */
ProtobufCBinaryData request_bytes(struct arena *arena, enum expr_kind kind, const char *text,
                                  const char *extra);

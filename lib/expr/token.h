/* The words and symbols of the expression language. */
#pragma once

#include "base/bytes.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,   /* an attribute or a function */
    TOKEN_NAME,   /* #name */
    TOKEN_VALUE,  /* :value */
    TOKEN_INDEX,  /* digits, with no needless zero */
    TOKEN_SYMBOL, /* a keyword, an operator, or any other one character */
};

struct token {
    enum token_kind kind;
    struct bytes text;
};

/* Takes the next token of UTF-8 `text`, and the white space before it. */
struct token token_take(struct bytes *text);

/* Whether the token is this symbol, or this upper-case keyword in any case. */
bool token_is(struct token token, const char *symbol);

/* Whether an attribute of this name, in any case, needs a placeholder. */
bool token_is_reserved(struct bytes word);

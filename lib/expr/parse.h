/* The grammar of expressions. DynamoDB reports a syntax error before any other fault, wherever it
 * lies, so the tree that comes from here is not yet checked: see resolve.h. */
#pragma once

#include "expr/expr.h"
#include "expr/node.h"

/* In the tree, steps' names and constants' texts are as written, placeholders too; an index has its
 * digits as its name; and a call has its function's name as its text, and is NODE_NONE if there is
 * no such function. */
struct syntax {
    struct node *root;
    size_t operators; /* and functions */
};

int parse_expression(struct arena *arena, enum expr_kind kind, struct bytes text,
                     struct syntax *syntax, struct error *error);

/* Refuses an expression with too many operators. */
int parse_check_operators(enum expr_kind kind, size_t operators, struct error *error);

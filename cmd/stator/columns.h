/* Rows of text, printed in aligned columns. A struct that is zeroed but for its arena is empty. */
#pragma once

#include "base/arena.h"
#include "base/list.h"

#include <stdio.h>

enum {
    COLUMNS_MAX = 12
};

struct columns {
    struct arena *arena;
    struct list rows;
    size_t widths[COLUMNS_MAX];
};

/* Copies the cells, up to a NULL one. */
void columns_add(struct columns *columns, const char *const *cells);
void columns_print(const struct columns *columns, FILE *file);

#define COLUMNS_ROW(columns, ...) columns_add(columns, (const char *const[]){__VA_ARGS__, NULL})

/* A copy of `text` that cannot steer a terminal: control characters become question marks. */
char *printable(struct arena *arena, struct bytes text);

#include "stator/columns.h"

enum {
    GAP = 2
};

struct row {
    struct list_node node;
    const char *cells[COLUMNS_MAX];
    size_t count;
};

char *printable(struct arena *arena, struct bytes text)
{
    char *copy = arena_text(arena, text);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte < ' ' || byte == 0x7f)
            copy[i] = '?';
        else if (i && text.data[i - 1] == 0xc2 && byte < 0xa0) /* a C1 control, in UTF-8 */
            copy[i - 1] = copy[i] = '?';
    }
    return copy;
}

static size_t character_count(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

void columns_add(struct columns *columns, const char *const *cells)
{
    struct row *row = ARENA_NEW(columns->arena, struct row);
    for (size_t i = 0; cells[i]; row->count = ++i) {
        INVARIANT(i < COLUMNS_MAX);
        row->cells[i] = printable(columns->arena, bytes_of_text(cells[i]));
        columns->widths[i] = MAX(columns->widths[i], character_count(row->cells[i]));
    }
    list_push(&columns->rows, &row->node);
}

void columns_print(const struct columns *columns, FILE *file)
{
    LIST_EACH (row, &columns->rows, struct row, node) {
        size_t padding = 0;
        for (size_t i = 0; i < row->count; i++) {
            fprintf(file, "%*s%s", (int)padding, "", row->cells[i]);
            padding = columns->widths[i] - character_count(row->cells[i]) + GAP;
        }
        fputc('\n', file);
    }
}

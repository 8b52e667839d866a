/* A map or list keeps only what the paths find in it, in its order, and is left out if that is
 * nothing. */
#include "expr/run.h"

#include "item/item.h"

/* Returns whether it added anything. */
static bool add_found(struct buffer *out, struct walk *walk)
{
    size_t empty = out->size;
    for (struct stop stop; walk_next(walk, &stop);) {
        if (stop.value.type == VALUE_ABSENT)
            continue;
        size_t before = out->size;
        stop_add_name(out, &stop);
        if (stop.ending.count) {
            value_add(out, stop.value);
            continue;
        }
        size_t start = value_open(out, stop.value.type);
        if (add_found(out, &stop.below))
            value_close(out, start);
        else
            out->size = before;
    }
    return out->size > empty;
}

void run_projection(const struct program *program, struct bytes item, struct buffer *out)
{
    size_t start = item_open(out), size = 0;
    add_found(out, &(struct walk){.container = item_attributes(item), .paths = program->targets});
    item_measure(out, start, &size); /* no deeper than the item that it came from */
    item_close(out, start, size);
}

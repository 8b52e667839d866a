#include "sim/world/tree.h"

#include "base/memory.h"
#include "sim/world/world.h"

#include <xxhash.h>

struct tree_row {
    size_t holders;
    uint64_t priority;
    struct bytes key, value;
    uint8_t data[];
};

struct tree {
    size_t holders;
    struct tree *left, *right;
    struct tree_row *row;
    uint64_t bytes;
};

struct tree *tree_share(struct tree *tree)
{
    if (tree)
        tree->holders++;
    return tree;
}

void tree_release(struct tree *tree)
{
    if (!tree || --tree->holders)
        return;
    tree_release(tree->left);
    tree_release(tree->right);
    if (--tree->row->holders == 0)
        memory_free(tree->row);
    memory_free(tree);
}

uint64_t tree_bytes(const struct tree *tree)
{
    return tree ? tree->bytes : 0;
}

static struct tree *measured(struct tree *tree)
{
    tree->bytes = tree_bytes(tree->left) + tree->row->key.size + tree->row->value.size +
                  tree_bytes(tree->right);
    return tree;
}

static struct tree *make_node(struct tree *left, struct tree_row *row, struct tree *right)
{
    WORLD_OUTSIDE();
    struct tree *tree = memory_resize(NULL, sizeof *tree);
    *tree = (struct tree){1, left, right, row, 0};
    row->holders++;
    return measured(tree);
}

/* Trades a hold on the node for one that nobody shares. */
static struct tree *own(struct tree *tree)
{
    if (tree->holders == 1)
        return tree;
    tree->holders--;
    return make_node(tree_share(tree->left), tree->row, tree_share(tree->right));
}

/* Consumes `tree`. The key itself goes to `before` if `inclusive`, and else to `after`. */
static void split(struct tree *tree, struct bytes key, bool inclusive, struct tree **before,
                  struct tree **after)
{
    if (!tree) {
        *before = *after = NULL;
        return;
    }
    tree = own(tree);
    int order = bytes_compare(tree->row->key, key);
    if (order < 0 || (order == 0 && inclusive)) {
        split(tree->right, key, inclusive, &tree->right, after);
        *before = measured(tree);
    } else {
        split(tree->left, key, inclusive, before, &tree->left);
        *after = measured(tree);
    }
}

static struct tree *join(struct tree *before, struct tree *after)
{
    if (!before || !after)
        return before ? before : after;
    if (before->row->priority > after->row->priority) {
        before = own(before);
        before->right = join(before->right, after);
        return measured(before);
    }
    after = own(after);
    after->left = join(before, after->left);
    return measured(after);
}

static void replace(struct tree **tree, struct range range, bool inclusive, struct tree *rows)
{
    struct tree *before = NULL;
    struct tree *inside = NULL;
    struct tree *after = NULL;
    split(*tree, range.start, false, &before, &inside);
    split(inside, range.end, inclusive, &inside, &after);
    tree_release(inside);
    *tree = join(join(before, rows), after);
}

void tree_put(struct tree **tree, struct bytes key, struct bytes value)
{
    WORLD_OUTSIDE();
    struct tree_row *row = memory_resize(NULL, sizeof *row + key.size + value.size);
    *row = (struct tree_row){0, XXH3_64bits(key.data, key.size), bytes_of(row->data, key.size),
                             bytes_of(row->data + key.size, value.size)};
    bytes_copy_to(row->data, key);
    bytes_copy_to(row->data + key.size, value);
    replace(tree, (struct range){key, key}, true, make_node(NULL, row, NULL));
}

void tree_delete(struct tree **tree, struct bytes key)
{
    replace(tree, (struct range){key, key}, true, NULL);
}

void tree_delete_range(struct tree **tree, struct range range)
{
    replace(tree, range, false, NULL);
}

bool tree_get(const struct tree *tree, struct bytes key, struct bytes *value)
{
    while (tree) {
        int order = bytes_compare(key, tree->row->key);
        if (order == 0) {
            *value = tree->row->value;
            return true;
        }
        tree = order < 0 ? tree->left : tree->right;
    }
    return false;
}

bool tree_scan(const struct tree *tree, const struct kv_scan *scan)
{
    if (!tree)
        return true;
    if (bytes_compare(tree->row->key, scan->range.start) < 0)
        return tree_scan(tree->right, scan);
    if (bytes_compare(tree->row->key, scan->range.end) >= 0)
        return tree_scan(tree->left, scan);
    return tree_scan(scan->reverse ? tree->right : tree->left, scan) &&
           scan->visit(scan->context, tree->row->key, tree->row->value) &&
           tree_scan(scan->reverse ? tree->left : tree->right, scan);
}

/* An ordered map that costs nothing to copy: a treap whose nodes are shared until they change.
 * NULL is the empty tree. Its shape depends only on its keys, and its memory is no process's. */
#pragma once

#include "store/kv.h"

struct tree;

struct tree *tree_share(struct tree *tree);
void tree_release(struct tree *tree);

void tree_put(struct tree **tree, struct bytes key, struct bytes value);
void tree_delete(struct tree **tree, struct bytes key);
void tree_delete_range(struct tree **tree, struct range range);

bool tree_get(const struct tree *tree, struct bytes key, struct bytes *value);
/* Uses the scan's range, direction and visitor. False if the visitor stopped it. */
bool tree_scan(const struct tree *tree, const struct kv_scan *scan);
/* Of all keys and values. */
uint64_t tree_bytes(const struct tree *tree);

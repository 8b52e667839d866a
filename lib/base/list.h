/* An intrusive doubly linked list. A zeroed list is empty, and a zeroed node is in no list.
 * A list must not be moved while it has nodes. */
#pragma once

#include "base/base.h"

struct list_node {
    struct list_node *previous, *next;
    struct list *list; /* NULL when in none */
};

struct list {
    struct list_node *first, *last;
    size_t count;
};

static inline void list_push(struct list *list, struct list_node *node)
{
    INVARIANT(!node->list);
    *node = (struct list_node){list->last, NULL, list};
    *(list->last ? &list->last->next : &list->first) = node;
    list->last = node;
    list->count++;
}

/* Does nothing to a node that is in no list. */
static inline void list_remove(struct list_node *node)
{
    struct list *list = node->list;
    if (!list)
        return;
    *(node->previous ? &node->previous->next : &list->first) = node->next;
    *(node->next ? &node->next->previous : &list->last) = node->previous;
    list->count--;
    *node = (struct list_node){0};
}

/* Removes and returns the first node, or NULL. */
static inline struct list_node *list_pop(struct list *list)
{
    struct list_node *node = list->first;
    if (node) {
        list->first = node->next;
        *(node->next ? &node->next->previous : &list->last) = NULL;
        list->count--;
        *node = (struct list_node){0};
    }
    return node;
}

/* Moves every node of `source` to the end of `target`. */
static inline void list_move_all(struct list *target, struct list *source)
{
    for (struct list_node *node; (node = list_pop(source));)
        list_push(target, node);
}

static inline void *list_holder(struct list_node *node, size_t offset)
{
    return node ? (char *)node - offset : NULL;
}

/* The struct that holds `node` as `member`, or NULL if `node` is. */
#define LIST_ITEM(node, type, member) ((type *)list_holder(node, offsetof(type, member)))
#define LIST_POP(list, type, member) LIST_ITEM(list_pop(list), type, member)

/* Visits each item in order. The body may remove the current item, but no other. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name
#define LIST_EACH(item, list, type, member)                                                        \
    for (type *item = LIST_ITEM((list)->first, type, member), *item##_next = NULL;                 \
         item && (item##_next = LIST_ITEM(item->member.next, type, member), true);                 \
         item = item##_next)
// NOLINTEND(bugprone-macro-parentheses)

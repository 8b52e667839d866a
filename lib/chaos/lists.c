/* Checks the history of the lists for strict serializability.
 *
 * A read shows the order of all the appends before it, so every dependency between two events is
 * known: one append follows another, a read follows the last append that it saw and precedes the
 * first that it missed, and an event follows all that had ended before it began. The history is
 * strictly serializable exactly if these dependencies form no cycle. */
#include "chaos/history.h"

#include <inttypes.h>

/* The nodes are the events, by id, and after them the moments, by serial. */
struct node {
    struct edge *out, *in;
    size_t unmet; /* the edges from nodes that have no place in the order yet */
    bool visited;
};

struct edge {
    struct node *from, *to;
    struct edge *next_out, *next_in;
};

struct graph {
    struct history *history;
    struct arena *arena;
    struct node *nodes, *moments, *end;
};

static struct sighting *sighting_of(const struct event *event, uint64_t list)
{
    for (size_t i = 0; event && i < event->list_count; i++)
        if (event->lists[i].list == list)
            return &event->lists[i];
    return NULL;
}

static struct buffer *order_of(struct history *history, uint64_t list)
{
    while (history->lists.size <= list * sizeof(struct buffer))
        buffer_add(&history->lists, bytes_of(&(struct buffer){0}, sizeof(struct buffer)));
    return (struct buffer *)history->lists.data + list;
}

static size_t order_length(const struct buffer *order)
{
    return order->size / sizeof(uint64_t);
}

static uint64_t order_at(const struct buffer *order, size_t position)
{
    return ((const uint64_t *)order->data)[position];
}

void history_saw_append(struct history *history, const struct event *read, struct sighting *seen,
                        uint64_t id)
{
    struct buffer *order = order_of(history, seen->list);
    const struct event *append = history_event(history, id);
    struct sighting *made = sighting_of(append, seen->list);
    if (seen->length < order_length(order)) {
        if (order_at(order, seen->length++) != id)
            history_violation(history, "lists differ", read, append,
                              "two reads of list %" PRIu64 " disagree on its order", seen->list);
    } else if (!made || append->action != ACTION_APPEND) {
        history_violation(history, "false write", read, append,
                          "list %" PRIu64 " holds what nobody appended to it", seen->list);
    } else if (made->length) {
        history_violation(history, "applied twice", append, read,
                          "list %" PRIu64 " holds an append twice", seen->list);
    } else {
        buffer_add(order, bytes_of(&id, sizeof id));
        made->length = ++seen->length;
    }
}

static void depend(struct graph *graph, struct node *from, struct node *to)
{
    struct edge *edge = ARENA_NEW(graph->arena, struct edge);
    *edge = (struct edge){from, to, from->out, to->in};
    from->out = to->in = edge;
    to->unmet++;
}

static bool was_seen(const struct event *append)
{
    for (size_t i = 0; i < append->list_count; i++)
        if (append->lists[i].length)
            return true;
    return false;
}

/* `tails` has a node for each list: the point between all that was seen of it and all that was not.
 */
static void add_event(struct graph *graph, const struct event *event, struct node *tails)
{
    struct node *node = &graph->nodes[event->id];
    bool appends = event->action == ACTION_APPEND;
    if (appends ? !event->wrote && !was_seen(event) : event->outcome != OUTCOME_OK)
        return;
    if (appends && !event->wrote &&
        (event->outcome == OUTCOME_OK || event->outcome == OUTCOME_FAIL))
        history_violation(graph->history, "false write", event, NULL,
                          "an append that was refused took effect");
    depend(graph, &graph->moments[event->invoked.serial], node);
    if (event->outcome == OUTCOME_OK)
        depend(graph, node, &graph->moments[event->returned.serial]);
    for (const struct sighting *seen = event->lists; seen < event->lists + event->list_count;
         seen++) {
        const struct buffer *order = order_of(graph->history, seen->list);
        if (appends && !seen->length) {
            depend(graph, &tails[seen->list], node);
            continue;
        }
        if (!appends && seen->length)
            depend(graph, &graph->nodes[order_at(order, seen->length - 1)], node);
        depend(graph, node,
               seen->length < order_length(order) ? &graph->nodes[order_at(order, seen->length)]
                                                  : &tails[seen->list]);
    }
}

/* Takes away each node that has no dependency left. Returns one that remains, or NULL. */
static struct node *find_unordered(struct graph *graph)
{
    struct node **ready =
        ARENA_ARRAY(graph->arena, struct node *, (size_t)(graph->end - graph->nodes));
    size_t count = 0;
    for (struct node *node = graph->nodes; node < graph->end; node++)
        if (!node->unmet)
            ready[count++] = node;
    while (count)
        for (const struct edge *edge = ready[--count]->out; edge; edge = edge->next_out)
            if (--edge->to->unmet == 0)
                ready[count++] = edge->to;
    for (struct node *node = graph->nodes; node < graph->end; node++)
        if (node->unmet)
            return node;
    return NULL;
}

static struct node *unordered_before(const struct node *node)
{
    const struct edge *edge = node->in;
    while (!edge->from->unmet)
        edge = edge->next_in;
    return edge->from;
}

/* Going backwards from a node that has no place in the order leads into a cycle. */
static void report_cycle(struct graph *graph, struct node *node)
{
    for (; !node->visited; node = unordered_before(node))
        node->visited = true;
    const struct event *members[2] = {0};
    SCOPED_BUFFER(ids);
    for (; node->visited; node = unordered_before(node)) {
        node->visited = false;
        const struct event *event = history_event(graph->history, (uint64_t)(node - graph->nodes));
        if (event) {
            members[members[0] != NULL] = event;
            buffer_format(&ids, " %" PRIu64, event->id);
        }
    }
    history_violation(graph->history, "not serializable", members[0], members[1],
                      "each of these events depends on the next, in a circle:%.*s",
                      BYTES_FORMAT(buffer_bytes(&ids)));
}

void history_check_lists(struct history *history)
{
    size_t count = history_count(history);
    uint64_t list_count = 0;
    for (uint64_t id = 1; id <= count; id++)
        for (size_t i = 0; i < history_event(history, id)->list_count; i++)
            list_count = MAX(list_count, history_event(history, id)->lists[i].list + 1);
    if (!list_count)
        return;
    SCOPED_ARENA(arena);
    struct graph graph = {
        history, &arena,
        .nodes = ARENA_ARRAY(&arena, struct node, count + history->serial + 2 + list_count)};
    graph.moments = graph.nodes + count + 1;
    struct node *tails = graph.moments + history->serial + 1;
    graph.end = tails + list_count;
    for (uint64_t serial = 0; serial < history->serial; serial++)
        depend(&graph, &graph.moments[serial], &graph.moments[serial + 1]);
    for (uint64_t id = 1; id <= count; id++)
        if (history_event(history, id)->list_count)
            add_event(&graph, history_event(history, id), tails);
    struct node *unordered = find_unordered(&graph);
    if (unordered)
        report_cycle(&graph, unordered);
}

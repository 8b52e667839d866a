/* The list of nodes, as a value. Merging is monotonic, so lists converge in whatever order they are
 * heard. */
#include "rpc/internal.h"

const Pb__Node *directory_find(const Pb__Directory *directory, uint64_t node)
{
    for (size_t i = 0; i < directory->n_nodes; i++)
        if (directory->nodes[i]->id == node)
            return directory->nodes[i];
    return NULL;
}

bool directory_is_valid(const Pb__Directory *directory)
{
    if (!directory || (directory->n_founders != 0 && directory->n_founders != ZONE_COUNT))
        return false;
    for (size_t i = 0; i < directory->n_nodes; i++) {
        const Pb__Node *node = directory->nodes[i];
        if (!node->id || !node->generation || !node->workers || node->workers > MAX_WORKERS)
            return false;
    }
    for (size_t i = 0; i < directory->n_founders; i++)
        if (!directory_find(directory, directory->founders[i]))
            return false;
    return true;
}

bool directory_same_cluster(const Pb__Directory *a, const Pb__Directory *b)
{
    return a->n_founders && b->n_founders &&
           memcmp(a->founders, b->founders, ZONE_COUNT * sizeof *a->founders) == 0;
}

/* Returns whether `node` was news. */
static bool merge_node(Pb__Directory *merged, Pb__Node *node)
{
    size_t at = 0;
    while (at < merged->n_nodes && merged->nodes[at]->id != node->id)
        at++;
    if (at < merged->n_nodes && merged->nodes[at]->generation >= node->generation)
        return false;
    merged->nodes[at] = node;
    merged->n_nodes = MAX(merged->n_nodes, at + 1);
    return true;
}

Pb__Directory *directory_merge(struct arena *arena, const Pb__Directory *known,
                               const Pb__Directory *heard)
{
    if (known->n_founders && heard->n_founders && !directory_same_cluster(known, heard))
        return NULL;
    Pb__Directory *merged = message_new(arena, &pb__directory__descriptor);
    const Pb__Directory *founded = known->n_founders ? known : heard;
    merged->n_founders = founded->n_founders;
    merged->founders = founded->founders;
    merged->nodes = ARENA_ARRAY(arena, Pb__Node *, known->n_nodes + heard->n_nodes);
    for (size_t i = 0; i < known->n_nodes; i++)
        merged->nodes[merged->n_nodes++] = known->nodes[i];
    bool news = merged->n_founders != known->n_founders;
    for (size_t i = 0; i < heard->n_nodes; i++)
        news |= merge_node(merged, heard->nodes[i]);
    return news ? merged : NULL;
}

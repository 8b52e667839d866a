/* Which replica has the latest value of each key.
 *
 * Replicas overlap where one has missed a split, or was being moved. A child is later than any
 * ancestor that still holds its keys, and has the higher id. Of two replicas of one partition, the
 * later is the one that Raft would elect. */
#include "recovery/internal.h"

#include <stdlib.h>

/* Only a copy without its log still lacks overwrites that were held back. */
static uint64_t whole_index(const Pb__Progress *progress)
{
    return progress->held_index ? progress->held_index - 1 : progress->applied_index;
}

static bool is_later(const struct remnant *remnant, const struct remnant *other)
{
    const Pb__ReplicaState *a = remnant->origin, *b = other->origin;
    if (a->partition != b->partition)
        return a->partition > b->partition;
    bool are_whole = !a->progress->held_index && !b->progress->held_index;
    if (are_whole && a->progress->applied_term != b->progress->applied_term)
        return a->progress->applied_term > b->progress->applied_term;
    return whole_index(a->progress) > whole_index(b->progress);
}

static int by_start(const void *a, const void *b)
{
    const struct remnant *first = a, *second = b;
    int order = bytes_compare(from_field(first->state->start), from_field(second->state->start));
    uint64_t one = first->copy->identity->node, other = second->copy->identity->node;
    return order ? order : (one > other) - (one < other);
}

/* Forgets those that end by `key`, and returns the latest of the rest, or NULL. */
static const struct remnant *latest_at(const struct remnant **open, size_t *count, struct bytes key)
{
    const struct remnant *latest = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        if (!range_holds(state_range(open[i]->state), key))
            continue;
        if (!latest || is_later(open[i], latest))
            latest = open[i];
        open[kept++] = open[i];
    }
    *count = kept;
    return latest;
}

struct pieces pieces_choose(struct arena *arena, struct remnant *remnants, size_t count)
{
    if (!count)
        return (struct pieces){0};
    qsort(remnants, count, sizeof *remnants, by_start);
    struct piece *pieces = ARENA_ARRAY(arena, struct piece, 2 * count);
    const struct remnant **open = ARENA_ARRAY(arena, const struct remnant *, count);
    size_t made = 0, open_count = 0, next = 0;
    for (struct bytes at = NO_BYTES; next < count || open_count;) {
        if (!open_count)
            at = from_field(remnants[next].state->start);
        while (next < count && bytes_equal(from_field(remnants[next].state->start), at))
            open[open_count++] = &remnants[next++];
        const struct remnant *latest = latest_at(open, &open_count, at);
        if (!latest)
            continue;
        if (!made || pieces[made - 1].remnant != latest)
            pieces[made++] = (struct piece){{at, at}, latest};
        at = from_field(latest->state->end);
        if (next < count && bytes_compare(from_field(remnants[next].state->start), at) < 0)
            at = from_field(remnants[next].state->start);
        pieces[made - 1].range.end = at;
    }
    return (struct pieces){pieces, made};
}

struct pieces pieces_within(struct pieces pieces, struct range range)
{
    size_t low = 0, count = 0;
    for (size_t high = pieces.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (bytes_compare(pieces.all[middle].range.end, range.start) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (low + count < pieces.count &&
           bytes_compare(pieces.all[low + count].range.start, range.end) < 0)
        count++;
    return (struct pieces){count ? pieces.all + low : NULL, count};
}

void piece_scan(const struct piece *piece, enum space space,
                bool (*visit)(void *context, struct bytes key, struct bytes value), void *context)
{
    SCOPED_ARENA(arena);
    if (piece->remnant)
        kv_scan(piece->remnant->copy->data.kv,
                &(struct kv_scan){.reach = KV_BULK,
                                  .range = space_range(&arena, space, piece->range),
                                  .visit = visit,
                                  .context = context});
}

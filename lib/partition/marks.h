/* A leader's count of the marks that it has set, by age. It tells when one may have been abandoned,
 * so that the marks are read only then. */
#pragma once

#include "base/message.h"
#include "transaction.pb-c.h"

struct marks {
    uint64_t reign; /* random */
    uint64_t generation;
    uint64_t young, old; /* of this generation, and of the one before */

    /* Before the partition is dropped with its receipts, their marks are finished.
     */
    uint64_t closing_index; /* no transaction commits after this entry; 0 while they may */
    bool closed;            /* they have been */
};

static inline void marks_count_on(struct marks *marks, Pb__Mark *mark)
{
    mark->reign = marks->reign;
    mark->generation = marks->generation;
    marks->young++;
}

static inline void marks_count_off(struct marks *marks, const Pb__Mark *mark)
{
    if (mark->reign == marks->reign && mark->generation == marks->generation)
        marks->young--;
    else if (mark->reign == marks->reign && mark->generation + 1 == marks->generation)
        marks->old--;
}

/* Begins a generation. Returns whether a mark has lasted through a whole one. */
static inline bool marks_age(struct marks *marks)
{
    bool lasted = marks->old > 0;
    marks->generation++;
    marks->old = marks->young;
    marks->young = 0;
    return lasted;
}

static inline bool marks_is_stalled(const struct marks *marks, const Pb__Mark *mark)
{
    return mark->reign != marks->reign || mark->generation + 1 < marks->generation;
}

/* Empty if it is neither a write nor a get. */
static inline struct bytes action_key(const Pb__Action *action)
{
    return action->write ? from_field(action->write->key)
           : action->get ? from_field(action->get->key)
                         : NO_BYTES;
}

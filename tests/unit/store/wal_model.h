/* What the two halves of the rig share. */
#pragma once

#include "wal_rig.h"

/* A group's model as it was after one change. */
struct version {
    uint64_t ticket;
    uint64_t group;
    struct model model;
};

static inline struct rig_writer *writer_of(const struct rig_group *group)
{
    return &group->rig->writers[group->id % group->rig->writer_count];
}

/* Checks what was recovered against each writer's versions, and makes it the groups' models. */
void model_recover(struct rig *rig);
void model_entry_data(const struct model_entry *entry, struct buffer *data);

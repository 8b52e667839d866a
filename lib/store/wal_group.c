/* One group's state and entries, and the records that change them. */
#include "base/memory.h"
#include "store/wal_internal.h"

enum {
    SMALLEST_CAPACITY = 4
};

struct wal_group *group_create(struct wal *wal, uint64_t id)
{
    struct wal_group *group = NEW(struct wal_group);
    group->wal = wal;
    group->id = id;
    return group;
}

void group_free(struct wal_group *group)
{
    memory_free(group->slots);
    memory_free(group);
}

/* Moves the slots that stay within the new bounds to an array of a fitting size. */
static void reallocate_slots(struct wal_group *group, uint64_t base_index, uint64_t last_index)
{
    size_t count = last_index - base_index;
    size_t capacity = count ? MAX(count + count / 2, SMALLEST_CAPACITY) : 0;
    struct slot *slots = count ? memory_new(capacity * sizeof *slots) : NULL;
    uint64_t kept_after = MAX(base_index, group->state.base_index);
    uint64_t kept_last = MIN(last_index, group->state.last_index);
    if (slots && kept_after < kept_last)
        memcpy(slots + (kept_after - base_index), group_slot(group, kept_after + 1),
               (kept_last - kept_after) * sizeof *slots);
    memory_free(group->slots);
    group->slots = slots;
    group->first_slot = 0;
    group->slot_capacity = capacity;
}

void group_set_bounds(struct wal_group *group, uint64_t base_index, uint64_t last_index)
{
    struct wal_state *state = &group->state;
    size_t count = last_index - base_index;
    size_t first_slot = group->first_slot + (base_index - state->base_index);
    bool fits = base_index >= state->base_index && base_index <= state->last_index &&
                first_slot + count <= group->slot_capacity;
    if (fits && count && count >= group->slot_capacity / SMALLEST_CAPACITY) {
        group->first_slot = first_slot;
        for (size_t i = state->last_index - base_index; i < count; i++)
            group->slots[first_slot + i] = (struct slot){0};
    } else {
        reallocate_slots(group, base_index, last_index);
    }
    state->base_index = base_index;
    state->last_index = last_index;
}

struct slot *group_fill_slot(struct wal_group *group, const struct record *entry)
{
    struct slot *slot = group_slot(group, entry->index);
    INVARIANT(slot != NULL);
    *slot = (struct slot){.term = entry->term,
                          .size = (uint32_t)entry->data.size,
                          .type = entry->type,
                          .carried = entry->kind == RECORD_CARRIED};
    return slot;
}

void group_record_state(struct wal_group *group)
{
    struct record record = {.kind = RECORD_STATE, .group = group->id, .state = group->state};
    writer_add(group->writer, &record);
    group->recorded = true;
    group->recorded_commit = group->state.commit_index;
}

void group_record_entry(struct wal_group *group, struct record *entry)
{
    entry->group = group->id;
    entry->commit_index = group->recorded_commit = group->state.commit_index;
    group_fill_slot(group, entry)->data = writer_add(group->writer, entry) + ENTRY_HEADER_SIZE;
}

const struct wal_state *wal_state(const struct wal_group *group)
{
    return &group->state;
}

struct wal_entry wal_entry(const struct wal_group *group, uint64_t index)
{
    const struct slot *slot = group_slot(group, index);
    INVARIANT(slot != NULL);
    return (struct wal_entry){slot->term, slot->type, slot->size, slot->data};
}

void wal_reset(struct wal_group *group, uint64_t replica, uint64_t base_index, uint64_t base_term)
{
    struct wal_state *state = &group->state;
    if (replica != state->replica || state->term < base_term) {
        state->term = base_term;
        state->vote = 0;
    }
    state->replica = replica;
    state->commit_index = base_index;
    state->base_term = base_term;
    group_set_bounds(group, base_index, base_index);
    group_record_state(group);
}

void wal_set_vote(struct wal_group *group, uint64_t term, uint64_t vote)
{
    group->state.term = term;
    group->state.vote = vote;
    group_record_state(group);
}

void wal_append(struct wal_group *group, uint64_t index, uint64_t term, uint8_t type,
                struct bytes data)
{
    INVARIANT(index > group->state.base_index && index <= group->state.last_index + 1);
    INVARIANT(data.size <= LARGEST_ENTRY_SIZE);
    if (!group->recorded)
        group_record_state(group);
    group_set_bounds(group, group->state.base_index, index);
    struct record entry = {
        .kind = RECORD_ENTRY, .index = index, .term = term, .type = type, .data = data};
    group_record_entry(group, &entry);
}

void wal_set_commit(struct wal_group *group, uint64_t index, bool record)
{
    group->state.commit_index = MAX(group->state.commit_index, index);
    if (record && group->recorded_commit != group->state.commit_index)
        group_record_state(group);
}

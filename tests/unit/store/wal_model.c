/* Compares a log with the model of it. */
#include "wal_model.h"

#include "unit.h"

void model_entry_data(const struct model_entry *entry, struct buffer *data)
{
    struct random random = {entry->seed};
    data->size = 0;
    while (data->size < entry->size) {
        uint64_t word = random_next(&random);
        buffer_add(data, bytes_of(&word, MIN(sizeof word, entry->size - data->size)));
    }
}

static bool states_match(const struct wal_state *actual, struct wal_state expected)
{
    expected.commit_index = actual->commit_index;
    return memcmp(actual, &expected, sizeof expected) == 0;
}

static bool entry_matches(struct wal_entry actual, const struct model_entry *expected)
{
    SCOPED_BUFFER(data);
    if (actual.data)
        model_entry_data(expected, &data);
    return actual.term == expected->term && actual.type == (uint8_t)expected->seed &&
           actual.size == expected->size &&
           (!actual.data || bytes_equal(bytes_of(actual.data, actual.size), buffer_bytes(&data)));
}

size_t rig_check(const struct rig_group *group)
{
    const struct model *model = &group->model;
    size_t in_memory = 0;
    assert_memory_equal(wal_state(group->log), &model->state, sizeof model->state);
    for (const struct model_entry *entry = model->last;
         entry && entry->index > model->state.base_index; entry = entry->previous) {
        assert_true(entry_matches(wal_entry(group->log, entry->index), entry));
        in_memory += wal_entry(group->log, entry->index).data != NULL;
    }
    return in_memory;
}

/* What a group held when the log was opened. */
struct found {
    const struct wal_state *state; /* NULL if the log has no such group */
    struct wal_entry *entries;
};

static struct found read_group(struct wal_group *log, struct arena *arena)
{
    const struct wal_state *state = wal_state(log);
    size_t count = state->last_index - state->base_index;
    struct wal_entry *entries = ARENA_ARRAY(arena, struct wal_entry, count);
    for (size_t i = 0; i < count; i++) {
        struct bytes data;
        struct error error;
        assert_int_equal(wal_read(log, state->base_index + 1 + i, &data, &error), 0);
        entries[i] = wal_entry(log, state->base_index + 1 + i);
        assert_int_equal(data.size, entries[i].size);
        entries[i].data = arena_copy(arena, data).data;
    }
    return (struct found){state, entries};
}

static bool group_matches(const struct rig_group *group, struct found found)
{
    const struct model *model = &group->model;
    if (!found.state || !model->on_disk)
        return !found.state && !model->on_disk;
    if (!states_match(found.state, model->state) ||
        found.state->commit_index < model->recorded_commit ||
        found.state->commit_index > group->highest_commit)
        return false;
    uint64_t base_index = model->state.base_index;
    for (const struct model_entry *entry = model->last; entry && entry->index > base_index;
         entry = entry->previous)
        if (!entry_matches(found.entries[entry->index - base_index - 1], entry))
            return false;
    return true;
}

static bool writer_matches(const struct rig *rig, unsigned writer, const struct found *found)
{
    for (size_t id = writer; id < rig->group_count; id += rig->writer_count)
        if (!group_matches(&rig->groups[id], found[id]))
            return false;
    return true;
}

/* Replays the writer's batches into the models, until these are what was found. */
static void find_prefix(struct rig *rig, unsigned position, const struct found *found)
{
    struct rig_writer *writer = &rig->writers[position];
    const struct version *versions = (const struct version *)writer->versions.data;
    size_t count = writer->versions.size / sizeof *versions;
    writer->versions.size = 0;
    for (size_t i = 0; i < count; i++) {
        bool starts_batch = i == 0 || versions[i].ticket != versions[i - 1].ticket;
        if (starts_batch && versions[i].ticket > writer->synced_ticket &&
            writer_matches(rig, position, found))
            return;
        rig->groups[versions[i].group].model = versions[i].model;
    }
    if (!writer_matches(rig, position, found))
        fail_msg("the log holds no prefix of writer %u's batches", position);
}

void model_recover(struct rig *rig)
{
    SCOPED_ARENA(arena);
    struct found *found = ARENA_ARRAY(&arena, struct found, rig->group_count);
    for (uint64_t i = 0, id = 0, lowest = 0; i < wal_recovered_count(rig->wal);
         i++, lowest = id + 1) {
        struct wal_group *log = wal_recovered(rig->wal, i, &id);
        assert_in_range(id, lowest, rig->group_count - 1);
        found[id] = read_group(log, &arena);
    }
    for (size_t id = 0; id < rig->group_count; id++)
        rig->groups[id].model = rig->groups[id].at_start;
    for (unsigned i = 0; i < rig->writer_count; i++)
        find_prefix(rig, i, found);
    for (size_t id = 0; id < rig->group_count; id++) {
        struct model *model = &rig->groups[id].model;
        if (found[id].state)
            model->recorded_commit = model->state.commit_index = found[id].state->commit_index;
        rig->groups[id].at_start = *model;
    }
}

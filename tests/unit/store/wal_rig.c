#include "base/memory.h"
#include "host/file.h"
#include "unit.h"
#include "wal_model.h"

#define DIRECTORY "data/log"

/* Keeps the group's model as the writer's latest batch leaves it. */
static void keep_version(struct rig_group *group, bool on_disk)
{
    WORLD_OUTSIDE();
    struct rig_writer *writer = writer_of(group);
    group->model.on_disk = on_disk;
    group->model.recorded_commit = group->model.state.commit_index;
    struct version version = {wal_latest_ticket(writer->writer), group->id, group->model};
    assert_true(version.ticket > wal_synced_ticket(writer->writer));
    buffer_add(&writer->versions, bytes_of(&version, sizeof version));
}

static const struct model_entry *model_entry(const struct model *model, uint64_t index)
{
    const struct model_entry *entry = model->last;
    while (entry && entry->index > index)
        entry = entry->previous;
    return entry;
}

static void on_synced(void *owner, uint64_t ticket)
{
    struct rig_writer *writer = owner;
    assert_true(ticket > writer->synced_ticket);
    assert_int_equal(ticket, wal_synced_ticket(writer->writer));
    writer->synced_ticket = ticket;
}

static void on_progress(void *owner, uint64_t *applied_index, uint64_t *unpinned_index)
{
    struct rig_group *group = owner;
    *applied_index = group->reported_index = group->applied_index;
    *unpinned_index = group->reported_unpinned_index = group->unpinned_index;
}

static void on_flush(void *context)
{
    struct rig *rig = context;
    rig->flushes++;
    for (size_t id = 0; id < rig->group_count; id++)
        rig->groups[id].flushed_index = rig->groups[id].held_index ? rig->groups[id].held_index - 1
                                                                   : rig->groups[id].applied_index;
}

static void on_compacted(void *owner)
{
    struct rig_group *group = owner;
    struct wal_state *state = &group->model.state;
    uint64_t base_index = wal_state(group->log)->base_index;
    assert_in_range(base_index, state->base_index + 1,
                    MIN(group->reported_index, group->flushed_index));
    assert_true(group->rig->pins_may_break || base_index <= group->reported_unpinned_index);
    state->base_index = base_index;
    state->base_term = model_entry(&group->model, base_index)->term;
    group->rig->compactions++;
    keep_version(group, true);
}

static void on_loaded(void *owner)
{
    struct rig_group *group = owner;
    uint64_t index = group->loading_index;
    assert_int_not_equal(index, 0);
    if (index > group->model.state.base_index && index <= group->model.state.last_index)
        assert_non_null(wal_entry(group->log, index).data);
    rig_check(group);
    group->loading_index = 0;
    group->rig->loads++;
}

static uint64_t on_held_index(void *owner)
{
    return ((const struct rig_group *)owner)->held_index;
}

static void on_write_back(void *owner)
{
    struct rig_group *group = owner;
    if (++group->write_backs % 2 == 0)
        group->held_index = 0;
}

static const struct wal_handlers handlers = {on_synced, on_progress,   on_compacted,
                                             on_loaded, on_held_index, on_write_back};

/* As after a snapshot, the store holds the base and no more. */
static void forget_progress(struct rig_group *group)
{
    group->applied_index = group->flushed_index = group->model.state.base_index;
    group->reported_index = 0;
    group->unpinned_index = UINT64_MAX;
}

static void claim(struct rig_group *group)
{
    group->log = wal_claim(writer_of(group)->writer, group->id, group);
    group->loading_index = 0;
    forget_progress(group);
}

static void open_log(struct host *host, void *context)
{
    struct rig *rig = context;
    if (wal_open(host, DIRECTORY, &rig->options, &rig->wal, &rig->error) < 0)
        return;
    model_recover(rig);
    rig->writer_count = rig->options.writers;
    for (unsigned i = 0; i < rig->writer_count; i++) {
        struct rig_writer *writer = &rig->writers[i];
        *writer = (struct rig_writer){
            .rig = rig, .loop = host_loop(host, i), .versions = writer->versions};
        writer->writer = wal_writer_create(rig->wal, writer->loop, &handlers, writer);
    }
    for (size_t id = 0; id < rig->group_count; id++) {
        rig->groups[id].log = NULL;
        if (id > 0 || !rig->leaves_one_unclaimed)
            claim(&rig->groups[id]);
    }
}

struct rig *rig_create(uint64_t seed, size_t group_count)
{
    struct rig *rig = NEW(struct rig);
    rig->world = world_create(seed);
    rig->machine = machine_create(rig->world, "node");
    rig->options = (struct wal_options){.segment_bytes = 32 * KIB,
                                        .keep_bytes = 256 * KIB,
                                        .limit_bytes = GIB,
                                        .cache_bytes = 16 * KIB,
                                        .writers = 1,
                                        .flush = on_flush,
                                        .context = rig};
    rig->group_count = group_count;
    rig->groups = ARENA_ARRAY(&rig->arena, struct rig_group, group_count);
    for (size_t id = 0; id < group_count; id++)
        rig->groups[id] = (struct rig_group){.rig = rig, .id = id};
    rig->writer_count = 1;
    return rig;
}

void rig_destroy(struct rig *rig)
{
    world_destroy(rig->world);
    for (size_t i = 0; i < RIG_MOST_WRITERS; i++)
        buffer_free(&rig->writers[i].versions);
    arena_free(&rig->arena);
    memory_free(rig);
}

bool rig_start(struct rig *rig)
{
    rig->wal = NULL;
    rig->error.type = ERROR_NONE;
    return machine_start(rig->machine, rig->options.writers, open_log, rig) && rig->wal;
}

void rig_restart(struct rig *rig)
{
    machine_crash(rig->machine, CRASH_POWER);
    if (!rig_start(rig))
        fail_msg("%s", rig->error.message);
}

static void put_entry(struct rig_group *group, uint64_t index, size_t size)
{
    struct model *model = &group->model;
    struct model_entry *entry = NULL;
    {
        WORLD_OUTSIDE();
        entry = ARENA_NEW(&group->rig->arena, struct model_entry);
    }
    *entry = (struct model_entry){model_entry(model, index - 1), index, model->state.term,
                                  random_next(world_random(group->rig->world)), size};
    model->last = entry;
    model->state.last_index = index;
    SCOPED_BUFFER(data);
    model_entry_data(entry, &data);
    wal_append(group->log, index, entry->term, (uint8_t)entry->seed, buffer_bytes(&data));
    assert_non_null(wal_entry(group->log, index).data);
    keep_version(group, true);
}

static void reset(struct rig_group *group, bool as_new_replica, uint64_t base_index)
{
    struct wal_state *state = &group->model.state;
    bool is_new = as_new_replica || !state->replica;
    uint64_t base_term = random_between(world_random(group->rig->world), 0, state->term + 2);
    bool keeps_vote = !is_new && base_term <= state->term;
    *state = (struct wal_state){.replica = state->replica + is_new,
                                .term = keeps_vote ? state->term : base_term,
                                .vote = keeps_vote ? state->vote : 0,
                                .commit_index = base_index,
                                .base_index = base_index,
                                .base_term = base_term,
                                .last_index = base_index};
    group->model.last = NULL;
    wal_reset(group->log, state->replica, base_index, base_term);
    forget_progress(group);
    keep_version(group, true);
}

static void commit(struct rig_group *group, uint64_t index, bool record)
{
    struct model *model = &group->model;
    model->state.commit_index = MAX(model->state.commit_index, index);
    wal_set_commit(group->log, index, record);
    /* A checkpoint may have written it already, in a batch that is still under way. */
    struct wal_writer *writer = writer_of(group)->writer;
    if (record && model->state.commit_index > model->recorded_commit && wal_backlog(writer))
        keep_version(group, true);
}

static void remove_group(struct rig_group *group)
{
    bool was_on_disk = group->model.on_disk;
    wal_remove(group->log);
    group->log = NULL;
    group->model = (struct model){0};
    if (was_on_disk)
        keep_version(group, false);
}

void rig_change(struct rig *rig, struct change change)
{
    struct rig_group *group = &rig->groups[change.group];
    struct wal_state *state = &group->model.state;
    if (!group->log)
        claim(group);
    switch (change.kind) {
    case CHANGE_APPEND:
        for (uint64_t i = 0; i < change.number; i++)
            put_entry(group, state->last_index + 1, change.size);
        break;
    case CHANGE_REPLACE:
        put_entry(group, change.number, change.size);
        break;
    case CHANGE_VOTE:
        state->vote = change.number;
        wal_set_vote(group->log, ++state->term, change.number);
        keep_version(group, true);
        break;
    case CHANGE_RESET:
    case CHANGE_REPLICA:
        reset(group, change.kind == CHANGE_REPLICA, change.number);
        break;
    case CHANGE_COMMIT:
    case CHANGE_RECORD:
        commit(group, change.number, change.kind == CHANGE_RECORD);
        break;
    case CHANGE_APPLY:
        commit(group, state->last_index, false);
        group->applied_index = state->last_index;
        break;
    case CHANGE_HOLD:
        group->held_index = change.number;
        break;
    case CHANGE_PIN:
        group->unpinned_index = change.number;
        break;
    case CHANGE_LOAD:
        if (!group->loading_index)
            group->loading_index = change.number;
        wal_load(group->log, change.number);
        break;
    case CHANGE_REMOVE:
        remove_group(group);
        break;
    }
    group->highest_commit = MAX(group->highest_commit, state->commit_index);
}

struct call {
    struct rig *rig;
    struct change change;
    struct rig_files files;
};

static void change_inside(struct host *host, void *context)
{
    (void)host;
    struct call *call = context;
    rig_change(call->rig, call->change);
}

void rig_begin(struct rig *rig, struct change change)
{
    assert_true(
        machine_call(rig->machine, change_inside, &(struct call){.rig = rig, .change = change}));
}

static bool is_synced(void *context)
{
    struct rig *rig = context;
    assert_true(machine_is_up(rig->machine));
    for (unsigned i = 0; i < rig->writer_count; i++)
        if (wal_latest_ticket(rig->writers[i].writer) != rig->writers[i].synced_ticket)
            return false;
    return true;
}

void rig_await_syncs(struct rig *rig)
{
    assert_true(world_run_until(rig->world, is_synced, rig, 10000));
}

void rig_do(struct rig *rig, struct change change)
{
    rig_begin(rig, change);
    rig_await_syncs(rig);
}

static void list_files(struct host *host, void *context)
{
    WORLD_OUTSIDE();
    struct call *call = context;
    struct rig_files *files = &call->files;
    struct arena *arena = &call->rig->arena;
    struct error error;
    assert_int_equal(directory_list(host, DIRECTORY, arena, &files->paths, &files->count, &error),
                     0);
    for (size_t i = 0; i < files->count; i++) {
        struct file *file = NULL;
        uint64_t size = 0;
        files->paths[i] = arena_format(arena, DIRECTORY "/%s", files->paths[i]);
        assert_int_equal(file_open(host, files->paths[i], &file, &error), 0);
        assert_int_equal(file_size(file, &size, &error), 0);
        file_close(file);
        files->bytes += size;
    }
}

struct rig_files rig_files(struct rig *rig)
{
    struct call call = {.rig = rig};
    assert_true(machine_call(rig->machine, list_files, &call));
    return call.files;
}

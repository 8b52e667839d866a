/* A writer's part in a reclaiming run: it reports its groups' progress, and once the store has been
 * flushed, it leaves none of them with anything in the segments before the horizon. */
#include "store/wal_internal.h"

enum {
    LARGEST_BACKLOG = 4 * 1024 * 1024, /* carrying waits for the disk beyond it */
    SURVEY_AGAIN_MS = 20,
    FRAME_COST = FRAME_HEADER_SIZE + FILE_BLOCK_SIZE,
};

enum {
    STEP_SETTLE,
    STEP_VISIT,
    STEP_READ,
    STEP_CARRY,
    STEP_FINISH,
};

static struct wal_writer *writer_of(struct flow *flow)
{
    return CONTAINER_OF(flow, struct wal_writer, checkpoint.flow);
}

/* Handlers may claim and remove groups during a visit of them all. */
static void begin_visit(struct wal_writer *writer)
{
    list_move_all(&writer->checkpoint.unvisited, &writer->groups);
}

static struct wal_group *visit_next(struct wal_writer *writer)
{
    struct wal_group *group = LIST_POP(&writer->checkpoint.unvisited, struct wal_group, node);
    if (group)
        list_push(&writer->groups, &group->node);
    return group;
}

/* UINT64_MAX unless the entry is on disk. */
static uint64_t segment_of(const struct wal_group *group, uint64_t index)
{
    const struct slot *slot = group_slot(group, index);
    return slot && slot->segment ? slot->segment->number : UINT64_MAX;
}

static void pin(struct wal_writer *writer, uint64_t segment)
{
    writer->checkpoint.pinned_segment = MIN(writer->checkpoint.pinned_segment, segment);
}

/* False if the run must wait for the group's owner to write back. */
static bool survey_group(struct wal_writer *writer, struct wal_group *group)
{
    const struct wal_handlers *handlers = writer->handlers;
    uint64_t applied_index = 0;
    uint64_t unpinned_index = 0;
    if (group->state.last_index > group->state.base_index)
        handlers->progress(group->owner, &applied_index, &unpinned_index);
    uint64_t held_index =
        applied_index && handlers->held_index ? handlers->held_index(group->owner) : 0;
    group->applied_index = held_index ? held_index - 1 : applied_index;
    group->unpinned_index = MAX(unpinned_index, group->state.base_index);
    if (group->unpinned_index < group->applied_index)
        pin(writer, segment_of(group, group->unpinned_index + 1));
    if (!held_index)
        return true;
    uint64_t held_segment = segment_of(group, held_index);
    pin(writer, held_segment);
    if (held_segment >= writer->wal->reclaimer.due_horizon)
        return true;
    handlers->write_back(group->owner);
    return false;
}

static void survey_again(struct timer *timer)
{
    checkpoint_survey(&CONTAINER_OF(timer, struct checkpoint, survey_again)->message);
}

void checkpoint_survey(struct task *message)
{
    struct wal_writer *writer = CONTAINER_OF(message, struct wal_writer, checkpoint.message);
    bool is_ready = true;
    writer->checkpoint.pinned_segment = UINT64_MAX;
    begin_visit(writer);
    for (struct wal_group *group; (group = visit_next(writer));)
        is_ready &= survey_group(writer, group);
    if (is_ready)
        reclaimer_answer(writer);
    else
        timer_start(writer->loop, &writer->checkpoint.survey_again, SURVEY_AGAIN_MS, survey_again);
}

/* The first entry from `*index` on that lies before the horizon, or NULL. */
static const struct slot *next_doomed(const struct wal_group *group, uint64_t *index)
{
    *index = MAX(*index, group->state.base_index + 1);
    for (const struct slot *slot; (slot = group_slot(group, *index)); ++*index) {
        if (slot->segment && slot->segment->number < group->wal->reclaimer.horizon)
            return slot;
        if (!slot->carried)
            break;
    }
    return NULL;
}

/* Raises the base over the doomed entries that may be dropped. False if there are none. */
static bool compact(struct wal_group *group)
{
    uint64_t forced_horizon = group->wal->reclaimer.forced_horizon;
    uint64_t base_index = 0;
    uint64_t base_term = 0;
    const struct slot *slot = NULL;
    for (uint64_t index = 0; (slot = next_doomed(group, &index)) && index <= group->applied_index;
         index++) {
        if (index <= group->unpinned_index || slot->segment->number < forced_horizon) {
            base_index = index;
            base_term = slot->term;
        }
    }
    if (!base_index)
        return false;
    group->state.base_term = base_term;
    group->state.commit_index = MAX(group->state.commit_index, base_index);
    group_set_bounds(group, base_index, group->state.last_index);
    return true;
}

static void await_changes_so_far(struct wal_writer *writer)
{
    if (wal_latest_ticket(writer) == writer->synced_ticket)
        return;
    writer->checkpoint.awaited_ticket = wal_latest_ticket(writer);
    flow_hold(&writer->checkpoint.flow);
}

void checkpoint_hear_sync(struct wal_writer *writer)
{
    if (writer->checkpoint.awaited_ticket != writer->synced_ticket)
        return;
    writer->checkpoint.awaited_ticket = 0;
    flow_release(&writer->checkpoint.flow);
}

/* A batch may lie before the horizon though the writer has not yet heard of its place. */
static int settle(struct flow *flow)
{
    struct wal_writer *writer = writer_of(flow);
    writer->checkpoint.cost_bytes = FRAME_COST;
    await_changes_so_far(writer);
    begin_visit(writer);
    return STEP_VISIT;
}

static int visit(struct flow *flow)
{
    struct wal_writer *writer = writer_of(flow);
    struct wal_group *group = visit_next(writer);
    if (!group)
        return STEP_FINISH;
    writer->checkpoint.group_id = group->id;
    writer->checkpoint.next_index = 0;
    bool compacted = compact(group);
    if (compacted ||
        (group->state_segment && group->state_segment < writer->wal->reclaimer.horizon)) {
        group_record_state(group);
        writer->checkpoint.cost_bytes += STATE_RECORD_SIZE;
    }
    if (compacted)
        writer->handlers->compacted(group->owner);
    return STEP_READ;
}

static int read_doomed(struct flow *flow)
{
    struct wal_writer *writer = writer_of(flow);
    struct checkpoint *checkpoint = &writer->checkpoint;
    struct wal_group *group = map_get(&writer->groups_by_id, checkpoint->group_id);
    const struct slot *slot = group ? next_doomed(group, &checkpoint->next_index) : NULL;
    if (!slot)
        return STEP_VISIT;
    checkpoint->load = load_create(group);
    while (slot && load_add(checkpoint->load, checkpoint->next_index, slot)) {
        checkpoint->next_index++;
        slot = next_doomed(group, &checkpoint->next_index);
    }
    checkpoint->load->held = flow;
    flow_hold(flow);
    load_start(checkpoint->load);
    return STEP_CARRY;
}

static void carry_entry(struct wal_group *group, struct record *entry)
{
    entry->kind = RECORD_CARRIED;
    group_record_entry(group, entry);
}

static int carry(struct flow *flow)
{
    struct wal_writer *writer = writer_of(flow);
    struct wal_group *group = map_get(&writer->groups_by_id, writer->checkpoint.group_id);
    if (group)
        load_visit(writer->checkpoint.load, group, carry_entry);
    writer->checkpoint.cost_bytes += writer->checkpoint.load->size + FRAME_COST;
    load_free(writer->checkpoint.load);
    writer->checkpoint.load = NULL;
    if (wal_backlog(writer) > LARGEST_BACKLOG)
        await_changes_so_far(writer);
    return STEP_READ;
}

/* The wait covers the owners' removals, resets and truncations too: until they are durable, a
 * replay still needs what they dropped. */
static int finish(struct flow *flow)
{
    struct wal_writer *writer = writer_of(flow);
    await_changes_so_far(writer);
    LIST_EACH (load, &writer->loads, struct load, node) {
        load->held = flow;
        flow_hold(flow);
    }
    return FLOW_DONE;
}

static const struct flow_step steps[] = {
    [STEP_SETTLE] = {"settle", settle, BIT(STEP_VISIT)},
    [STEP_VISIT] = {"visit", visit, BIT(STEP_READ) | BIT(STEP_FINISH)},
    [STEP_READ] = {"read", read_doomed, BIT(STEP_CARRY) | BIT(STEP_VISIT)},
    [STEP_CARRY] = {"carry", carry, BIT(STEP_READ)},
    [STEP_FINISH] = {"finish", finish, BIT(FLOW_DONE)},
};

static void checkpoint_ended(struct flow *flow)
{
    reclaimer_answer(writer_of(flow));
}

void checkpoint_start(struct task *message)
{
    struct wal_writer *writer = CONTAINER_OF(message, struct wal_writer, checkpoint.message);
    flow_start(&writer->checkpoint.flow, writer->loop, steps, checkpoint_ended);
}

/* A group's life: starting, sleeping, applying what is committed, and stopping. */
#include "consensus/internal.h"

#include "base/memory.h"

enum {
    APPLY_RETRY_MS = 2,
    CURRENT_WITHIN_ENTRIES = 64,
};

#define APPLY_BYTES_A_TURN (4 * MIB)

struct group *group_open(struct consensus *consensus, uint64_t id,
                         const struct group_handlers *handlers, void *owner)
{
    INVARIANT(!map_get(&consensus->groups, id));
    struct group *group = NEW(struct group);
    group->consensus = consensus;
    group->id = id;
    group->handlers = handlers;
    group->owner = owner;
    group->log = wal_claim(consensus->writer, id, group);
    group->reads.round = random_next(&consensus->loop->random) >> 16;
    map_put(&consensus->groups, id, group);
    return group;
}

void group_found(struct group *group, uint64_t replica, struct bytes command)
{
    wal_reset(group->log, replica, 0, 0);
    wal_set_vote(group->log, 1, 0);
    wal_append(group->log, 1, 1, ENTRY_COMMAND, command);
    wal_set_commit(group->log, 1, true);
}

/* 0 if the log does not have that entry. */
uint64_t group_term_at(const struct group *group, uint64_t index)
{
    const struct wal_state *stored = wal_state(group->log);
    if (index < stored->base_index || index > stored->last_index)
        return 0;
    return index == stored->base_index ? stored->base_term : wal_entry(group->log, index).term;
}

static void end_starting(struct group *group)
{
    if (group->starting)
        arena_free(&group->starting->arena);
    memory_free(group->starting);
    group->starting = NULL;
}

static void continue_starting(struct group *group)
{
    struct starting *starting = group->starting;
    for (; group->applied_index + starting->gathered < wal_state(group->log)->last_index;
         starting->gathered++) {
        uint64_t index = group->applied_index + starting->gathered + 1;
        struct wal_entry entry = wal_entry(group->log, index);
        if (entry.type != ENTRY_MEMBERSHIP)
            continue;
        if (!entry.data) {
            wal_load(group->log, index);
            return;
        }
        starting->memberships[starting->gathered] =
            arena_copy(&starting->arena, bytes_of(entry.data, entry.size));
    }
    group->running = true;
    engine_start(group, starting);
    end_starting(group);
    /* libraft takes the whole log for durable, so nothing is said or applied until it is. */
    group->vote_ticket = wal_latest_ticket(group->consensus->writer);
    list_remove(&group->in_unsynced);
    if (group->vote_ticket > wal_synced_ticket(group->consensus->writer))
        list_push(&group->consensus->unsynced, &group->in_unsynced);
    consensus_wake_later(group);
}

void group_start(struct group *group, const struct group_state *state)
{
    INVARIANT(!group->running && !group->starting);
    const struct wal_state *stored = wal_state(group->log);
    INVARIANT(stored->replica != state->replica || stored->base_index <= state->applied_index);
    if (stored->replica != state->replica ||
        group_term_at(group, state->applied_index) != state->applied_term)
        wal_reset(group->log, state->replica, state->applied_index, state->applied_term);
    if (stored->term < state->lowest_term)
        wal_set_vote(group->log, state->lowest_term, 0);
    group->replica = state->replica;
    group->applied_index = state->applied_index;
    group->applied_term = state->applied_term;
    group->leader_commit = 0;
    group->starting = NEW(struct starting);
    group->starting->state = *state;
    group->starting->memberships = ARENA_ARRAY(&group->starting->arena, struct bytes,
                                               stored->last_index - state->applied_index);
    continue_starting(group);
}

static void release_load_waits(struct group *group)
{
    for (struct sync_wait *wait; (wait = LIST_POP(&group->load_waits, struct sync_wait, node));)
        flow_release(wait->flow);
}

void group_stop(struct group *group)
{
    end_starting(group);
    release_load_waits(group);
    if (!group->running)
        return;
    struct loop *loop = group->consensus->loop;
    reads_fail(group);
    engine_stop(group);
    group->running = false;
    group->mark_count = 0;
    group->told_reign = group->told_term = group->told_leader = 0;
    group->successor = 0;
    list_remove(&group->in_unsynced);
    list_remove(&group->in_awake);
    list_remove(&group->in_to_wake);
    task_cancel(&group->settle);
    task_cancel(&group->late_apply);
    task_cancel(&group->pump);
    timer_stop(loop, &group->retry);
    timer_stop(loop, &group->stand_timer);
    timer_stop(loop, &group->commit_timer);
}

void group_destroy(struct group *group)
{
    INVARIANT(!group->running);
    map_remove(&group->consensus->groups, group->id);
    wal_remove(group->log);
    memory_free(group);
}

static void tell_owner(struct group *group)
{
    if (group->told_reign != group_reign(group)) {
        group->told_reign = group_reign(group);
        group->handlers->reign_changed(group->owner);
    }
}

static void retry_settle(struct timer *timer)
{
    group_settle(CONTAINER_OF(timer, struct group, retry));
}

static void apply_committed(struct group *group)
{
    /* A commit index is only as durable as the term of the leader that named it. */
    if (group->vote_ticket > wal_synced_ticket(group->consensus->writer))
        return;
    size_t bytes = 0;
    while (group->applied_index < MIN(group->raft.commit_index, group->raft.last_stored)) {
        uint64_t index = group->applied_index + 1;
        struct wal_entry entry = wal_entry(group->log, index);
        if (!entry.data && entry.size) {
            wal_load(group->log, index);
            return;
        }
        bool yields = bytes > APPLY_BYTES_A_TURN;
        if (yields || !group->handlers->apply(group->owner, index, &entry)) {
            timer_start(group->consensus->loop, &group->retry, yields ? 0 : APPLY_RETRY_MS,
                        retry_settle);
            return;
        }
        bytes += entry.size + KIB;
        group->applied_index = index;
        group->applied_term = entry.term;
    }
}

static void apply_and_tell(struct group *group)
{
    if (!timer_is_running(&group->retry))
        apply_committed(group);
    tell_owner(group);
    reads_advance(group);
}

static void apply_late(struct task *task)
{
    apply_and_tell(CONTAINER_OF(task, struct group, late_apply));
}

static void settle(struct task *task)
{
    struct group *group = CONTAINER_OF(task, struct group, settle);
    if (group->told_term != group_term(group) || group->told_leader != engine_leader(group)) {
        group->told_term = group_term(group);
        group->told_leader = engine_leader(group);
        group->successor = 0;
        reads_fail(group);
    }
    election_review(group);
    tell_owner(group);
    if (group_reign(group) && group->handlers->committed &&
        group->raft.commit_index > group->applied_index)
        group->handlers->committed(group->owner, group->raft.commit_index);
    /* Answers, entries and syncs go first, and the store is written while others work on those. */
    if (reads_await_entries(group))
        apply_and_tell(group);
    else
        loop_defer(group->consensus->loop, LOOP_LATE, &group->late_apply, apply_late);
}

void group_settle(struct group *group)
{
    loop_defer(group->consensus->loop, LOOP_SOON, &group->settle, settle);
}

void group_synced(struct group *group, uint64_t ticket)
{
    uint64_t index = 0;
    while (group->mark_count && group->marks[0].ticket <= ticket) {
        index = group->marks[0].index;
        memmove(group->marks, group->marks + 1, --group->mark_count * sizeof *group->marks);
    }
    if (!group->mark_count && group->vote_ticket <= ticket)
        list_remove(&group->in_unsynced);
    engine_persisted(group, index);
    group_settle(group);
}

void group_loaded(struct group *group)
{
    release_load_waits(group);
    if (group->starting)
        continue_starting(group);
    if (!group->running)
        return;
    group_settle(group);
    replication_pump(group);
}

struct member *group_member(struct group *group, uint64_t replica)
{
    for (size_t i = 0; i < group->member_count; i++)
        if (group->members[i].replica == replica)
            return &group->members[i];
    return NULL;
}

static uint64_t leader_node(struct group *group)
{
    uint64_t leader = engine_leader(group);
    const struct member *member =
        leader == group->sender.replica ? &group->sender : group_member(group, leader);
    return leader && member ? member->node : 0;
}

void group_wake(struct group *group)
{
    if (!group->running)
        return;
    group->idle_ticks = 0;
    if (!group->in_awake.list) {
        list_push(&group->consensus->awake, &group->in_awake);
        group_settle(group);
    }
    if (engine_leader(group) && !rpc_is_up(group->consensus->rpc, leader_node(group)))
        engine_forget_leader(group);
}

void group_sleep(struct group *group)
{
    list_remove(&group->in_awake);
}

void group_tick(struct group *group)
{
    if (engine_leader(group))
        engine_tick(group);
    if (engine_leads(group))
        replication_tick(group);
}

static void receive_append(struct group *group, const Pb__RaftMessage *message)
{
    /* A leader of our own term can only be ourselves, and libraft asserts as much. */
    INVARIANT(!engine_leads(group) || message->term != group_term(group));
    if (message->n_entries && consensus_is_backlogged(group->consensus))
        return; /* the leader finds the gap with its next heartbeat */
    bool matched = engine_receive_append(group, message);
    if (message->term == group_term(group))
        group->leader_commit = message->commit;
    if (matched && message->flag)
        group_sleep(group);
    else if (!matched || !message->quiet)
        group_wake(group);
}

void group_receive(struct group *group, uint64_t node, const Pb__RaftMessage *message)
{
    if (message->kind == PB__RAFT_MESSAGE__KIND__APPEND || !group_member(group, message->from))
        group->sender = (struct member){.replica = message->from, .node = node};
    switch (message->kind) {
    case PB__RAFT_MESSAGE__KIND__APPEND:
        receive_append(group, message);
        break;
    case PB__RAFT_MESSAGE__KIND__APPENDED:
    case PB__RAFT_MESSAGE__KIND__REJECTED:
    case PB__RAFT_MESSAGE__KIND__ABSENT:
        replication_receive(group, message);
        break;
    case PB__RAFT_MESSAGE__KIND__PRE_VOTE:
    case PB__RAFT_MESSAGE__KIND__VOTE:
    case PB__RAFT_MESSAGE__KIND__PRE_VOTED:
    case PB__RAFT_MESSAGE__KIND__VOTED:
    case PB__RAFT_MESSAGE__KIND__TAKE_OVER:
        election_receive(group, message);
        break;
    default:
        reads_receive(group, message);
    }
}

uint64_t group_term(const struct group *group)
{
    return wal_state(group->log)->term;
}

uint64_t group_commit_index(const struct group *group)
{
    return group->running ? group->raft.commit_index : group->applied_index;
}

uint64_t group_leader(struct group *group)
{
    uint64_t node = leader_node(group);
    if (node && rpc_is_up(group->consensus->rpc, node))
        return node;
    group_wake(group);
    return 0;
}

uint64_t group_reign(const struct group *group)
{
    return engine_leads(group) && group->applied_term == group_term(group) ? group->applied_term
                                                                           : 0;
}

size_t group_majority(const struct group *group)
{
    size_t voters = 0;
    for (size_t i = 0; i < group->member_count; i++)
        voters += group->members[i].voter;
    return voters / 2 + 1;
}

bool group_has_quorum(const struct group *group)
{
    size_t up = 0;
    for (size_t i = 0; i < group->member_count; i++)
        up += group->members[i].voter && rpc_is_up(group->consensus->rpc, group->members[i].node);
    return up >= group_majority(group);
}

bool group_has_space(const struct group *group)
{
    size_t roomy = 0;
    for (size_t i = 0; i < group->member_count; i++)
        roomy += group->members[i].voter &&
                 !rpc_is_short_of_space(group->consensus->rpc, group->members[i].node);
    return roomy >= group_majority(group);
}

bool group_is_current(struct group *group)
{
    if (engine_leads(group))
        return group_reign(group) != 0;
    return group_leader(group) &&
           group->applied_index + CURRENT_WITHIN_ENTRIES >= group->leader_commit &&
           wal_state(group->log)->last_index >= group->leader_commit;
}

const struct wal_group *group_log(const struct group *group)
{
    return group->log;
}

void group_await_load(struct group *group, uint64_t index, struct sync_wait *wait,
                      struct flow *flow)
{
    *wait = (struct sync_wait){.flow = flow};
    flow_hold(flow);
    list_push(&group->load_waits, &wait->node);
    wal_load(group->log, index);
}

void group_pin(struct group *group, uint64_t index)
{
    group->pinned_index = index;
}

void group_publish_commit(struct group *group)
{
    wal_set_commit(group->log, group->raft.commit_index, true);
    for (size_t i = 0; engine_leads(group) && i < group->member_count; i++)
        replication_push_commit(group, &group->members[i]);
}

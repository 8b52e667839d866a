/* The leader's side: proposals, and sending the log to each member.
 *
 * Entries are streamed without waiting for answers, up to a window of bytes. A lost message shows
 * as a rejection of the next one, or of the next heartbeat, and sending then goes back to where the
 * member says. */
#include "consensus/internal.h"

enum {
    MESSAGE_ENTRIES = 64,
    COMMIT_DELAY_MS = 2, /* for a later entry to carry the commit index before it is sent alone */
    IDLE_TICKS = 3,
    HAND_OVER_TICKS = 3,
};

#define MESSAGE_BYTES MIB
#define WINDOW_BYTES (4 * MIB)

static uint64_t last_index(const struct group *group)
{
    return wal_state(group->log)->last_index;
}

static void resume_after(struct member *member, uint64_t index)
{
    member->next = index + 1;
    member->window_from = index;
    member->window_bytes = 0;
    member->round++;
}

void replication_reset(struct group *group, struct member *member)
{
    member->match = member->commit_sent = 0;
    member->probing = false;
    resume_after(member, last_index(group));
}

static bool can_send_to(struct group *group, const struct member *member)
{
    return member->replica != group->replica && !group->consensus->stalled &&
           rpc_can_send(group->consensus->rpc, member->node, group->id);
}

/* An APPEND that continues what the member has been sent, or else asks whether it has the start of
 * our log. */
static Pb__RaftMessage append_for(struct group *group, struct member *member)
{
    uint64_t base_index = wal_state(group->log)->base_index;
    if (member->next <= base_index) {
        resume_after(member, base_index);
        member->probing = true;
    }
    Pb__RaftMessage message = PB__RAFT_MESSAGE__INIT;
    message.index = member->next - 1;
    message.index_term = group_term_at(group, message.index);
    message.commit = group->raft.commit_index;
    message.round = member->round;
    return message;
}

static void send_append(struct group *group, struct member *member, Pb__RaftMessage *message)
{
    member->commit_sent = MIN(message->commit, member->next - 1);
    group_send(group, member, message);
}

/* Returns whether it sent any. */
static bool send_entries(struct group *group, struct member *member)
{
    Pb__LogEntry entries[MESSAGE_ENTRIES];
    Pb__LogEntry *pointers[MESSAGE_ENTRIES];
    Pb__RaftMessage message = append_for(group, member);
    message.entries = pointers;
    size_t bytes = 0;
    while (!member->probing && member->next <= last_index(group) &&
           message.n_entries < MESSAGE_ENTRIES && bytes < MESSAGE_BYTES) {
        struct wal_entry stored = wal_entry(group->log, member->next);
        if (!stored.data && stored.size) {
            wal_load(group->log, member->next);
            break;
        }
        Pb__LogEntry *entry = pointers[message.n_entries] = &entries[message.n_entries];
        *entry = (Pb__LogEntry)PB__LOG_ENTRY__INIT;
        entry->term = stored.term;
        entry->type = stored.type;
        entry->data = to_field(bytes_of(stored.data, stored.size));
        message.n_entries++;
        member->next++;
        bytes += stored.size;
    }
    member->window_bytes += bytes;
    if (message.n_entries)
        send_append(group, member, &message);
    return message.n_entries > 0;
}

static void try_hand_over(struct group *group)
{
    const struct member *successor = group_member(group, group->successor);
    /* Fault: libraft has a follower take over that still lacks entries. */
    if (successor && successor->match == last_index(group) &&
        group->applied_index == last_index(group) && !raft_transferee(&group->raft))
        engine_hand_over(group, successor->replica);
}

static void pump(struct task *task)
{
    struct group *group = CONTAINER_OF(task, struct group, pump);
    if (!engine_leads(group))
        return;
    for (size_t i = 0; i < group->member_count; i++) {
        struct member *member = &group->members[i];
        while (member->next <= last_index(group) && member->window_bytes < WINDOW_BYTES &&
               can_send_to(group, member) && send_entries(group, member))
            continue;
    }
    try_hand_over(group);
}

void replication_pump(struct group *group)
{
    loop_defer(group->consensus->loop, LOOP_BATCH, &group->pump, pump);
}

void replication_push_commit(struct group *group, struct member *member)
{
    if (!can_send_to(group, member))
        return;
    Pb__RaftMessage message = append_for(group, member);
    message.quiet = true;
    send_append(group, member, &message);
}

static void push_commits(struct timer *timer)
{
    struct group *group = CONTAINER_OF(timer, struct group, commit_timer);
    if (!engine_leads(group))
        return;
    for (size_t i = 0; i < group->member_count; i++)
        if (group->members[i].commit_sent < group->raft.commit_index)
            replication_push_commit(group, &group->members[i]);
    try_hand_over(group);
}

void replication_committed(struct group *group)
{
    if (engine_leads(group))
        timer_start(group->consensus->loop, &group->commit_timer, COMMIT_DELAY_MS, push_commits);
}

static bool is_idle(const struct group *group)
{
    if (!group_takes_proposals(group) || group->applied_index != last_index(group) ||
        group->consensus->stalled)
        return false;
    for (size_t i = 0; i < group->member_count; i++) {
        const struct member *member = &group->members[i];
        if (member->replica != group->replica && member->match != last_index(group) &&
            rpc_is_up(group->consensus->rpc, member->node))
            return false;
    }
    return true;
}

void replication_tick(struct group *group)
{
    if (group->successor && ++group->hand_over_ticks > HAND_OVER_TICKS)
        group->successor = 0;
    group->idle_ticks = is_idle(group) ? group->idle_ticks + 1 : 0;
    bool sleeps = group->idle_ticks >= IDLE_TICKS;
    for (size_t i = 0; i < group->member_count; i++) {
        struct member *member = &group->members[i];
        if (!can_send_to(group, member))
            continue;
        Pb__RaftMessage message = append_for(group, member);
        message.flag = message.quiet = sleeps;
        send_append(group, member, &message);
    }
    if (sleeps)
        group_sleep(group);
    else
        replication_pump(group);
}

static void acknowledge(struct group *group, struct member *member, uint64_t index)
{
    uint64_t base_index = wal_state(group->log)->base_index;
    member->match = MAX(member->match, MIN(index, last_index(group)));
    if (member->match >= member->next - 1) {
        member->next = member->match + 1;
        member->window_from = member->match;
        member->window_bytes = 0;
        member->probing = false;
    }
    while (member->window_from < member->match)
        if (++member->window_from > base_index)
            member->window_bytes -= wal_entry(group->log, member->window_from).size;
}

static void go_back(struct group *group, struct member *member, const Pb__RaftMessage *rejection)
{
    uint64_t base_index = wal_state(group->log)->base_index;
    if (rejection->round != member->round)
        return;
    if (rejection->index <= base_index) {
        resume_after(member, base_index);
        member->probing = true;
        group->handlers->needs_snapshot(group->owner, member->replica, member->node);
        return;
    }
    resume_after(member, MAX(MIN(rejection->commit, rejection->index - 1), member->match));
    if (member->next <= base_index && can_send_to(group, member)) {
        Pb__RaftMessage probe = append_for(group, member);
        send_append(group, member, &probe);
    }
}

void replication_receive(struct group *group, const Pb__RaftMessage *message)
{
    bool appended = message->kind == PB__RAFT_MESSAGE__KIND__APPENDED;
    /* Any answer shows that the member is in touch, which keeps a leader in place to send it a
     * snapshot. */
    engine_receive_answer(group, message, appended ? message->index : 0);
    struct member *member = group_member(group, message->from);
    if (!member || message->term != group_term(group))
        return;
    bool absent = message->kind == PB__RAFT_MESSAGE__KIND__ABSENT;
    /* Even without leading: the vote of the absent member may be what the group lacks. */
    if (absent)
        group->handlers->needs_snapshot(group->owner, member->replica, member->node);
    if (!engine_leads(group))
        return;
    if (appended)
        acknowledge(group, member, message->index);
    else if (!absent)
        go_back(group, member, message);
    if (!appended)
        group_wake(group);
    if (member->next <= last_index(group) || group->successor)
        replication_pump(group);
}

uint64_t replication_unpinned_index(const struct group *group)
{
    uint64_t index = group->pinned_index ? group->pinned_index : UINT64_MAX;
    for (size_t i = 0; engine_leads(group) && i < group->member_count; i++) {
        const struct member *member = &group->members[i];
        if (member->replica != group->replica && !member->probing &&
            member->match >= wal_state(group->log)->base_index &&
            rpc_is_up(group->consensus->rpc, member->node))
            index = MIN(index, member->match);
    }
    return index;
}

bool group_takes_proposals(const struct group *group)
{
    return group_reign(group) && !group->successor && !raft_transferee(&group->raft);
}

uint64_t group_propose(struct group *group, struct bytes command)
{
    if (!group_takes_proposals(group))
        return 0;
    group_wake(group);
    return engine_submit(group, ENTRY_COMMAND, command);
}

bool group_change_members(struct group *group, const Pb__Membership *membership)
{
    if (!group_takes_proposals(group) || group->raft.configuration_uncommitted_index)
        return false;
    group_wake(group);
    SCOPED_ARENA(arena);
    return engine_submit(group, ENTRY_MEMBERSHIP, message_pack(&arena, membership)) != 0;
}

uint64_t group_membership_index(const struct group *group)
{
    return MAX(group->raft.configuration_committed_index,
               group->raft.configuration_uncommitted_index);
}

static const struct member *member_on(const struct group *group, uint64_t node)
{
    for (size_t i = 0; i < group->member_count; i++)
        if (group->members[i].node == node)
            return &group->members[i];
    return NULL;
}

uint64_t group_member_lag(const struct group *group, uint64_t node)
{
    const struct member *member = member_on(group, node);
    if (member && member->replica == group->replica)
        return 0;
    return member && member->match ? last_index(group) - member->match : UINT64_MAX;
}

void group_hand_over(struct group *group, uint64_t node)
{
    const struct member *member = member_on(group, node);
    if (!group_takes_proposals(group) || !member || !member->voter ||
        member->replica == group->replica)
        return;
    group_wake(group);
    group->successor = member->replica;
    group->hand_over_ticks = 0;
    replication_pump(group);
}

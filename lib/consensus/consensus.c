/* What a worker's groups share: the log writer, the connections, the tick and the pace of waking.
 */
#include "consensus/internal.h"

#include "base/memory.h"
#include "store/wal_format.h"

enum {
    STALLED_MS = 1500, /* a sync that takes this long means that the disk is down */
    WAKE_BATCH = 128,
    WAKE_INTERVAL_MS = 10,
};

#define MAX_BACKLOG (32 * MIB)

struct held_message {
    struct list_node node;
    uint64_t ticket;
    uint64_t to_node;
    uint64_t group;
    Pb__RaftMessage message;
};

void group_send(struct group *group, const struct member *to, Pb__RaftMessage *message)
{
    struct consensus *consensus = group->consensus;
    message->from = group->replica;
    message->to = to->replica;
    if (!message->term)
        message->term = group_term(group);
    if (group->vote_ticket <= wal_synced_ticket(consensus->writer)) {
        rpc_send(consensus->rpc, to->node, group->id, RPC_RAFT, message);
    } else if (!consensus->stalled) {
        INVARIANT(message->n_entries == 0); /* nobody leads before its own vote is durable */
        struct held_message *held = NEW(struct held_message);
        *held = (struct held_message){{0}, group->vote_ticket, to->node, group->id, *message};
        list_push(&consensus->held, &held->node);
    }
}

bool membership_is_valid(const Pb__Membership *membership)
{
    if (!membership || membership->n_members > MAX_MEMBERS)
        return false;
    bool has_voter = false;
    for (size_t i = 0; i < membership->n_members; i++) {
        const Pb__Member *member = membership->members[i];
        if (!member->replica || !member->node)
            return false;
        for (size_t j = 0; j < i; j++)
            if (membership->members[j]->replica == member->replica ||
                membership->members[j]->node == member->node)
                return false;
        has_voter |= !member->standby;
    }
    return has_voter;
}

/* A command is not looked into until it is applied. */
static bool is_well_formed(struct arena *arena, const Pb__RaftMessage *message)
{
    if (!message || !message->from || message->from == message->to || !message->term)
        return false;
    uint64_t term = MAX(message->index_term, 1);
    for (size_t i = 0; i < message->n_entries; i++) {
        const Pb__LogEntry *entry = message->entries[i];
        if (entry->term < term || entry->term > message->term || entry->type < ENTRY_COMMAND ||
            entry->type > ENTRY_MEMBERSHIP || entry->data.len > LARGEST_ENTRY_SIZE)
            return false;
        if (entry->type == ENTRY_MEMBERSHIP &&
            !membership_is_valid(
                message_unpack(arena, &pb__membership__descriptor, from_field(entry->data))))
            return false;
        term = entry->term;
    }
    return true;
}

static void receive(void *owner, const struct rpc_message *received)
{
    struct consensus *consensus = owner;
    SCOPED_ARENA(arena);
    const Pb__RaftMessage *message =
        message_unpack(&arena, &pb__raft_message__descriptor, received->payload);
    if (!is_well_formed(&arena, message))
        return;
    struct group *group = map_get(&consensus->groups, received->group);
    if (group && group->running && group->replica == message->to) {
        group_receive(group, received->sender.node, message);
    } else if (message->kind == PB__RAFT_MESSAGE__KIND__APPEND ||
               message->kind == PB__RAFT_MESSAGE__KIND__PRE_VOTE) {
        Pb__RaftMessage absent = PB__RAFT_MESSAGE__INIT;
        absent.kind = PB__RAFT_MESSAGE__KIND__ABSENT;
        absent.from = message->to;
        absent.to = message->from;
        absent.term = message->term - (message->kind == PB__RAFT_MESSAGE__KIND__PRE_VOTE);
        rpc_send(consensus->rpc, received->sender.node, received->group, RPC_RAFT, &absent);
    }
}

static void wake_some(struct timer *timer)
{
    struct consensus *consensus = CONTAINER_OF(timer, struct consensus, wake_timer);
    for (size_t i = 0; i < WAKE_BATCH && consensus->to_wake.count; i++)
        group_wake(LIST_POP(&consensus->to_wake, struct group, in_to_wake));
    if (consensus->to_wake.count)
        timer_start(consensus->loop, timer, WAKE_INTERVAL_MS, wake_some);
}

void consensus_wake_later(struct group *group)
{
    struct consensus *consensus = group->consensus;
    if (!group->in_to_wake.list)
        list_push(&consensus->to_wake, &group->in_to_wake);
    if (!timer_is_running(&consensus->wake_timer))
        timer_start(consensus->loop, &consensus->wake_timer, 0, wake_some);
}

static void node_changed(void *owner, uint64_t node)
{
    struct consensus *consensus = owner;
    MAP_EACH (group, &consensus->groups, struct group)
        for (size_t i = 0; group->running && i < group->member_count; i++)
            if (group->members[i].node == node)
                consensus_wake_later(group);
}

static void review_disk(struct consensus *consensus)
{
    bool stalled =
        consensus->space == SPACE_NONE || consensus->unsynced_ticks * TICK_MS >= STALLED_MS;
    rpc_set_disk(consensus->rpc, stalled, consensus->space != SPACE_AMPLE);
    if (stalled == consensus->stalled)
        return;
    consensus->stalled = stalled;
    host_log(loop_host(consensus->loop), stalled ? SEVERITY_WARNING : SEVERITY_INFO, "%s",
             stalled ? "the disk takes no writes; other nodes will lead"
                     : "the disk takes writes again");
    node_changed(consensus, rpc_self(consensus->rpc));
}

void consensus_set_space(struct consensus *consensus, enum disk_space space)
{
    consensus->space = space;
    review_disk(consensus);
}

static void tick(struct timer *timer)
{
    struct consensus *consensus = CONTAINER_OF(timer, struct consensus, tick);
    timer_start(consensus->loop, timer, TICK_MS, tick);
    /* In ticks, so that a process that was frozen does not blame its disk. */
    consensus->unsynced_ticks =
        wal_waiting_ms(consensus->writer) ? consensus->unsynced_ticks + 1 : 0;
    review_disk(consensus);
    LIST_EACH (group, &consensus->awake, struct group, in_awake)
        group_tick(group);
}

static void synced(void *owner, uint64_t ticket)
{
    struct consensus *consensus = owner;
    consensus->unsynced_ticks = 0;
    LIST_EACH (held, &consensus->held, struct held_message, node) {
        if (held->ticket <= ticket) {
            rpc_send(consensus->rpc, held->to_node, held->group, RPC_RAFT, &held->message);
            list_remove(&held->node);
            memory_free(held);
        }
    }
    LIST_EACH (group, &consensus->unsynced, struct group, in_unsynced)
        group_synced(group, ticket);
    LIST_EACH (wait, &consensus->sync_waits, struct sync_wait, node) {
        if (wait->ticket <= ticket) {
            list_remove(&wait->node);
            flow_release(wait->flow);
        }
    }
}

static void progress(void *owner, uint64_t *applied_index, uint64_t *unpinned_index)
{
    const struct group *group = owner;
    *applied_index = group->running ? group->applied_index : wal_state(group->log)->base_index;
    *unpinned_index = MIN(*applied_index, replication_unpinned_index(group));
}

static void compacted(void *owner)
{
    struct group *group = owner;
    if (group->running)
        engine_compact(group);
}

static void loaded(void *owner)
{
    group_loaded(owner);
}

static uint64_t held_index(void *owner)
{
    const struct group *group = owner;
    return group->running && group->handlers->held_index ? group->handlers->held_index(group->owner)
                                                         : 0;
}

static void write_back(void *owner)
{
    const struct group *group = owner;
    group->handlers->write_back(group->owner);
}

static const struct wal_handlers wal_handlers = {synced, progress,   compacted,
                                                 loaded, held_index, write_back};

struct consensus *consensus_create(struct rpc *rpc, struct wal *wal)
{
    struct consensus *consensus = NEW(struct consensus);
    consensus->loop = rpc_loop(rpc);
    consensus->rpc = rpc;
    consensus->writer = wal_writer_create(wal, consensus->loop, &wal_handlers, consensus);
    rpc_handle(rpc, RPC_RAFT, receive, consensus);
    rpc_observe(rpc, node_changed, consensus);
    timer_start(consensus->loop, &consensus->tick, TICK_MS, tick);
    return consensus;
}

const struct wal_writer *consensus_log_writer(const struct consensus *consensus)
{
    return consensus->writer;
}

void consensus_await_sync(struct consensus *consensus, struct sync_wait *wait, struct flow *flow)
{
    *wait = (struct sync_wait){.flow = flow, .ticket = wal_latest_ticket(consensus->writer)};
    if (wait->ticket <= wal_synced_ticket(consensus->writer))
        return;
    flow_hold(flow);
    list_push(&consensus->sync_waits, &wait->node);
}

bool consensus_is_backlogged(const struct consensus *consensus)
{
    return consensus->space == SPACE_NONE || wal_backlog(consensus->writer) > MAX_BACKLOG ||
           wal_is_overrun(consensus->writer);
}

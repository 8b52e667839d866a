/* Drives libraft 0.22.1 through raft_step, and works around its faults, each marked "Fault".
 *
 * libraft keeps no payloads: they go straight to the log, one entry a step. Its own AppendEntries
 * and InstallSnapshot messages are dropped, and rejections are not shown to it, which leaves its
 * progress tracking, and the faults in that, with nothing to do but count acknowledgements. */
#include "consensus/internal.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MESSAGE_VERSION = 2, /* below this, libraft counts pre-votes as votes */
    ADDRESS_SIZE = 17,
};

static const enum raft_entry_type raft_types[] = {
    [ENTRY_COMMAND] = RAFT_COMMAND,
    [ENTRY_BARRIER] = RAFT_BARRIER,
    [ENTRY_MEMBERSHIP] = RAFT_CHANGE,
};

static void *heap_malloc(void *unused, size_t size)
{
    (void)unused;
    return memory_resize(NULL, size);
}

static void heap_free(void *unused, void *block)
{
    (void)unused;
    memory_free(block);
}

static void *heap_calloc(void *unused, size_t count, size_t size)
{
    (void)unused;
    return memory_new(count * size);
}

static void *heap_realloc(void *unused, void *block, size_t size)
{
    (void)unused;
    return memory_resize(block, size);
}

__attribute__((constructor)) static void use_our_heap(void)
{
    static struct raft_heap heap = {
        .malloc = heap_malloc, .free = heap_free, .calloc = heap_calloc, .realloc = heap_realloc};
    raft_heap_set(&heap);
}

/* A server's address is its node's id. */
static struct raft_configuration configuration_of(const Pb__Membership *membership)
{
    INVARIANT(membership && membership->n_members <= MAX_MEMBERS);
    struct raft_configuration configuration;
    raft_configuration_init(&configuration);
    for (size_t i = 0; i < membership->n_members; i++) {
        const Pb__Member *member = membership->members[i];
        char address[ADDRESS_SIZE];
        (void)snprintf(address, sizeof address, "%" PRIx64, member->node);
        int status = raft_configuration_add(&configuration, member->replica, address,
                                            member->standby ? RAFT_STANDBY : RAFT_VOTER);
        INVARIANT(status == 0);
    }
    return configuration;
}

/* The caller frees `buf.base`. */
static struct raft_entry entry_of(uint64_t term, enum entry_type type, struct bytes data)
{
    INVARIANT(type >= ENTRY_COMMAND && type <= ENTRY_MEMBERSHIP);
    struct raft_entry entry = {.term = term, .type = raft_types[type]};
    if (type == ENTRY_MEMBERSHIP) {
        SCOPED_ARENA(arena);
        struct raft_configuration configuration =
            configuration_of(message_unpack(&arena, &pb__membership__descriptor, data));
        int status = raft_configuration_encode(&configuration, &entry.buf);
        INVARIANT(status == 0);
        raft_configuration_close(&configuration);
    }
    return entry;
}

/* Mirrors libraft's latest configuration, keeping what is known of those who stay. */
static void copy_members(struct group *group)
{
    const struct raft_configuration *configuration = &group->raft.configuration;
    struct member members[MAX_MEMBERS];
    for (size_t i = 0; i < configuration->n; i++) {
        const struct raft_server *server = &configuration->servers[i];
        const struct member *known = group_member(group, server->id);
        if (known) {
            members[i] = *known;
        } else {
            members[i] =
                (struct member){server->id, strtoull(server->address, NULL, 16), .probing = false};
            replication_reset(group, &members[i]);
        }
        members[i].voter = server->role == RAFT_VOTER;
    }
    group->member_count = configuration->n;
    memcpy(group->members, members, configuration->n * sizeof *members);
}

static void await_sync(struct group *group)
{
    if (!group->in_unsynced.list)
        list_push(&group->consensus->unsynced, &group->in_unsynced);
}

static void store_entry(struct group *group, const struct raft_update *update, struct bytes data)
{
    INVARIANT(update->entries.n == 1);
    const struct raft_entry *entry = update->entries.batch;
    uint64_t index = update->entries.index;
    enum entry_type type = ENTRY_COMMAND;
    while (type < ENTRY_MEMBERSHIP && raft_types[type] != entry->type)
        type++;
    bool overwrites = index <= wal_state(group->log)->last_index;
    if (type == ENTRY_MEMBERSHIP || overwrites)
        copy_members(group);
    wal_append(group->log, index, entry->term, (uint8_t)type, data);
    if (entry == &group->raft.barrier)
        raft_free(entry->buf.base);

    /* A sync that is under way says nothing of the entries that were just overwritten. */
    for (size_t i = 0; i < group->mark_count; i++)
        group->marks[i].index = MIN(group->marks[i].index, index - 1);
    uint64_t ticket = wal_latest_ticket(group->consensus->writer);
    size_t count = group->mark_count;
    if (count == 0 || (group->marks[count - 1].ticket != ticket && count < MAX_MARKS))
        group->mark_count++;
    group->marks[group->mark_count - 1].ticket = ticket;
    group->marks[group->mark_count - 1].index = index;
    await_sync(group);
}

/* What a step needs to know of its cause, and reports of its effect. */
struct context {
    struct bytes data;              /* of the entry that the step may store */
    const Pb__RaftMessage *message; /* that is being answered */
    bool muted;
    bool rejected;
    bool stored;
};

/* Returns false for a message that is not to be sent. */
static bool translate(const struct group *group, const struct raft_message *from,
                      struct context *context, Pb__RaftMessage *to)
{
    const struct raft_append_entries_result *result = &from->append_entries_result;
    uint64_t last_index = wal_state(group->log)->last_index;
    switch (from->type) {
    case RAFT_APPEND_ENTRIES_RESULT:
        context->rejected = result->rejected != 0;
        to->kind =
            result->rejected ? PB__RAFT_MESSAGE__KIND__REJECTED : PB__RAFT_MESSAGE__KIND__APPENDED;
        to->index = result->rejected ? result->rejected : result->last_log_index;
        if (result->rejected) {
            /* Where the logs differ, going back to the commit index takes one round, not many. */
            to->commit = result->rejected > last_index ? last_index : group->raft.commit_index;
            to->round = context->message ? context->message->round : 0;
        }
        return result->rejected || !context->message || !context->message->quiet;
    case RAFT_REQUEST_VOTE:
        to->kind = from->request_vote.pre_vote ? PB__RAFT_MESSAGE__KIND__PRE_VOTE
                                               : PB__RAFT_MESSAGE__KIND__VOTE;
        to->term = from->request_vote.term;
        to->index = from->request_vote.last_log_index;
        to->index_term = from->request_vote.last_log_term;
        to->flag = from->request_vote.disrupt_leader;
        return true;
    case RAFT_REQUEST_VOTE_RESULT:
        to->kind = from->request_vote_result.pre_vote ? PB__RAFT_MESSAGE__KIND__PRE_VOTED
                                                      : PB__RAFT_MESSAGE__KIND__VOTED;
        to->term = from->request_vote_result.term;
        to->flag = from->request_vote_result.vote_granted;
        return true;
    case RAFT_TIMEOUT_NOW:
        to->kind = PB__RAFT_MESSAGE__KIND__TAKE_OVER;
        to->index = from->timeout_now.last_log_index;
        to->index_term = from->timeout_now.last_log_term;
        return true;
    default:
        return false;
    }
}

static void send_all(struct group *group, const struct raft_update *update, struct context *context)
{
    for (size_t i = 0; i < update->messages.n && !context->muted; i++) {
        const struct raft_message *from = &update->messages.batch[i];
        const struct member *to = from->server_id == group->sender.replica
                                      ? &group->sender
                                      : group_member(group, from->server_id);
        Pb__RaftMessage message = PB__RAFT_MESSAGE__INIT;
        if (translate(group, from, context, &message) && to)
            group_send(group, to, &message);
    }
}

static void commit_membership(struct group *group)
{
    struct raft *raft = &group->raft;
    struct raft_event event = {.time = group->clock_ms, .type = RAFT_CONFIGURATION};
    event.configuration.index = raft->configuration_uncommitted_index;
    raft_configuration_init(&event.configuration.conf);
    for (size_t i = 0; i < raft->configuration.n; i++) {
        const struct raft_server *server = &raft->configuration.servers[i];
        int status = raft_configuration_add(&event.configuration.conf, server->id, server->address,
                                            server->role);
        INVARIANT(status == 0);
    }
    struct raft_update update;
    int status = raft_step(raft, &event, &update);
    INVARIANT(status == 0);
}

/* Returns libraft's status, which for anything but a submit or a transfer is 0. */
static int step(struct group *group, struct raft_event *event, struct context *context)
{
    struct raft *raft = &group->raft;
    bool led = engine_leads(group);
    uint64_t commit_index = raft->commit_index;
    struct raft_update update;
    event->time = group->clock_ms;
    int status = raft_step(raft, event, &update);
    if (status != 0) {
        INVARIANT(event->type == RAFT_SUBMIT || event->type == RAFT_TRANSFER);
        return status;
    }
    INVARIANT(raft->commit_index >= commit_index);
    const struct wal_state *stored = wal_state(group->log);
    if (raft->current_term != stored->term || raft->voted_for != stored->vote) {
        wal_set_vote(group->log, raft->current_term, raft->voted_for);
        group->vote_ticket = wal_latest_ticket(group->consensus->writer);
        await_sync(group);
    }
    if (!led && engine_leads(group))
        for (size_t i = 0; i < group->member_count; i++)
            replication_reset(group, &group->members[i]);
    context->stored = update.flags & RAFT_UPDATE_ENTRIES;
    if (context->stored)
        store_entry(group, &update, context->data);
    send_all(group, &update, context);
    if (raft->commit_index > commit_index) {
        wal_set_commit(group->log, raft->commit_index, false);
        replication_committed(group);
    }
    if (raft->configuration_uncommitted_index &&
        raft->configuration_uncommitted_index <= raft->commit_index)
        commit_membership(group);
    group_settle(group);
    return 0;
}

static void step_plain(struct group *group, struct raft_event event)
{
    step(group, &event, &(struct context){0});
}

static void step_message(struct group *group, struct raft_message *message, struct context *context)
{
    message->server_id = context->message->from;
    message->server_address = "";
    step(group, &(struct raft_event){.type = RAFT_RECEIVE, .receive.message = message}, context);
}

void engine_start(struct group *group, const struct starting *starting)
{
    const struct group_state *state = &starting->state;
    struct raft *raft = &group->raft;
    memset(raft, 0, sizeof *raft);
    int status = raft_init(raft, NULL, NULL, state->replica, "");
    INVARIANT(status == 0);
    raft->tracer = NULL;
    raft_seed(raft, (unsigned)random_next(&group->consensus->loop->random));
    raft_set_pre_vote(raft, true);
    raft_set_election_timeout(raft, ELECTION_TIMEOUT_MS);

    const struct wal_state *stored = wal_state(group->log);
    size_t count = stored->last_index - state->applied_index;
    struct raft_entry *entries = memory_new(count * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        struct wal_entry entry = wal_entry(group->log, state->applied_index + 1 + i);
        entries[i] = entry_of(entry.term, entry.type, starting->memberships[i]);
    }
    struct raft_snapshot_metadata metadata = {state->applied_index, state->applied_term,
                                              configuration_of(state->membership),
                                              state->membership_index};
    step_plain(group, (struct raft_event){
                          .type = RAFT_START,
                          .start = {stored->term, stored->vote, &metadata, state->applied_index + 1,
                                    entries, (unsigned)count},
                      });
    for (size_t i = 0; i < count; i++)
        raft_free(entries[i].buf.base);
    memory_free(entries);
    group->member_count = 0;
    copy_members(group);
}

void engine_stop(struct group *group)
{
    raft_close(&group->raft, NULL);
}

bool engine_leads(const struct group *group)
{
    return group->running && group->raft.state == RAFT_LEADER;
}

uint64_t engine_leader(const struct group *group)
{
    if (engine_leads(group))
        return group->replica;
    return group->running && group->raft.state == RAFT_FOLLOWER
               ? group->raft.follower_state.current_leader.id
               : 0;
}

void engine_forget_leader(struct group *group)
{
    if (group->raft.state != RAFT_FOLLOWER)
        return;
    /* libraft answers a leader whose address it has, so both go together. */
    raft_free(group->raft.follower_state.current_leader.address);
    group->raft.follower_state.current_leader.address = NULL;
    group->raft.follower_state.current_leader.id = 0;
    group_settle(group);
}

void engine_tick(struct group *group)
{
    group->clock_ms += TICK_MS;
    step_plain(group, (struct raft_event){.type = RAFT_TIMEOUT});
}

void engine_stand(struct group *group)
{
    /* Fault: a candidate that loses an election starts the next without a pre-vote, and so raises
     * its term without end while it is cut off. */
    if (group->raft.state == RAFT_CANDIDATE) {
        group->raft.candidate_state.in_pre_vote = true;
        group->raft.candidate_state.disrupt_leader = false;
    }
    group->clock_ms += 2 * (uint64_t)ELECTION_TIMEOUT_MS;
    engine_tick(group);
}

bool engine_in_election(const struct group *group)
{
    return group->raft.state == RAFT_CANDIDATE && !group->raft.candidate_state.in_pre_vote;
}

uint64_t engine_submit(struct group *group, enum entry_type type, struct bytes data)
{
    struct raft_entry entry = entry_of(group->raft.current_term, type, data);
    entry.batch = &entry;
    int status = step(group, &(struct raft_event){.type = RAFT_SUBMIT, .submit = {&entry, 1}},
                      &(struct context){.data = data});
    raft_free(entry.buf.base);
    if (status != 0)
        return 0;
    replication_pump(group);
    return wal_state(group->log)->last_index;
}

/* Steps an APPEND of at most one entry. Fault: libraft files a configuration under the first index
 * of its batch. */
static bool append_one(struct group *group, const Pb__RaftMessage *message, uint64_t index,
                       uint64_t index_term, const Pb__LogEntry *next)
{
    struct context context = {.message = message};
    struct raft_entry entry = {0};
    if (next) {
        context.data = from_field(next->data);
        entry = entry_of(next->term, next->type, context.data);
        entry.batch = raft_malloc(1); /* libraft frees this unless it takes the entry */
    }
    /* Fault: libraft would roll this configuration back to the last but one, unless it is told
     * first what the leader's appending it proves: that the one before is committed. */
    uint64_t open_change = group->raft.configuration_uncommitted_index;
    if (entry.type == RAFT_CHANGE && open_change && open_change <= index &&
        message->term >= group->raft.current_term && group_term_at(group, index) == index_term)
        commit_membership(group);
    struct raft_message append = {
        .type = RAFT_APPEND_ENTRIES,
        .append_entries = {MESSAGE_VERSION, message->term, index, index_term, message->commit,
                           &entry, next != NULL},
    };
    step_message(group, &append, &context);
    if (context.stored)
        raft_free(entry.batch);
    raft_free(entry.buf.base);
    return !context.rejected;
}

bool engine_receive_append(struct group *group, const Pb__RaftMessage *message)
{
    uint64_t index = message->index;
    uint64_t index_term = message->index_term;
    size_t at = 0;
    /* Fault: an APPEND from below the commit index lowers that, or is rejected once the log has
     * been compacted. Every leader of this term or a later one has those entries, so start after
     * them. */
    if (index < group->raft.commit_index) {
        at = MIN(group->raft.commit_index - index, message->n_entries);
        index = group->raft.commit_index;
        index_term = group_term_at(group, index);
    }
    if (at == message->n_entries)
        return append_one(group, message, index, index_term, NULL);
    for (; at < message->n_entries; at++) {
        if (!append_one(group, message, index++, index_term, message->entries[at]))
            return false;
        index_term = message->entries[at]->term;
    }
    return true;
}

void engine_receive_answer(struct group *group, const Pb__RaftMessage *message, uint64_t index)
{
    struct raft_message result = {
        .type = RAFT_APPEND_ENTRIES_RESULT,
        .append_entries_result = {MESSAGE_VERSION, message->term, .last_log_index = index},
    };
    step_message(group, &result, &(struct context){.message = message});
}

static void receive_request(struct group *group, const Pb__RaftMessage *message)
{
    struct raft *raft = &group->raft;
    bool pre_vote = message->kind == PB__RAFT_MESSAGE__KIND__PRE_VOTE;
    struct raft_message request = {.type = RAFT_REQUEST_VOTE};
    /* Fault: if the replica with the shorter log has the higher term, each denies the other's
     * pre-vote for ever. So learn its term, from a made-up request that cannot be granted. */
    if (pre_vote && !engine_leader(group) && message->term > raft->current_term + 1) {
        request.request_vote = (struct raft_request_vote){
            MESSAGE_VERSION, message->term - 1, message->from, 0, 0, 0, 0};
        step_message(group, &request, &(struct context){.message = message, .muted = true});
    }
    /* Fault: a standby that has not seen its promotion refuses the vote that the others need. In
     * Raft the candidate alone decides whose votes count. */
    struct raft_server *standby = NULL;
    for (size_t i = 0; i < raft->configuration.n; i++)
        if (raft->configuration.servers[i].id == raft->id && raft_role(raft) == RAFT_STANDBY)
            standby = &raft->configuration.servers[i];
    if (standby)
        standby->role = RAFT_VOTER;
    request.request_vote = (struct raft_request_vote){
        MESSAGE_VERSION,     message->term, message->from, message->index,
        message->index_term, message->flag, pre_vote};
    uint64_t term = raft->current_term;
    step_message(group, &request, &(struct context){.message = message});
    if (standby)
        standby->role = RAFT_STANDBY;
    /* Fault: a follower goes on naming the leader of a term that is over. */
    if (raft->current_term != term)
        engine_forget_leader(group);
}

void engine_receive_vote(struct group *group, const Pb__RaftMessage *message)
{
    struct raft_message received = {0};
    switch (message->kind) {
    case PB__RAFT_MESSAGE__KIND__TAKE_OVER:
        received.type = RAFT_TIMEOUT_NOW;
        received.timeout_now = (struct raft_timeout_now){MESSAGE_VERSION, message->term,
                                                         message->index, message->index_term};
        break;
    case PB__RAFT_MESSAGE__KIND__PRE_VOTED:
    case PB__RAFT_MESSAGE__KIND__VOTED:
        /* Fault: any other role reads the wrong member of a union. */
        if (group->raft.state != RAFT_CANDIDATE)
            return;
        received.type = RAFT_REQUEST_VOTE_RESULT;
        received.request_vote_result = (struct raft_request_vote_result){
            MESSAGE_VERSION, message->term, message->flag,
            .pre_vote = message->kind == PB__RAFT_MESSAGE__KIND__PRE_VOTED};
        break;
    default:
        receive_request(group, message);
        return;
    }
    bool led = engine_leads(group);
    step_message(group, &received, &(struct context){.message = message});
    if (led || !engine_leads(group))
        return;
    /* Fault: a new leader may skip the entry of its own term that makes reads and changes of
     * membership safe. */
    if (group_term_at(group, wal_state(group->log)->last_index) != group->raft.current_term)
        engine_submit(group, ENTRY_BARRIER, NO_BYTES);
    replication_pump(group);
}

void engine_persisted(struct group *group, uint64_t index)
{
    if (index > group->raft.last_stored)
        step_plain(group, (struct raft_event){.type = RAFT_PERSISTED_ENTRIES,
                                              .persisted_entries.index = index});
}

void engine_hand_over(struct group *group, uint64_t replica)
{
    step_plain(group, (struct raft_event){.type = RAFT_TRANSFER, .transfer.server_id = replica});
}

void engine_compact(struct group *group)
{
    if (group->applied_index <= group->raft.trail.snapshot.index)
        return;
    struct raft_snapshot_metadata metadata = {
        .index = group->applied_index,
        .term = group->applied_term,
        .configuration_index = group->raft.configuration_committed_index,
    };
    step_plain(group, (struct raft_event){.type = RAFT_SNAPSHOT, .snapshot.metadata = metadata});
}

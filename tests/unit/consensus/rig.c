#include "rig.h"

#include "base/memory.h"
#include "host/file.h"

enum {
    GROUP = 7,
    BEAT_MS = 5,
};

struct rig rig;

static struct rpc {
    struct loop *loop;
    void (*receive)(void *owner, const struct rpc_message *message);
    void (*changed)(void *owner, uint64_t node);
    void *owner;
} fake;

struct loop *rpc_loop(const struct rpc *rpc)
{
    return rpc->loop;
}

uint64_t rpc_self(const struct rpc *rpc)
{
    (void)rpc;
    return NODE(1);
}

void rpc_handle(struct rpc *rpc, enum rpc_kind kind,
                void (*handler)(void *owner, const struct rpc_message *message), void *owner)
{
    assert_int_equal(kind, RPC_RAFT);
    rpc->receive = handler;
    rpc->owner = owner;
}

void rpc_observe(struct rpc *rpc, void (*changed)(void *owner, uint64_t node), void *owner)
{
    (void)owner;
    rpc->changed = changed;
}

bool rpc_is_up(const struct rpc *rpc, uint64_t node)
{
    (void)rpc;
    return node > NODE(0) && !rig.down[node - NODE(0)];
}

bool rpc_is_reachable(const struct rpc *rpc, uint64_t node)
{
    return rpc_is_up(rpc, node);
}

bool rpc_can_send(struct rpc *rpc, uint64_t node, uint64_t group)
{
    (void)group;
    return rpc_is_up(rpc, node);
}

bool rpc_is_short_of_space(const struct rpc *rpc, uint64_t node)
{
    (void)rpc;
    (void)node;
    return false;
}

void rpc_set_disk(struct rpc *rpc, bool stalled, bool short_of_space)
{
    (void)rpc;
    (void)short_of_space;
    rig.down[1] = stalled;
}

void rpc_send(struct rpc *rpc, uint64_t node, uint64_t group, enum rpc_kind kind,
              const void *message)
{
    (void)rpc;
    WORLD_OUTSIDE();
    const Pb__RaftMessage *copy = message_copy(&rig.arena, message);
    assert_true(group == GROUP && kind == RPC_RAFT && node == NODE(copy->to));
    buffer_add(&rig.sent, bytes_of(&copy, sizeof(Pb__RaftMessage *)));
}

static bool apply(void *owner, uint64_t index, const struct wal_entry *entry)
{
    (void)owner;
    size_t count = strlen(rig.applied);
    assert_int_equal(index, rig.stored.applied_index + count + 1);
    assert_true(count + 1 < sizeof rig.applied);
    rig.applied[count] = (char)(entry->type == ENTRY_COMMAND   ? entry->data[0]
                                : entry->type == ENTRY_BARRIER ? '.'
                                                               : 'M');
    return true;
}

static void ignore(void *owner)
{
    (void)owner;
}

static void needs_snapshot(void *owner, uint64_t replica, uint64_t node)
{
    (void)owner;
    assert_int_equal(node, NODE(replica));
    rig.snapshots_asked[replica]++;
}

static void start(struct host *host, void *context)
{
    (void)context;
    static const struct group_handlers handlers = {apply, ignore, needs_snapshot, NULL, NULL, NULL};
    static const struct wal_options options = {4 * MIB, GIB,    GIB,  RIG_CACHE_BYTES,
                                               1,       ignore, NULL, NULL};
    struct error error;
    struct wal *wal = NULL;
    assert_int_equal(directory_create(host, "log", &error), 0);
    assert_int_equal(wal_open(host, "log", &options, &wal, &error), 0);
    fake.loop = host_loop(host, 0);
    rig.group = group_open(consensus_create(&fake, wal), GROUP, &handlers, NULL);
    group_start(rig.group, &rig.stored);
}

static Pb__Membership *membership_of(const char *members)
{
    Pb__Membership *made = message_new(&rig.arena, &pb__membership__descriptor);
    made->members = ARENA_ARRAY(&rig.arena, Pb__Member *, MAX_MEMBERS);
    for (bool standby = false; *members; members++) {
        standby |= *members == '+';
        if (*members == '+')
            continue;
        Pb__Member *member = message_new(&rig.arena, &pb__member__descriptor);
        member->replica = (uint64_t)(*members - '0');
        member->node = NODE(member->replica);
        member->standby = standby;
        made->members[made->n_members++] = member;
    }
    return made;
}

void rig_create(const char *members, uint64_t index)
{
    rig.world = world_create(1);
    struct world_conditions *conditions = world_conditions(rig.world);
    conditions->slow_job_one_in = 0;
    conditions->job_us[LANE_BULK] = conditions->job_us[LANE_LOG] = 500;
    rig.machine = machine_create(rig.world, "replica");
    rig.stored = (struct group_state){1, index, 1, 0, membership_of(members), index};
    rig_restart();
}

int rig_destroy(void **unused)
{
    (void)unused;
    heap_select(NULL);
    world_destroy(rig.world);
    arena_free(&rig.arena);
    buffer_free(&rig.sent);
    rig = (struct rig){0};
    return 0;
}

void rig_restart(void)
{
    machine_crash(rig.machine, CRASH_POWER);
    stall_disk(false);
    memset(rig.applied, 0, sizeof rig.applied);
    forget_sent();
    assert_true(machine_start(rig.machine, 1, start, NULL));
    run(BEAT_MS);
}

void run(uint64_t duration_ms)
{
    world_run(rig.world, duration_ms);
    assert_true(machine_is_up(rig.machine));
}

void stall_disk(bool stalled)
{
    machine_stall(rig.machine, LANE_LOG, stalled);
    world_run(rig.world, stalled ? 0 : BEAT_MS);
}

static bool disk_has_moved_from(void *operations)
{
    return machine_disk_operations(rig.machine) != *(uint64_t *)operations;
}

void sync_once(void)
{
    uint64_t operations = machine_disk_operations(rig.machine);
    machine_stall(rig.machine, LANE_LOG, false);
    assert_true(world_run_until(rig.world, disk_has_moved_from, &operations, BEAT_MS));
    stall_disk(true);
    run(BEAT_MS);
}

/* What an action takes, and what it gives. */
struct action {
    const void *input;
    uint64_t number;
};

static uint64_t act(void (*call)(struct host *host, void *action), const void *input,
                    uint64_t number)
{
    struct action action = {input, number};
    forget_sent();
    assert_true(machine_call(rig.machine, call, &action));
    run(BEAT_MS);
    return action.number;
}

static void tell_change(struct host *host, void *action)
{
    (void)host;
    fake.changed(fake.owner, ((struct action *)action)->number);
}

void set_down(uint64_t replica, bool down)
{
    rig.down[replica] = down;
    act(tell_change, NULL, NODE(replica));
}

static Pb__LogEntry *entry_of(uint64_t term, enum entry_type type, struct bytes data)
{
    Pb__LogEntry *entry = message_new(&rig.arena, &pb__log_entry__descriptor);
    entry->term = term;
    entry->type = type;
    entry->data = to_field(data);
    return entry;
}

Pb__LogEntry *command(uint64_t term, const char *text)
{
    return entry_of(term, ENTRY_COMMAND, bytes_of_text(text));
}

Pb__LogEntry *membership(uint64_t term, const char *members)
{
    return entry_of(term, ENTRY_MEMBERSHIP, message_pack(&rig.arena, membership_of(members)));
}

const char *text_of_size(size_t size)
{
    return memset(arena_new(&rig.arena, size + 1), 'x', size);
}

static void deliver(struct host *host, void *action)
{
    (void)host;
    SCOPED_ARENA(arena);
    const Pb__RaftMessage *message = ((struct action *)action)->input;
    fake.receive(
        fake.owner,
        &(struct rpc_message){{.node = NODE(message->from)}, GROUP, message_pack(&arena, message)});
}

void hear(Pb__RaftMessage message)
{
    message.base.descriptor = &pb__raft_message__descriptor;
    message.to = message.to ? message.to : 1;
    act(deliver, &message, 0);
}

void forget_sent(void)
{
    rig.sent.size = 0;
}

size_t sent_count(void)
{
    return rig.sent.size / sizeof(Pb__RaftMessage *);
}

static const Pb__RaftMessage *sent_at(size_t place)
{
    return ((const Pb__RaftMessage **)rig.sent.data)[place];
}

const Pb__RaftMessage *find_sent(Pb__RaftMessage__Kind kind, uint64_t to)
{
    for (size_t i = sent_count(); i-- > 0;)
        if (sent_at(i)->kind == kind && sent_at(i)->to == to)
            return sent_at(i);
    return NULL;
}

const Pb__RaftMessage *expect_sent(Pb__RaftMessage__Kind kind, uint64_t to, const char *file,
                                   int line)
{
    const Pb__RaftMessage *found = find_sent(kind, to);
    _assert_true(found != NULL, "the message was sent", file, line);
    INVARIANT(found != NULL);
    return found;
}

const char *commands_sent(uint64_t to)
{
    SCOPED_BUFFER(text);
    for (size_t i = 0; i < sent_count(); i++)
        for (size_t j = 0; sent_at(i)->to == to && j < sent_at(i)->n_entries; j++)
            if (sent_at(i)->entries[j]->type == ENTRY_COMMAND)
                buffer_add_byte(&text, sent_at(i)->entries[j]->data.data[0]);
    return arena_text(&rig.arena, buffer_bytes(&text));
}

uint64_t last_index(void)
{
    return wal_state(group_log(rig.group))->last_index;
}

static bool asks_for_pre_votes(void *unused)
{
    (void)unused;
    return WAS_SENT(PRE_VOTE, 2);
}

uint64_t await_pre_vote(void)
{
    forget_sent();
    world_run_until(rig.world, asks_for_pre_votes, NULL, 5000);
    return SENT(PRE_VOTE, 2)->term;
}

static void all_voters_say(Pb__RaftMessage message)
{
    for (size_t i = 0; i < rig.stored.membership->n_members; i++) {
        message.from = rig.stored.membership->members[i]->replica;
        if (message.from != 1 && !rig.stored.membership->members[i]->standby)
            hear(message);
    }
}

void elect(void)
{
    uint64_t term = await_pre_vote();
    all_voters_say((Pb__RaftMessage){.kind = KIND(PRE_VOTED), .term = term, .flag = true});
    all_voters_say((Pb__RaftMessage){.kind = KIND(VOTED), .term = term, .flag = true});
    assert_int_equal(group_term(rig.group), term);
}

void acknowledge(uint64_t replica)
{
    HEAR(APPENDED, .from = replica, .term = group_term(rig.group), .index = last_index());
}

void reign(void)
{
    elect();
    uint64_t term = group_term(rig.group);
    all_voters_say((Pb__RaftMessage){.kind = KIND(APPENDED), .term = term, .index = last_index()});
    assert_int_equal(group_reign(rig.group), term);
}

static void call_propose(struct host *host, void *context)
{
    (void)host;
    struct action *action = context;
    action->number = group_propose(rig.group, bytes_of_text(action->input));
}

uint64_t propose(const char *text)
{
    return act(call_propose, text, 0);
}

static void call_change_members(struct host *host, void *context)
{
    (void)host;
    struct action *action = context;
    action->number = group_change_members(rig.group, action->input);
}

bool change_members(const char *members)
{
    return act(call_change_members, membership_of(members), 0);
}

static void call_hand_over(struct host *host, void *action)
{
    (void)host;
    group_hand_over(rig.group, ((struct action *)action)->number);
}

void hand_over(uint64_t replica)
{
    act(call_hand_over, NULL, NODE(replica));
}

struct reading {
    struct flow flow;
    struct confirmation confirmation;
    enum verdict verdict;
};

static int reading_confirm(struct flow *flow)
{
    group_confirm(rig.group, &CONTAINER_OF(flow, struct reading, flow)->confirmation, flow);
    return FLOW_DONE;
}

static void reading_done(struct flow *flow)
{
    struct reading *reading = CONTAINER_OF(flow, struct reading, flow);
    reading->verdict = reading->confirmation.confirmed ? READ_CONFIRMED : READ_REFUSED;
}

static void call_read(struct host *host, void *action)
{
    static const struct flow_step steps[] = {{"confirm", reading_confirm, BIT(FLOW_DONE)}};
    flow_start((struct flow *)((struct action *)action)->input, host_loop(host, 0), steps,
               reading_done);
}

const enum verdict *begin_read(void)
{
    struct reading *reading = ARENA_NEW(&rig.arena, struct reading);
    act(call_read, &reading->flow, 0);
    return &reading->verdict;
}

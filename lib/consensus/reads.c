/* Consistent reads, without clocks.
 *
 * A read needs proof, gathered after it arrived, that a majority of voters has no term above the
 * leader's; the leader's commit index is then no older than the read. A follower asks the leader,
 * and its question is itself one voter's proof, so with three voters one round trip does. The
 * leader asks one follower. A group has one question out at a time, for all the reads that were
 * waiting. */
#include "consensus/internal.h"

#include "base/memory.h"

enum {
    ASK_AGAIN_MS = 20,
    PATIENCE_MS = 1000,
    HOPELESS_ENTRIES = 256,
};

/* A follower's question that waits for the leader's own. */
struct question {
    struct confirmation confirmation; /* with no flow */
    uint64_t replica;
    uint64_t round;
};

static void answer(struct group *group, uint64_t replica, uint64_t round, uint64_t index)
{
    struct member *member = group_member(group, replica);
    if (member && index && member->commit_sent < index)
        replication_push_commit(group, member);
    Pb__RaftMessage message = PB__RAFT_MESSAGE__INIT;
    message.kind = PB__RAFT_MESSAGE__KIND__COMMIT;
    message.index = index;
    message.round = round;
    if (member || replica == group->sender.replica)
        group_send(group, member ? member : &group->sender, &message);
}

static void finish(struct confirmation *confirmation, bool confirmed)
{
    list_remove(&confirmation->node);
    confirmation->confirmed = confirmed;
    if (confirmation->flow)
        flow_release(confirmation->flow);
    else
        memory_free(CONTAINER_OF(confirmation, struct question, confirmation));
}

static void finish_overdue(struct list *waiting, uint64_t now_ms)
{
    LIST_EACH (confirmation, waiting, struct confirmation, node)
        if (confirmation->deadline_ms <= now_ms)
            finish(confirmation, false);
}

/* Asks as few as make a majority, starting with the last to have answered first, or else all. */
static void ask_voters(struct group *group, Pb__RaftMessage *message, bool all)
{
    size_t wanted = all ? MAX_MEMBERS : group_majority(group) - 1;
    for (int quickest = 1; quickest >= 0; quickest--) {
        for (size_t i = 0; i < group->member_count && wanted; i++) {
            const struct member *member = &group->members[i];
            if (member->voter && member->replica != group->replica &&
                quickest == (member->replica == group->reads.quickest) &&
                rpc_is_reachable(group->consensus->rpc, member->node)) {
                group_send(group, member, message);
                wanted--;
            }
        }
    }
}

static void send_question(struct group *group, bool again)
{
    Pb__RaftMessage message = PB__RAFT_MESSAGE__INIT;
    message.round = group->reads.round;
    if (engine_leads(group)) {
        message.kind = PB__RAFT_MESSAGE__KIND__ASK_TERM;
        ask_voters(group, &message, again);
        return;
    }
    message.kind = PB__RAFT_MESSAGE__KIND__ASK_COMMIT;
    struct member leader = {.replica = engine_leader(group), .node = group_leader(group)};
    if (leader.node)
        group_send(group, &leader, &message);
}

static void ask(struct task *task)
{
    struct group *group = CONTAINER_OF(task, struct group, reads.task);
    struct reads *reads = &group->reads;
    if (reads->asked.count || !reads->unasked.count || !engine_leader(group) ||
        (engine_leads(group) && !group_reign(group)))
        return;
    list_move_all(&reads->asked, &reads->unasked);
    reads->round++;
    reads->asked_term = group_term(group);
    reads->asked_ms = group->consensus->loop->now_ms;
    for (size_t i = 0; i < group->member_count; i++)
        group->members[i].answered_reads = group->members[i].replica == group->replica;
    send_question(group, false);
}

bool reads_await_entries(const struct group *group)
{
    const struct confirmation *last =
        LIST_ITEM(group->reads.applying.last, struct confirmation, node);
    return last && last->index > group->applied_index;
}

static void release(struct task *task)
{
    struct group *group = CONTAINER_OF(task, struct group, reads.release);
    LIST_EACH (confirmation, &group->reads.applying, struct confirmation, node) {
        if (confirmation->index > group->applied_index)
            break;
        finish(confirmation, true);
    }
}

/* The next question leaves first, and is under way while the confirmed reads are served. */
void reads_advance(struct group *group)
{
    struct reads *reads = &group->reads;
    if (reads->applying.count)
        loop_defer(group->consensus->loop, LOOP_REPLY, &reads->release, release);
    if (reads->unasked.count && !reads->asked.count)
        loop_defer(group->consensus->loop, LOOP_BATCH, &reads->task, ask);
}

static void check_on_reads(struct timer *timer)
{
    struct group *group = CONTAINER_OF(timer, struct group, reads.timer);
    struct reads *reads = &group->reads;
    struct loop *loop = group->consensus->loop;
    finish_overdue(&reads->unasked, loop->now_ms);
    finish_overdue(&reads->asked, loop->now_ms);
    finish_overdue(&reads->applying, loop->now_ms);
    if (reads->asked.count && loop->now_ms >= reads->asked_ms + ASK_AGAIN_MS) {
        reads->asked_ms = loop->now_ms;
        group_wake(group); /* its leader may be gone, though that node is up */
        send_question(group, true);
    }
    reads_advance(group);
    if (reads->unasked.count || reads->asked.count || reads->applying.count)
        timer_start(loop, timer, ASK_AGAIN_MS, check_on_reads);
}

static void enqueue(struct group *group, struct confirmation *confirmation, struct flow *flow)
{
    struct loop *loop = group->consensus->loop;
    *confirmation = (struct confirmation){.flow = flow, .deadline_ms = loop->now_ms + PATIENCE_MS};
    list_push(&group->reads.unasked, &confirmation->node);
    if (!timer_is_running(&group->reads.timer))
        timer_start(loop, &group->reads.timer, ASK_AGAIN_MS, check_on_reads);
    loop_defer(loop, LOOP_BATCH, &group->reads.task, ask);
}

void group_confirm(struct group *group, struct confirmation *confirmation, struct flow *flow)
{
    confirmation->confirmed = false;
    /* One that is catching up says so at once, so that the read can go elsewhere. */
    if (!group_leader(group) ||
        (!engine_leads(group) && group->leader_commit > wal_state(group->log)->last_index) ||
        group->applied_index + HOPELESS_ENTRIES < group->raft.commit_index)
        return;
    flow_hold(flow);
    enqueue(group, confirmation, flow);
}

void reads_fail(struct group *group)
{
    struct reads *reads = &group->reads;
    finish_overdue(&reads->unasked, UINT64_MAX);
    finish_overdue(&reads->asked, UINT64_MAX);
    finish_overdue(&reads->applying, UINT64_MAX);
    task_cancel(&reads->task);
    task_cancel(&reads->release);
    timer_stop(group->consensus->loop, &reads->timer);
}

/* The reads that were asked about are current once `index` is applied. */
static void confirm_asked(struct group *group, uint64_t index)
{
    LIST_EACH (confirmation, &group->reads.asked, struct confirmation, node) {
        if (confirmation->flow) {
            confirmation->index = index;
            list_remove(&confirmation->node);
            list_push(&group->reads.applying, &confirmation->node);
        } else {
            const struct question *question =
                CONTAINER_OF(confirmation, struct question, confirmation);
            answer(group, question->replica, question->round, index);
            finish(confirmation, true);
        }
    }
    reads_advance(group);
}

static void receive_question(struct group *group, const Pb__RaftMessage *message)
{
    const struct member *member = group_member(group, message->from);
    if (!member || !engine_leads(group) || message->term != group_term(group)) {
        answer(group, message->from, message->round, 0);
    } else if (group_reign(group) && member->voter && group_majority(group) <= 2) {
        answer(group, message->from, message->round, group->raft.commit_index);
    } else {
        struct question *question = NEW(struct question);
        question->replica = message->from;
        question->round = message->round;
        enqueue(group, &question->confirmation, NULL);
    }
}

static void receive_commit(struct group *group, const Pb__RaftMessage *message)
{
    if (message->round != group->reads.round)
        return;
    if (message->index)
        confirm_asked(group, message->index);
    else if (message->from == engine_leader(group) && message->term >= group_term(group))
        engine_forget_leader(group);
    if (!message->index)
        group_wake(group);
}

static void receive_term(struct group *group, const Pb__RaftMessage *message)
{
    struct member *member = group_member(group, message->from);
    if (message->term > group_term(group)) {
        group_wake(group);
        engine_receive_answer(group, message, 0);
        return;
    }
    if (!member || message->round != group->reads.round || !group->reads.asked.count ||
        group_reign(group) != group->reads.asked_term)
        return;
    member->answered_reads = true;
    size_t voters = 0;
    for (size_t i = 0; i < group->member_count; i++)
        voters += group->members[i].voter && group->members[i].answered_reads;
    if (voters >= group_majority(group)) {
        group->reads.quickest = member->replica;
        confirm_asked(group, group->raft.commit_index);
    }
}

void reads_receive(struct group *group, const Pb__RaftMessage *message)
{
    if (message->kind == PB__RAFT_MESSAGE__KIND__ASK_COMMIT) {
        receive_question(group, message);
    } else if (message->kind == PB__RAFT_MESSAGE__KIND__COMMIT) {
        receive_commit(group, message);
    } else if (message->kind == PB__RAFT_MESSAGE__KIND__TERM) {
        receive_term(group, message);
    } else if (message->kind == PB__RAFT_MESSAGE__KIND__ASK_TERM) {
        const struct member *member = group_member(group, message->from);
        Pb__RaftMessage term = PB__RAFT_MESSAGE__INIT;
        term.kind = PB__RAFT_MESSAGE__KIND__TERM;
        term.round = message->round;
        group_send(group, member ? member : &group->sender, &term);
    }
}

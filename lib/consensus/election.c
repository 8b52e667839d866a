/* When to stand. A replica stands as soon as it has no leader, since the loss of a node is known
 * from its connection; the voters take turns, so that they rarely split the vote. Pre-votes are
 * cheap and disturb nobody, so they are repeated quickly. */
#include "consensus/internal.h"

enum {
    TURN_MS = 60,
    FIRST_PRE_VOTE_RETRY_MS = 4,
    PRE_VOTE_DOUBLINGS = 7,
    FIRST_ELECTION_MS = 120,
    ELECTION_DOUBLINGS = 4,
};

static uint64_t backoff_ms(struct group *group, uint64_t first_ms, unsigned doublings)
{
    return random_between(&group->consensus->loop->random, first_ms << doublings,
                          first_ms << (doublings + 1));
}

/* How many voters that are up stand before this one: the favourite, and then the others, starting
 * from a place that differs between groups. */
static uint64_t own_turn(const struct group *group)
{
    const struct rpc *rpc = group->consensus->rpc;
    if (group->favourite == rpc_self(rpc))
        return 0;
    uint64_t turn = 0;
    bool passed_self = false;
    for (size_t i = 0; i < group->member_count; i++) {
        const struct member *member =
            &group->members[(random_mix(group->id) % MAX_MEMBERS + i) % group->member_count];
        passed_self |= member->replica == group->replica;
        turn += member->voter && rpc_is_up(rpc, member->node) &&
                (!passed_self || member->node == group->favourite);
    }
    return turn;
}

static void stand(struct timer *timer);

static void await_election(struct group *group)
{
    uint64_t delay_ms =
        backoff_ms(group, FIRST_ELECTION_MS, MIN(group->elections, ELECTION_DOUBLINGS));
    group->elections++;
    timer_start(group->consensus->loop, &group->stand_timer, delay_ms, stand);
}

static void stand(struct timer *timer)
{
    struct group *group = CONTAINER_OF(timer, struct group, stand_timer);
    struct consensus *consensus = group->consensus;
    if (engine_leader(group))
        return;
    const struct member *self = group_member(group, group->replica);
    if (!self || !self->voter || consensus->stalled || !group_has_quorum(group)) {
        group_sleep(group); /* until a message comes, or a node's state changes */
        return;
    }
    /* An election that still waits for the disk has not had its chance. */
    bool unsent = engine_in_election(group) && group->in_unsynced.list;
    if (!unsent)
        engine_stand(group);
    uint64_t delay_ms = backoff_ms(group, unsent ? FIRST_ELECTION_MS : FIRST_PRE_VOTE_RETRY_MS,
                                   unsent ? 0 : MIN(group->pre_votes, PRE_VOTE_DOUBLINGS));
    group->pre_votes++;
    timer_start(consensus->loop, timer, delay_ms, stand);
}

void election_review(struct group *group)
{
    struct loop *loop = group->consensus->loop;
    if (engine_leader(group)) {
        timer_stop(loop, &group->stand_timer);
        group->pre_votes = group->elections = 0;
    } else if (group->in_awake.list && !timer_is_running(&group->stand_timer)) {
        timer_start(loop, &group->stand_timer, own_turn(group) * TURN_MS, stand);
    }
}

void election_receive(struct group *group, const Pb__RaftMessage *message)
{
    group_wake(group);
    bool asks = message->kind == PB__RAFT_MESSAGE__KIND__PRE_VOTE ||
                message->kind == PB__RAFT_MESSAGE__KIND__VOTE;
    if (asks && message->from == engine_leader(group) && message->term > group_term(group))
        engine_forget_leader(group); /* it has restarted or stepped down */
    struct wal_state before = *wal_state(group->log);
    engine_receive_vote(group, message);
    const struct wal_state *after = wal_state(group->log);
    if (after->vote && (after->term != before.term || after->vote != before.vote))
        await_election(group);
    /* A member that has just started hears of us now, not at the next tick. */
    struct member *member = group_member(group, message->from);
    if (asks && member && engine_leads(group))
        replication_push_commit(group, member);
}

void group_favour(struct group *group, uint64_t node)
{
    group->favourite = node;
}

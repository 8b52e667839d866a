/* A request for votes waits for the candidate's own vote to be synced, so stalling a log holds it.
 */
#include "sim/contest.h"

enum {
    START_MS = 60,
    STEP_MS = 300, /* all the steps are too short for a stalled disk to count as down */
};

struct contest {
    struct cluster *cluster;
    const struct placed *placed;
    size_t winner, rival, voter; /* zones */
    bool voter_was_missed;
};

struct standing {
    const struct contest *contest;
    uint64_t term; /* in which the member has voted for itself, or 0 */
    bool has_won;
    bool reaches_voter;
};

static void look(struct placement *placement, void *context)
{
    struct standing *standing = context;
    const struct contest *contest = standing->contest;
    const struct replica *replica =
        replicas_find(placement_replicas(placement), contest->placed->id);
    const struct partition *listed =
        map_get(&placement_catalog(placement)->partitions, contest->placed->id);
    if (!replica)
        return;
    const struct wal_group *log = group_log(replica_group(replica));
    const struct wal_state *state = wal_state(log);
    standing->term = state->vote == state->replica ? state->term : 0;
    standing->has_won = state->last_index > state->base_index &&
                        wal_entry(log, state->last_index).term == standing->term;
    standing->reaches_voter =
        listed && rpc_is_reachable(placement_rpc(placement),
                                   listed->record->members->members[contest->voter]->node);
}

static struct standing standing_of(const struct contest *contest, size_t zone)
{
    struct standing standing = {.contest = contest};
    cluster_inspect(contest->cluster, contest->placed->nodes[zone], look, &standing);
    return standing;
}

static bool has_two_candidates(void *context)
{
    struct contest *contest = context;
    for (size_t zone = 0; zone < ZONE_COUNT; zone++) {
        contest->voter = zone;
        contest->winner = (zone + 1) % ZONE_COUNT;
        contest->rival = (zone + 2) % ZONE_COUNT;
        uint64_t term = standing_of(contest, contest->winner).term;
        if (term && term == standing_of(contest, contest->rival).term)
            return true;
    }
    return false;
}

static bool winner_has_won(void *context)
{
    const struct contest *contest = context;
    return standing_of(contest, contest->winner).has_won;
}

static bool rival_has_won(void *context)
{
    const struct contest *contest = context;
    return standing_of(contest, contest->rival).has_won;
}

static bool voter_is_back(void *context)
{
    struct contest *contest = context;
    bool reached = standing_of(contest, contest->rival).reaches_voter;
    contest->voter_was_missed |= !reached;
    return contest->voter_was_missed && reached;
}

static struct machine *member(const struct contest *contest, size_t zone)
{
    return contest->cluster->nodes[contest->placed->nodes[zone]].machine;
}

static void stall_all(const struct contest *contest, bool stalled)
{
    for (size_t zone = 0; zone < ZONE_COUNT; zone++)
        machine_stall(member(contest, zone), LANE_LOG, stalled);
}

/* Leaves the voter down, and the winner unable to tell anybody. */
static void elect_winner(struct contest *contest)
{
    struct machine *winner = member(contest, contest->winner);
    struct machine *voter = member(contest, contest->voter);
    network_cut(winner, member(contest, contest->rival), true);
    machine_stall(winner, LANE_LOG, false);
    /* With its log still stalled, the voter must not answer at all. */
    machine_stall(voter, LANE_LOG, random_one_in(contest->cluster->random, 2));
    world_run_until(contest->cluster->world, winner_has_won, contest, STEP_MS);
    network_cut(winner, voter, true);
    machine_crash(voter, CRASH_KILL);
    machine_stall(voter, LANE_LOG, false);
}

void contest_election(struct cluster *cluster, const struct placed *placed,
                      void (*restart_all)(void *context), void *context)
{
    for (size_t zone = 0; zone < ZONE_COUNT; zone++)
        if (placed->nodes[zone] == SIM_NODES_MAX || placed->leader == SIM_NODES_MAX)
            return;
    struct contest contest = {.cluster = cluster, .placed = placed};
    /* The leader restarts out of earshot, since it says nothing until its log has synced once. */
    struct machine *leader = cluster->nodes[placed->leader].machine;
    stall_all(&contest, true);
    machine_crash(leader, CRASH_KILL);
    machine_stall(leader, LANE_LOG, false);
    world_run(cluster->world, START_MS / 4);
    network_isolate(leader, true);
    restart_all(context);
    world_run(cluster->world, START_MS);
    machine_stall(leader, LANE_LOG, true);
    network_heal(cluster->world);

    if (world_run_until(cluster->world, has_two_candidates, &contest, STEP_MS)) {
        elect_winner(&contest);
        restart_all(context);
        world_run_until(cluster->world, voter_is_back, &contest, STEP_MS);
        stall_all(&contest, false);
        /* It never does. If it did, the two leaders would now meet. */
        world_run_until(cluster->world, rival_has_won, &contest, STEP_MS);
    }
    stall_all(&contest, false);
    network_heal(cluster->world);
}

/* A reign's beginning and end, and the one way in which the catalog changes. */
#include "placement/coordinator.h"

#include "base/memory.h"

enum {
    IDLE_MS = 60000
};

#define LOAD_STEP_BYTES (8 * MIB)

struct reign *reign_hold(struct reign *reign)
{
    reign->references++;
    return reign;
}

void reign_release(struct reign *reign)
{
    if (--reign->references)
        return;
    walk_end(&reign->walk);
    catalog_free(&reign->catalog);
    arena_free(&reign->drafted);
    for (size_t i = 0; i < HISTORY_LENGTH; i++)
        buffer_free(&reign->history[i]);
    map_free(&reign->acknowledged);
    map_free(&reign->chores);
    survey_free(&reign->survey);
    bank_free(&reign->bank);
    histories_free(&reign->histories);
    memory_free(reign);
}

struct replica *reign_replica(const struct reign *reign)
{
    return reign->over ? NULL : replicas_find(reign->placement->replicas, CATALOG_PARTITION);
}

struct census reign_census(const struct reign *reign, struct arena *arena)
{
    return census_take(arena, &reign->catalog, reign->rpc, reign->options->repair_after_s * 1000);
}

void reign_amend(struct reign *reign, struct amendment *amendment, decision *decide,
                 struct flow *flow)
{
    *amendment = (struct amendment){.decide = decide, .flow = flow};
    if (reign->over)
        return;
    flow_hold(flow);
    list_push(&reign->amendments, &amendment->node);
    flow_wake(&reign->clerk);
}

enum {
    CLERK_LOAD,
    CLERK_PROPOSE,
    CLERK_APPLY
};

static bool load_row(struct walk *walk, struct bytes key, struct bytes value)
{
    struct reign *reign = CONTAINER_OF(walk, struct reign, walk);
    if (catalog_history_of(key))
        histories_load(&reign->histories, catalog_history_of(key), value);
    else
        catalog_apply(&reign->catalog, key, value);
    return true;
}

static int clerk_load(struct flow *flow)
{
    struct reign *reign = CONTAINER_OF(flow, struct reign, clerk);
    if (reign->over)
        return FLOW_DONE;
    if (!reign->walk.ended) {
        walk_step(&reign->walk, LOAD_STEP_BYTES, flow);
        return CLERK_LOAD;
    }
    walk_end(&reign->walk);
    return CLERK_PROPOSE;
}

/* The first version of the catalog lists the catalog's own partition. */
static void draft_first_version(struct reign *reign, struct catalog *head)
{
    const Pb__ReplicaState *state = replica_state(reign_replica(reign));
    Pb__PartitionRecord record = PB__PARTITION_RECORD__INIT;
    record.id = CATALOG_PARTITION;
    record.table = CATALOG_TABLE;
    record.start = state->start;
    record.end = state->end;
    record.members = state->membership;
    record.leader = rpc_self(reign->rpc);
    record.next_replica = ZONE_COUNT + 1;
    rows_put_partition(&reign->rows, &record);
    head->next_table = CATALOG_TABLE + 1;
    head->next_partition = CATALOG_PARTITION + 1;
}

static Pb__Entry entry_of(const struct rows *rows)
{
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.rows = rows->rows;
    entry.n_rows = rows->count;
    return entry;
}

static int clerk_propose(struct flow *flow)
{
    struct reign *reign = CONTAINER_OF(flow, struct reign, clerk);
    if (reign->over)
        return FLOW_DONE;
    if (!reign->ready && reign->catalog.version) {
        reign->ready = true;
        planner_start(reign);
        patrol_start(reign);
        bookkeeper_start(reign);
    }
    struct amendment *amendment = LIST_ITEM(reign->amendments.first, struct amendment, node);
    if (reign->ready && !amendment) {
        flow_sleep(flow, IDLE_MS);
        return CLERK_PROPOSE;
    }
    if (!group_takes_proposals(replica_group(reign_replica(reign)))) {
        flow_sleep(flow, 1); /* for a hand-over to succeed or fail */
        return CLERK_PROPOSE;
    }
    struct catalog head = reign->catalog;
    head.version++;
    reign->rows = (struct rows){.arena = &reign->drafted};
    if (amendment) {
        amendment->decided = true;
        amendment->decide(amendment, reign, &head, &reign->rows);
    } else {
        draft_first_version(reign, &head);
    }
    if (reign->rows.count)
        rows_put_head(&reign->rows, &head);
    /* Even with no rows: a refusal is right only if we still lead. */
    Pb__Entry entry = entry_of(&reign->rows);
    replica_propose(reign_replica(reign), &entry, &reign->proposal, flow);
    return CLERK_APPLY;
}

static int clerk_apply(struct flow *flow)
{
    struct reign *reign = CONTAINER_OF(flow, struct reign, clerk);
    if (!reign->proposal.applied)
        return FLOW_DONE;
    for (size_t i = 0; i < reign->rows.count; i++)
        catalog_apply(&reign->catalog, from_field(reign->rows.rows[i]->key),
                      from_field(reign->rows.rows[i]->value));
    if (reign->rows.count) {
        struct buffer *recorded = &reign->history[reign->catalog.version % HISTORY_LENGTH];
        Pb__Entry entry = entry_of(&reign->rows);
        buffer_free(recorded);
        message_append(recorded, &entry);
        petitions_wake_watchers(reign);
        chores_review(reign);
    }
    arena_free(&reign->drafted);
    struct amendment *amendment = LIST_POP(&reign->amendments, struct amendment, node);
    if (amendment) {
        amendment->committed = true;
        flow_release(amendment->flow);
    }
    return CLERK_PROPOSE;
}

static const struct flow_step clerk_steps[] = {
    [CLERK_LOAD] = {"load", clerk_load, BIT(CLERK_LOAD) | BIT(CLERK_PROPOSE) | BIT(FLOW_DONE)},
    [CLERK_PROPOSE] = {"propose", clerk_propose,
                       BIT(CLERK_PROPOSE) | BIT(CLERK_APPLY) | BIT(FLOW_DONE)},
    [CLERK_APPLY] = {"apply", clerk_apply, BIT(CLERK_PROPOSE) | BIT(FLOW_DONE)},
};

static void reign_end(struct reign *reign)
{
    if (reign->over)
        return;
    reign->over = true;
    reign->placement->reign = NULL;
    flow_wake(&reign->clerk);
    if (reign->ready)
        flow_wake(&reign->planner);
    petitions_wake_watchers(reign);
}

static void clerk_done(struct flow *flow)
{
    struct reign *reign = CONTAINER_OF(flow, struct reign, clerk);
    reign_end(reign);
    for (struct amendment *left; (left = LIST_POP(&reign->amendments, struct amendment, node));)
        flow_release(left->flow);
    reign_release(reign);
}

void coordinator_reign_changed(void *owner, uint64_t partition)
{
    struct placement *placement = owner;
    if (partition != CATALOG_PARTITION)
        return;
    if (placement->reign)
        reign_end(placement->reign);
    struct replica *replica = replicas_find(placement->replicas, CATALOG_PARTITION);
    if (!group_reign(replica_group(replica)))
        return;
    host_log(loop_host(placement->loop), SEVERITY_INFO, "this node is now the coordinator");
    struct reign *reign = placement->reign = reign_hold(NEW(struct reign));
    reign->placement = placement;
    reign->rpc = placement->rpc;
    reign->options = placement->options;
    reign->began_ms = placement->loop->now_ms;
    walk_begin(&reign->walk, replica_contents(replica),
               spans_of(state_range(replica_state(replica))), load_row);
    flow_start(&reign->clerk, placement->loop, clerk_steps, clerk_done);
    placement_tell_observers(placement);
}

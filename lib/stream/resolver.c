/* Finishes or cancels the transactions whose routers have left marks in this partition. The primary
 * says which, and if it has not committed, makes sure that it never will. */
#include "stream/pump.h"

#include "base/memory.h"
#include "router/phases.h"

enum {
    TICK_MS = 50,
    GENERATION_TICKS = 12, /* a mark is looked into after one or two generations */
    UPHEAVAL_MS = 200,     /* or at once, for this long after a node has come or gone */
    IDLE_MS = 600000,
    MARKS_AT_A_TIME = 128,
    PATIENCE_MS = 1000, /* a primary that is down must not hold up the marks of others */
};

struct stalled {
    Pb__Mark *mark; /* NULL if it is not */
    ProtobufCBinaryData key;
    struct phase_reply inquiry, finish;
};

struct resolver {
    struct flow flow;
    struct post *post;
    struct arena arena;
    struct caller caller;
    bool suspects; /* some mark may be stalled */
    uint64_t ticks;
    bool judges_age;     /* this search; else it is only for the marks of routers that have died */
    uint64_t aged_index; /* the marks of the old generation are in the store as of this entry */
    struct buffer next_key;
    struct row_run run;
    struct stalled *stalled;
};

enum {
    RESOLVE_REST,
    RESOLVE_AGE,
    RESOLVE_FIND,
    RESOLVE_INQUIRE,
    RESOLVE_FINISH,
    RESOLVE_CHECK
};

static struct resolver *resolver_of(struct flow *flow)
{
    return CONTAINER_OF(flow, struct resolver, flow);
}

static int resolve_rest(struct flow *flow)
{
    struct resolver *resolver = resolver_of(flow);
    struct replica *replica = post_replica(resolver->post);
    arena_free(&resolver->arena);
    if (!replica)
        return FLOW_DONE;
    const struct marks *marks = replica_marks(replica);
    resolver->post->resolver_idles = !resolver->suspects && !marks->young && !marks->old;
    flow_sleep(flow, resolver->post->resolver_idles ? IDLE_MS : TICK_MS);
    return RESOLVE_AGE;
}

static struct rpc *rpc_of(const struct resolver *resolver)
{
    return placement_rpc(resolver->post->readers->placement);
}

static bool is_upheaval(const struct rpc *rpc)
{
    const Pb__Directory *directory = rpc_directory(rpc);
    for (size_t i = 0; i < directory->n_nodes; i++)
        if (rpc_steady_ms(rpc, directory->nodes[i]->id) < UPHEAVAL_MS)
            return true;
    return false;
}

/* A wrong guess only makes a live router start again. */
static bool may_have_died(const struct rpc *rpc, uint64_t node)
{
    return !rpc_is_reachable(rpc, node) || rpc_steady_ms(rpc, node) < UPHEAVAL_MS;
}

static int resolve_age(struct flow *flow)
{
    struct resolver *resolver = resolver_of(flow);
    struct replica *replica = post_replica(resolver->post);
    resolver->post->resolver_idles = false;
    if (!replica)
        return RESOLVE_REST;
    resolver->judges_age = false;
    if (++resolver->ticks % GENERATION_TICKS == 0 &&
        replica_state(replica)->progress->applied_index >= resolver->aged_index) {
        resolver->aged_index = replica_seal(replica);
        resolver->judges_age = marks_age(replica_marks(replica)) || resolver->suspects;
        resolver->suspects = false;
    }
    resolver->next_key.size = 0;
    return resolver->judges_age || resolver->ticks == 1 || is_upheaval(rpc_of(resolver))
               ? RESOLVE_FIND
               : RESOLVE_REST;
}

static int resolve_find(struct flow *flow)
{
    struct resolver *resolver = resolver_of(flow);
    if (!post_replica(resolver->post))
        return FLOW_DONE;
    arena_free(&resolver->arena);
    post_read_space(resolver->post, SPACE_MARKS, buffer_bytes(&resolver->next_key), MARKS_AT_A_TIME,
                    &resolver->arena, &resolver->run, flow);
    return RESOLVE_INQUIRE;
}

static int resolve_inquire(struct flow *flow)
{
    struct resolver *resolver = resolver_of(flow);
    struct replica *replica = post_replica(resolver->post);
    if (!replica)
        return FLOW_DONE;
    resolver->caller.deadline_ms = flow->loop->now_ms + PATIENCE_MS;
    resolver->stalled = ARENA_ARRAY(&resolver->arena, struct stalled, resolver->run.count);
    for (size_t i = 0; i < resolver->run.count; i++) {
        const struct row *row = &resolver->run.rows[i];
        Pb__Mark *mark = message_unpack(&resolver->arena, &pb__mark__descriptor, row->value);
        if (!(resolver->judges_age && marks_is_stalled(replica_marks(replica), mark)) &&
            !may_have_died(rpc_of(resolver), mark->attempt->router))
            continue;
        resolver->stalled[i] = (struct stalled){
            mark, .key = to_field(space_key(&resolver->arena, SPACE_ITEMS, row->key))};
        Pb__Transact inquiry = PB__TRANSACT__INIT;
        inquiry.phase = PB__TRANSACT__PHASE__INQUIRE;
        inquiry.attempt = mark->attempt;
        router_phase(&resolver->caller, &inquiry, &resolver->stalled[i].inquiry);
    }
    return RESOLVE_FINISH;
}

static int resolve_finish(struct flow *flow)
{
    struct resolver *resolver = resolver_of(flow);
    resolver->caller.deadline_ms = flow->loop->now_ms + PATIENCE_MS;
    for (size_t i = 0; i < resolver->run.count; i++) {
        struct stalled *stalled = &resolver->stalled[i];
        const Pb__Failure *failure = stalled->inquiry.failure;
        /* A primary whose table is deleted has first finished all that it committed. */
        resolver->suspects |= failure && failure->type != ERROR_RESOURCE_NOT_FOUND;
        if (!stalled->mark || (failure && failure->type != ERROR_RESOURCE_NOT_FOUND))
            continue;
        Pb__Transact finish = PB__TRANSACT__INIT;
        finish.phase = PB__TRANSACT__PHASE__FINISH;
        finish.attempt = stalled->mark->attempt;
        finish.keys = &stalled->key;
        finish.n_keys = 1;
        finish.commits =
            !failure && stalled->inquiry.result->verdict == PB__TRANSACT_RESULT__VERDICT__DONE;
        finish.stamp = stalled->inquiry.stamp;
        router_phase(&resolver->caller, &finish, &stalled->finish);
    }
    return RESOLVE_CHECK;
}

static int resolve_check(struct flow *flow)
{
    struct resolver *resolver = resolver_of(flow);
    const struct row_run *run = &resolver->run;
    for (size_t i = 0; i < run->count; i++)
        resolver->suspects |= resolver->stalled[i].finish.failure != NULL;
    return post_turn_page(run, &resolver->next_key) ? RESOLVE_FIND : RESOLVE_REST;
}

static const struct flow_step resolve_steps[] = {
    [RESOLVE_REST] = {"rest", resolve_rest, BIT(RESOLVE_AGE) | BIT(FLOW_DONE)},
    [RESOLVE_AGE] = {"age", resolve_age, BIT(RESOLVE_REST) | BIT(RESOLVE_FIND)},
    [RESOLVE_FIND] = {"find", resolve_find, BIT(RESOLVE_INQUIRE) | BIT(FLOW_DONE)},
    [RESOLVE_INQUIRE] = {"inquire", resolve_inquire, BIT(RESOLVE_FINISH) | BIT(FLOW_DONE)},
    [RESOLVE_FINISH] = {"finish", resolve_finish, BIT(RESOLVE_CHECK)},
    [RESOLVE_CHECK] = {"check", resolve_check, BIT(RESOLVE_REST) | BIT(RESOLVE_FIND)},
};

static void resolve_done(struct flow *flow)
{
    struct resolver *resolver = resolver_of(flow);
    resolver->post->resolver = NULL;
    post_release(resolver->post);
    arena_free(&resolver->arena);
    buffer_free(&resolver->next_key);
    memory_free(resolver);
}

void resolver_start(struct post *post)
{
    struct resolver *resolver = NEW(struct resolver);
    resolver->post = post_hold(post);
    resolver->caller =
        (struct caller){post->readers->router, &resolver->flow, &resolver->arena, .deadline_ms = 0};
    resolver->suspects = true; /* earlier leaders may have left some */
    post->resolver = &resolver->flow;
    flow_start(&resolver->flow, post->readers->loop, resolve_steps, resolve_done);
}

/* Keeps one pump running for each feed of each partition that this worker leads. */
#include "stream/pump.h"

#include "base/memory.h"
#include "item/key.h"

struct replica *post_replica(const struct post *post)
{
    struct replica *replica =
        post->over ? NULL : replicas_find(post->readers->replicas, post->partition);
    return replica && replica_reign(replica) == post->term && !replica_state(replica)->dropped
               ? replica
               : NULL;
}

struct post *post_hold(struct post *post)
{
    post->references++;
    return post;
}

void post_release(struct post *post)
{
    if (--post->references)
        return;
    map_free(&post->pumps);
    memory_free(post);
}

const Pb__Table *post_table(const struct post *post, uint64_t id, struct arena *arena)
{
    struct table *table = map_get(&placement_catalog(post->readers->placement)->tables, id);
    return table ? table_hold(table, arena) : NULL;
}

void post_read_space(const struct post *post, enum space space, struct bytes from, size_t limit,
                     struct arena *arena, struct row_run *run, struct flow *flow)
{
    struct range own = space_range(arena, space, state_range(replica_state(post_replica(post))));
    *run = (struct row_run){arena,
                            range_intersect(own, (struct range){arena_copy(arena, from), own.end}),
                            .row_limit = limit, .byte_limit = MIB};
    row_run_read(run, replica_contents(post_replica(post)), flow);
}

bool post_turn_page(const struct row_run *run, struct buffer *next_key)
{
    if (!run->exhausted)
        buffer_set(next_key, key_after(run->arena, run->rows[run->count - 1].key));
    return !run->exhausted;
}

void post_call(const struct post *post, const Pb__PartitionRequest *request, struct arena *arena,
               struct call *call, struct flow *flow)
{
    struct rpc *rpc = placement_rpc(post->readers->placement);
    *call = (struct call){.node = rpc_self(rpc),
                          .group = post->partition,
                          .kind = RPC_PARTITION,
                          .deadline_ms = UINT64_MAX, /* the reign's end answers it */
                          .answer_type = &pb__partition_answer__descriptor,
                          .arena = arena};
    rpc_call(rpc, call, request, flow);
}

bool post_call_is_done(const struct call *call)
{
    const Pb__PartitionAnswer *answer = call->answer;
    return answer && answer->status == PB__PARTITION_ANSWER__STATUS__DONE;
}

uint64_t post_wall_ms(const struct post *post)
{
    return host_wall_ms(loop_host(post->readers->loop));
}

/* The replica may outlive the pumps, so it lets go of their notes now. */
static void end_post(struct post *post, struct replica *replica)
{
    post->over = true;
    map_remove(&post->readers->posts, post->partition);
    MAP_EACH (pump, &post->pumps, struct pump) {
        replica_note_feed(replica, pump->feed, NULL);
        flow_cancel(&pump->flow);
    }
    struct flow *others[] = {post->expirer, post->resolver, post->sweeper, post->settler};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i])
            flow_cancel(others[i]);
    post_release(post);
}

static void stirred(void *owner, struct replica *replica)
{
    struct readers *readers = owner;
    const Pb__ReplicaState *state = replica_state(replica);
    uint64_t term = state->dropped ? 0 : replica_reign(replica);
    struct post *post = map_get(&readers->posts, state->partition);
    if (post && post->term != term) {
        end_post(post, replica);
        post = NULL;
    }
    bool expires = state->schema && state->schema->expires_table;
    bool has_versions = state->schema && state->schema->replication;
    if (!term || (!state->n_feeds && !has_versions && !expires && !state->transacts && !post))
        return;
    if (!post) {
        post = post_hold(NEW(struct post));
        post->readers = readers;
        post->partition = state->partition;
        post->term = term;
        map_put(&readers->posts, state->partition, post);
        if (expires)
            expirer_start(post);
    }
    if (state->transacts && !post->resolver)
        resolver_start(post);
    if (state->transacts && !post->sweeper)
        receipts_start(post);
    if (has_versions && !post->settler)
        settler_start(post);
    if (post->resolver_idles && replica_marks(replica)->young)
        flow_wake(post->resolver);
    if (post->sweeper_idles && receipts_are_closing(replica))
        flow_wake(post->sweeper);
    MAP_EACH (pump, &post->pumps, struct pump)
        pump_stir(pump);
    for (size_t i = 0; i < state->n_feeds; i++)
        if (!map_get(&post->pumps, state->feeds[i]->id))
            pump_start(post, state->feeds[i]);
}

void readers_start(struct router *router, struct regions *regions,
                   const struct readers_options *options)
{
    struct readers *readers = NEW(struct readers);
    readers->router = router;
    readers->regions = regions;
    readers->placement = router_placement(router);
    readers->replicas = placement_replicas(readers->placement);
    readers->loop = rpc_loop(placement_rpc(readers->placement));
    readers->options = options;
    replicas_observe(readers->replicas, stirred, readers);
}

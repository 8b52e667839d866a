/* Deletes the receipts of transactions, and the ledger's tokens, once they are old enough.
 *
 * Age is told by the log's index and this leader's own monotonic clock, so no jump of a clock
 * shortens the time for which a retry is safe; a new leader only lengthens it. A receipt is all
 * that says that its marks must be committed, so they are finished once more before it goes, also
 * when it goes with its table. */
#include "stream/pump.h"

#include "base/memory.h"
#include "router/phases.h"

enum {
    SAMPLES = 5, /* of the log's index, in one retention */
    RECEIPTS_AT_A_TIME = 512,
    MARKS_AT_A_TIME = 1024, /* each may take one of the router's routes */
    CLOSING_RETRY_MS = 50,
};

struct sweeper {
    struct flow flow;
    struct post *post;
    struct arena arena;
    struct caller caller;
    uint64_t indexes[SAMPLES];
    size_t samples_taken;
    uint64_t before_index; /* the receipts before this are old enough */
    uint64_t swept_index;
    bool closes; /* this sweep is for a partition that is to be dropped */
    bool failed;
    struct buffer next_key;
    struct row_run run;
    ProtobufCBinaryData *keys;
    struct phase_reply *finishes;
    size_t count;
    struct phase_reply forget;
};

enum {
    SWEEP_REST,
    SWEEP_SAMPLE,
    SWEEP_FIND,
    SWEEP_FINISH,
    SWEEP_FORGET,
    SWEEP_CHECK
};

static struct sweeper *sweeper_of(struct flow *flow)
{
    return CONTAINER_OF(flow, struct sweeper, flow);
}

bool receipts_are_closing(struct replica *replica)
{
    const struct marks *marks = replica_marks(replica);
    return marks->closing_index && !marks->closed &&
           replica_state(replica)->progress->applied_index >= marks->closing_index;
}

static int sweep_rest(struct flow *flow)
{
    struct sweeper *sweeper = sweeper_of(flow);
    struct replica *replica = post_replica(sweeper->post);
    arena_free(&sweeper->arena);
    if (!replica)
        return FLOW_DONE;
    sweeper->post->sweeper_idles = !receipts_are_closing(replica);
    flow_sleep(flow, sweeper->post->sweeper_idles
                         ? sweeper->post->readers->options->token_retention_s * 1000 / SAMPLES
                         : CLOSING_RETRY_MS);
    return SWEEP_SAMPLE;
}

static int sweep_sample(struct flow *flow)
{
    struct sweeper *sweeper = sweeper_of(flow);
    struct replica *replica = post_replica(sweeper->post);
    sweeper->post->sweeper_idles = false;
    if (!replica)
        return FLOW_DONE;
    sweeper->closes = receipts_are_closing(replica);
    uint64_t *oldest = &sweeper->indexes[sweeper->samples_taken++ % SAMPLES];
    sweeper->before_index = sweeper->closes ? UINT64_MAX : *oldest;
    *oldest = replica_state(replica)->progress->applied_index;
    sweeper->failed = false;
    sweeper->next_key.size = 0;
    return sweeper->before_index > sweeper->swept_index ? SWEEP_FIND : SWEEP_REST;
}

static int sweep_find(struct flow *flow)
{
    struct sweeper *sweeper = sweeper_of(flow);
    if (!post_replica(sweeper->post))
        return FLOW_DONE;
    arena_free(&sweeper->arena);
    post_read_space(sweeper->post, SPACE_RECEIPTS, buffer_bytes(&sweeper->next_key),
                    RECEIPTS_AT_A_TIME, &sweeper->arena, &sweeper->run, flow);
    return SWEEP_FINISH;
}

static int sweep_finish(struct flow *flow)
{
    struct sweeper *sweeper = sweeper_of(flow);
    struct arena *arena = &sweeper->arena;
    sweeper->caller.deadline_ms = flow->loop->now_ms + ROUTER_PATIENCE_MS;
    sweeper->keys = ARENA_ARRAY(arena, ProtobufCBinaryData, sweeper->run.count);
    sweeper->finishes = ARENA_ARRAY(arena, struct phase_reply, sweeper->run.count);
    sweeper->count = 0;
    for (size_t i = 0, marks = 0; i < sweeper->run.count; i++) {
        if (marks >= MARKS_AT_A_TIME) {
            sweeper->run.count = i;
            sweeper->run.exhausted = false;
            break;
        }
        const struct row *row = &sweeper->run.rows[i];
        const Pb__Receipt *receipt = message_unpack(arena, &pb__receipt__descriptor, row->value);
        struct bytes key = space_key(arena, SPACE_ITEMS, row->key);
        if (sweeper->closes ? !receipt->n_marked_keys : receipt->index >= sweeper->before_index)
            continue;
        marks += receipt->n_marked_keys;
        sweeper->keys[sweeper->count] = to_field(key);
        router_finish_receipt(&sweeper->caller, receipt, &sweeper->finishes[sweeper->count++]);
    }
    return SWEEP_FORGET;
}

static int sweep_forget(struct flow *flow)
{
    struct sweeper *sweeper = sweeper_of(flow);
    Pb__Transact forget = PB__TRANSACT__INIT;
    forget.phase = PB__TRANSACT__PHASE__FORGET;
    forget.attempt = message_new(&sweeper->arena, &pb__attempt__descriptor);
    forget.before_index = sweeper->before_index;
    forget.keys = sweeper->keys;
    for (size_t i = 0; i < sweeper->count; i++)
        if (!sweeper->finishes[i].failure)
            forget.keys[forget.n_keys++] = sweeper->keys[i];
    sweeper->failed |= forget.n_keys < sweeper->count;
    sweeper->caller.deadline_ms = flow->loop->now_ms + ROUTER_PATIENCE_MS;
    if (sweeper->closes) /* they go with the partition */
        forget.n_keys = 0;
    router_phase(&sweeper->caller, &forget, &sweeper->forget);
    flow_sleep(flow, 1); /* so that a long run of young receipts leaves the loop to others */
    return SWEEP_CHECK;
}

static int sweep_check(struct flow *flow)
{
    struct sweeper *sweeper = sweeper_of(flow);
    sweeper->failed |= sweeper->forget.failure != NULL;
    if (post_turn_page(&sweeper->run, &sweeper->next_key))
        return SWEEP_FIND;
    if (!sweeper->failed)
        sweeper->swept_index = sweeper->before_index;
    struct replica *replica = post_replica(sweeper->post);
    if (replica && sweeper->closes && !sweeper->failed)
        replica_marks(replica)->closed = true;
    return SWEEP_REST;
}

static const struct flow_step sweep_steps[] = {
    [SWEEP_REST] = {"rest", sweep_rest, BIT(SWEEP_SAMPLE) | BIT(FLOW_DONE)},
    [SWEEP_SAMPLE] = {"sample", sweep_sample, BIT(SWEEP_REST) | BIT(SWEEP_FIND) | BIT(FLOW_DONE)},
    [SWEEP_FIND] = {"find", sweep_find, BIT(SWEEP_FINISH) | BIT(FLOW_DONE)},
    [SWEEP_FINISH] = {"finish", sweep_finish, BIT(SWEEP_FORGET)},
    [SWEEP_FORGET] = {"forget", sweep_forget, BIT(SWEEP_CHECK)},
    [SWEEP_CHECK] = {"check", sweep_check, BIT(SWEEP_REST) | BIT(SWEEP_FIND)},
};

static void sweep_done(struct flow *flow)
{
    struct sweeper *sweeper = sweeper_of(flow);
    sweeper->post->sweeper = NULL;
    post_release(sweeper->post);
    arena_free(&sweeper->arena);
    buffer_free(&sweeper->next_key);
    memory_free(sweeper);
}

void receipts_start(struct post *post)
{
    struct sweeper *sweeper = NEW(struct sweeper);
    sweeper->post = post_hold(post);
    sweeper->caller =
        (struct caller){post->readers->router, &sweeper->flow, &sweeper->arena, .deadline_ms = 0};
    post->sweeper = &sweeper->flow;
    flow_start(&sweeper->flow, post->readers->loop, sweep_steps, sweep_done);
}

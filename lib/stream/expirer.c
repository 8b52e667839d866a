/* Deletes expired items. It runs at each partition of a table's expiry index, and sweeps that once
 * a second for the rows that have fallen due.
 *
 * The index may be behind, so the table itself decides whether an item has expired. The rows go
 * when the deletes come back through the change log. */
#include "stream/pump.h"

#include "base/memory.h"
#include "item/key.h"

enum {
    SWEEP_MS = 1000,
    PATIENCE_MS = 1000, /* a partition that is down must not hold up the others' items */
    DELETES_AT_A_TIME = 512,
};

struct expirer {
    struct flow flow;
    struct post *post;
    struct arena arena; /* of one run of rows */
    struct caller caller;
    uint64_t from_s, to_s; /* of this sweep; earlier rows have been dealt with */
    bool failed;
    unsigned shard;
    struct buffer next_key; /* in that shard; empty for its start */
    struct row_run run;
    struct write_reply *replies;
};

enum {
    EXPIRE_BEGIN,
    EXPIRE_FIND,
    EXPIRE_DELETE,
    EXPIRE_CHECK
};

static int expire_begin(struct flow *flow)
{
    struct expirer *expirer = CONTAINER_OF(flow, struct expirer, flow);
    struct replica *replica = post_replica(expirer->post);
    if (!replica)
        return FLOW_DONE;
    uint64_t now_s = post_wall_ms(expirer->post) / 1000;
    uint64_t from_s = MIN(expirer->failed ? expirer->from_s : expirer->to_s, now_s);
    uint64_t gained_s = replica_take_earliest_expiry(replica);
    from_s = MIN(from_s, gained_s);
    expirer->from_s = MAX(from_s, now_s - MIN(now_s, EXPIRY_OLDEST_S));
    expirer->to_s = now_s;
    expirer->failed = false;
    expirer->shard = replica_state(replica)->progress->item_count ? 0 : EXPIRY_SHARDS;
    return EXPIRE_FIND;
}

static int expire_find(struct flow *flow)
{
    struct expirer *expirer = CONTAINER_OF(flow, struct expirer, flow);
    struct replica *replica = post_replica(expirer->post);
    arena_free(&expirer->arena);
    if (!replica)
        return FLOW_DONE;
    if (expirer->shard == EXPIRY_SHARDS) {
        buffer_free(&expirer->next_key);
        flow_sleep(flow, SWEEP_MS - post_wall_ms(expirer->post) % SWEEP_MS);
        return EXPIRE_BEGIN;
    }
    struct range own = state_range(replica_state(replica));
    struct range due = expiry_range(&expirer->arena, key_table_id(own.start), expirer->shard,
                                    expirer->from_s, expirer->to_s);
    if (expirer->next_key.size)
        due.start = buffer_bytes(&expirer->next_key);
    due = range_intersect(own, due);
    expirer->run = (struct row_run){
        &expirer->arena,
        {arena_copy(&expirer->arena, due.start), arena_copy(&expirer->arena, due.end)},
        .row_limit = DELETES_AT_A_TIME,
        .byte_limit = MIB,
    };
    row_run_read(&expirer->run, replica_contents(replica), flow);
    return EXPIRE_DELETE;
}

static int expire_delete(struct flow *flow)
{
    struct expirer *expirer = CONTAINER_OF(flow, struct expirer, flow);
    const struct replica *replica = post_replica(expirer->post);
    if (!replica)
        return FLOW_DONE;
    const Pb__Table *table =
        post_table(expirer->post, replica_state(replica)->schema->expires_table, &expirer->arena);
    if (!table) {
        expirer->failed = true;
        expirer->shard = EXPIRY_SHARDS;
        return EXPIRE_FIND;
    }
    expirer->caller.deadline_ms = flow->loop->now_ms + PATIENCE_MS;
    expirer->replies = ARENA_ARRAY(&expirer->arena, struct write_reply, expirer->run.count);
    for (size_t i = 0; i < expirer->run.count; i++) {
        Pb__Write *write = message_new(&expirer->arena, &pb__write__descriptor);
        write->kind = PB__WRITE__KIND__DELETE;
        write->key = to_field(expiry_item_key(expirer->run.rows[i].key));
        write->expired_by_s = expirer->to_s;
        router_write(&expirer->caller, table, write, &expirer->replies[i]);
    }
    return EXPIRE_CHECK;
}

static int expire_check(struct flow *flow)
{
    struct expirer *expirer = CONTAINER_OF(flow, struct expirer, flow);
    const struct row_run *run = &expirer->run;
    for (size_t i = 0; i < run->count; i++)
        expirer->failed |= expirer->replies[i].failure != NULL;
    expirer->shard += run->exhausted;
    buffer_set(&expirer->next_key, run->exhausted
                                       ? NO_BYTES
                                       : key_after(&expirer->arena, run->rows[run->count - 1].key));
    return EXPIRE_FIND;
}

static const struct flow_step expire_steps[] = {
    [EXPIRE_BEGIN] = {"begin", expire_begin, BIT(EXPIRE_FIND) | BIT(FLOW_DONE)},
    [EXPIRE_FIND] = {"find", expire_find, BIT(EXPIRE_BEGIN) | BIT(EXPIRE_DELETE) | BIT(FLOW_DONE)},
    [EXPIRE_DELETE] = {"delete", expire_delete,
                       BIT(EXPIRE_CHECK) | BIT(EXPIRE_FIND) | BIT(FLOW_DONE)},
    [EXPIRE_CHECK] = {"check", expire_check, BIT(EXPIRE_FIND)},
};

static void expire_done(struct flow *flow)
{
    struct expirer *expirer = CONTAINER_OF(flow, struct expirer, flow);
    expirer->post->expirer = NULL;
    post_release(expirer->post);
    arena_free(&expirer->arena);
    buffer_free(&expirer->next_key);
    memory_free(expirer);
}

void expirer_start(struct post *post)
{
    struct expirer *expirer = NEW(struct expirer);
    expirer->post = post_hold(post);
    expirer->caller =
        (struct caller){post->readers->router, &expirer->flow, &expirer->arena, .deadline_ms = 0};
    post->expirer = &expirer->flow;
    flow_start(&expirer->flow, post->readers->loop, expire_steps, expire_done);
}

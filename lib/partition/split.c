/* A split is one entry, and moves no data.
 *
 * The leader first counts the child's items in a view of the store, while writes go on and report
 * what they change there. Meanwhile all replicas write back the rows that they hold, and are given
 * no more to hold. Only from proposing the entry until the child has a leader does that half wait.
 */
#include "partition/internal.h"

#include "base/memory.h"
#include "item/item.h"
#include "partition/walk.h"

enum {
    WRITE_BACK_POLL_MS = 2
};

#define COUNT_STEP_BYTES (8 * MIB)

struct split {
    struct errand errand;
    uint64_t term;
    struct walk walk;
    uint64_t item_count, item_bytes;
    struct tallies tallies;
    struct proposal proposal;
};

enum {
    SPLIT_BEGIN,
    SPLIT_COUNT,
    SPLIT_CHECK
};

static const Pb__Split *order_of(const struct split *split)
{
    return split->errand.visit->request->command->split;
}

/* The replica, as long as the reign in which the count began lasts. */
static struct replica *leader_of(const struct split *split)
{
    struct replica *replica = visit_replica(split->errand.visit);
    return replica && split->term && replica->writes.term == split->term ? replica : NULL;
}

static bool count_row(struct walk *walk, struct bytes key, struct bytes value)
{
    struct split *split = CONTAINER_OF(walk, struct split, walk);
    if (is_item_key(key)) {
        split->item_count++;
        split->item_bytes += item_size(value);
    } else {
        struct tally *tally = tallies_of_space(&split->tallies, key.data[0]);
        tally->count++;
        tally->bytes += (int64_t)item_size(value);
    }
    return true;
}

/* The items in `range`, and their rows in local indexes. */
static struct spans counted_spans(struct arena *arena, const Pb__Schema *schema, struct range range)
{
    struct spans spans = spans_of(range);
    enum space end = space_of_index(schema, schema->n_indexes);
    for (enum space space = SPACE_FIRST_LOCAL_INDEX; space < end; space++)
        spans.ranges[spans.count++] = space_range(arena, space, range);
    return spans;
}

static int split_begin(struct flow *flow)
{
    struct split *split = CONTAINER_OF(flow, struct split, errand.flow);
    struct replica *replica = leader_of(split);
    if (!replica)
        return SPLIT_CHECK;
    struct range range = state_range(replica->state);
    struct bytes key = from_field(order_of(split)->key);
    if (!range_holds(range, key) || bytes_equal(range.start, key))
        return SPLIT_CHECK; /* it has happened: a key that was inside is now the end, or beyond */
    SCOPED_ARENA(arena);
    walk_begin(&split->walk, &replica->contents,
               counted_spans(&arena, replica->state->schema, (struct range){key, range.end}),
               count_row);
    writes_watch_split(replica, key);
    Pb__Entry notice = PB__ENTRY__INIT;
    notice.writes_back = true;
    replica_propose(replica, &notice, &split->proposal, flow);
    return SPLIT_COUNT;
}

static int split_count(struct flow *flow)
{
    struct split *split = CONTAINER_OF(flow, struct split, errand.flow);
    struct replica *replica = leader_of(split);
    if (!replica)
        return SPLIT_CHECK;
    if (!split->walk.ended) {
        walk_step(&split->walk, COUNT_STEP_BYTES, flow);
        return SPLIT_COUNT;
    }
    if (contents_held_index(&replica->contents)) {
        flow_sleep(flow, WRITE_BACK_POLL_MS);
        return SPLIT_COUNT;
    }
    Pb__Split counted = *order_of(split);
    counted.item_count = split->item_count + (uint64_t)replica->writes.split_count_change;
    counted.item_bytes = split->item_bytes + (uint64_t)replica->writes.split_bytes_change;
    tallies_merge(&split->tallies, &replica->writes.split_tallies);
    tallies_list(&split->errand.visit->arena, &split->tallies, &counted.tallies,
                 &counted.n_tallies);
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.split = &counted;
    replica_propose(replica, &entry, &split->proposal, flow);
    replica->writes.split_proposed = split->proposal.index != 0;
    return SPLIT_CHECK;
}

static int split_check(struct flow *flow)
{
    struct split *split = CONTAINER_OF(flow, struct split, errand.flow);
    const struct replica *replica = visit_replica(split->errand.visit);
    if (!replica || replica->state->last_child != order_of(split)->child)
        split->errand.visit->answer.status = PB__PARTITION_ANSWER__STATUS__ELSEWHERE;
    return FLOW_DONE;
}

static const struct flow_step split_steps[] = {
    [SPLIT_BEGIN] = {"begin", split_begin, BIT(SPLIT_COUNT) | BIT(SPLIT_CHECK)},
    [SPLIT_COUNT] = {"count", split_count, BIT(SPLIT_COUNT) | BIT(SPLIT_CHECK)},
    [SPLIT_CHECK] = {"check", split_check, BIT(FLOW_DONE)},
};

static void split_done(struct flow *flow)
{
    struct split *split = CONTAINER_OF(flow, struct split, errand.flow);
    struct visit *visit = split->errand.visit;
    struct replica *replica = replicas_find(visit->replicas, visit->partition);
    if (replica && replica->split == &split->errand) {
        replica->split = NULL;
        writes_watch_split(replica, NO_BYTES);
    }
    walk_end(&split->walk);
    visit_answer(visit);
}

void split_start(struct visit *visit)
{
    struct replica *replica = visit_replica(visit);
    if (!replica) {
        visit_end(visit, PB__PARTITION_ANSWER__STATUS__ELSEWHERE);
        return;
    }
    if (!errand_is_vacant(replica->split, visit))
        return;
    struct split *split = ARENA_NEW(&visit->arena, struct split);
    split->errand.visit = visit;
    split->term = replica->writes.term;
    replica->split = &split->errand;
    flow_start(&split->errand.flow, visit->replicas->loop, split_steps, split_done);
}

/* The child may write to the log only once that also says that the split is committed, for
 * otherwise a restart could find the child's votes and not the child. */
struct birth {
    struct flow flow;
    struct replicas *replicas;
    struct sync_wait wait;
    Pb__PartitionRequest request;
};

enum {
    BIRTH_SYNC,
    BIRTH_SEND
};

static int birth_sync(struct flow *flow)
{
    struct birth *birth = CONTAINER_OF(flow, struct birth, flow);
    consensus_await_sync(birth->replicas->consensus, &birth->wait, flow);
    return BIRTH_SEND;
}

static int birth_send(struct flow *flow)
{
    struct birth *birth = CONTAINER_OF(flow, struct birth, flow);
    struct rpc *rpc = birth->replicas->rpc;
    rpc_send(rpc, rpc_self(rpc), birth->request.child->partition, RPC_PARTITION, &birth->request);
    return FLOW_DONE;
}

static const struct flow_step birth_steps[] = {
    [BIRTH_SYNC] = {"sync", birth_sync, BIT(BIRTH_SEND)},
    [BIRTH_SEND] = {"send", birth_send, BIT(FLOW_DONE)},
};

static void birth_done(struct flow *flow)
{
    struct birth *birth = CONTAINER_OF(flow, struct birth, flow);
    message_free(birth->request.child);
    memory_free(birth);
}

void split_announce(struct replica *parent, const Pb__ReplicaState *child)
{
    struct replicas *replicas = parent->replicas;
    replicas->events.splits += parent->writes.term != 0;
    storage_divide(replicas->storage, from_field(child->start));
    group_publish_commit(parent->group);
    struct birth *birth = NEW(struct birth);
    birth->replicas = replicas;
    birth->request = (Pb__PartitionRequest)PB__PARTITION_REQUEST__INIT;
    birth->request.child = message_copy_owned(child);
    flow_start(&birth->flow, replicas->loop, birth_steps, birth_done);
}

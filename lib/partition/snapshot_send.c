/* Streams a replica's state and rows, as of one applied index, to a member that the log cannot
 * catch up. One piece is in memory at a time, and all of a node's transfers share one pace. */
#include "partition/internal.h"

#include "base/memory.h"
#include "item/item.h"
#include "item/key.h"
#include "partition/walk.h"

enum {
    MAX_TRANSFERS = 4, /* a worker */
    ANSWER_MS = 10000,
    INSTALL_MS = 60000,
    REST_MS = 300, /* before the next offer; the receiver may yet make the replica by itself */
    PIN_MS = 1000, /* for the member to start on the log, after which its own progress pins that */
};

#define PIECE_BYTES (256 * KIB)

struct transfer {
    struct flow flow;
    struct replicas *replicas;
    uint64_t partition;
    uint64_t to_replica;
    struct walk walk;
    struct arena piece;
    struct buffer rows; /* of pointers into the piece */
    Pb__SnapshotRequest request;
    struct call call;
    bool installed;
    bool partition_has_items; /* the catalog's rows are none */
    uint64_t read_bytes;      /* of items; the walk's thread counts them */
    uint64_t sent_bytes;
};

enum {
    SEND_OFFER,
    SEND_READ,
    SEND_PIECE,
    SEND_REST
};

static bool add_row(struct walk *walk, struct bytes key, struct bytes value)
{
    struct transfer *transfer = CONTAINER_OF(walk, struct transfer, walk);
    Pb__Row *row = message_new(&transfer->piece, &pb__row__descriptor);
    row->key = to_field(arena_copy(&transfer->piece, key));
    row->value = to_field(arena_copy(&transfer->piece, value));
    buffer_add(&transfer->rows, bytes_of(&row, sizeof(Pb__Row *)));
    if (transfer->partition_has_items && is_item_key(key))
        transfer->read_bytes += item_size(value);
    return true;
}

static void call(struct transfer *transfer, uint64_t patience_ms)
{
    transfer->call.deadline_ms = transfer->flow.loop->now_ms + patience_ms;
    rpc_call(transfer->replicas->rpc, &transfer->call, &transfer->request, &transfer->flow);
}

static int send_offer(struct flow *flow)
{
    struct transfer *transfer = CONTAINER_OF(flow, struct transfer, flow);
    struct replica *replica = replicas_find(transfer->replicas, transfer->partition);
    if (!replica || replica->installing)
        return SEND_REST;
    Pb__ReplicaState state = *replica->state;
    state.replica = transfer->to_replica;
    state.lowest_term = group_term(replica->group);
    transfer->partition_has_items = state.schema != NULL;
    walk_begin(&transfer->walk, &replica->contents, state_spans(&transfer->piece, &state), add_row);
    group_pin(replica->group, state.progress->applied_index);
    transfer->request.state = &state;
    call(transfer, ANSWER_MS);
    transfer->request.state = NULL;
    return SEND_READ;
}

/* Holds the flow for as long as `bytes` take, after what the node has sent before. */
static void keep_pace(struct storage *storage, size_t bytes, struct flow *flow)
{
    uint64_t now_us = host_monotonic_us(loop_host(flow->loop));
    uint64_t before_us = storage->snapshot_pace_us;
    uint64_t after_us = 0;
    do
        after_us = MAX(before_us, now_us) + bytes * 1000000 / storage->limits.snapshot_bytes_per_s;
    while (!atomic_compare_exchange_weak(&storage->snapshot_pace_us, &before_us, after_us));
    flow_sleep(flow, (after_us - now_us) / 1000);
}

static int send_read(struct flow *flow)
{
    struct transfer *transfer = CONTAINER_OF(flow, struct transfer, flow);
    const Pb__SnapshotAnswer *answer = transfer->call.answer;
    if (!answer || !answer->accepted || transfer->request.last) {
        transfer->installed = answer && answer->accepted;
        return SEND_REST;
    }
    if (transfer->walk.bytes)
        keep_pace(transfer->replicas->storage, transfer->walk.bytes, flow);
    arena_free(&transfer->piece);
    transfer->rows.size = 0;
    walk_step(&transfer->walk, PIECE_BYTES, flow);
    return SEND_PIECE;
}

static int send_piece(struct flow *flow)
{
    struct transfer *transfer = CONTAINER_OF(flow, struct transfer, flow);
    transfer->request.rows = (Pb__Row **)transfer->rows.data;
    transfer->request.n_rows = transfer->rows.size / sizeof(Pb__Row *);
    transfer->request.last = transfer->walk.ended;
    transfer->sent_bytes = transfer->read_bytes;
    call(transfer, transfer->request.last ? INSTALL_MS : ANSWER_MS);
    return SEND_READ;
}

static int send_rest(struct flow *flow)
{
    struct transfer *transfer = CONTAINER_OF(flow, struct transfer, flow);
    walk_end(&transfer->walk);
    arena_free(&transfer->piece);
    buffer_free(&transfer->rows);
    transfer->replicas->snapshots_out--;
    flow_sleep(flow, transfer->installed ? PIN_MS : REST_MS);
    return FLOW_DONE;
}

static const struct flow_step send_steps[] = {
    [SEND_OFFER] = {"offer", send_offer, BIT(SEND_READ) | BIT(SEND_REST)},
    [SEND_READ] = {"read", send_read, BIT(SEND_PIECE) | BIT(SEND_REST)},
    [SEND_PIECE] = {"piece", send_piece, BIT(SEND_READ)},
    [SEND_REST] = {"rest", send_rest, BIT(FLOW_DONE)},
};

static void send_done(struct flow *flow)
{
    struct transfer *transfer = CONTAINER_OF(flow, struct transfer, flow);
    struct replica *replica = replicas_find(transfer->replicas, transfer->partition);
    if (replica && replica->transfer == transfer) {
        replica->transfer = NULL;
        group_pin(replica->group, 0);
    }
    memory_free(transfer);
}

uint64_t snapshot_sent_bytes(const struct replica *replica)
{
    return replica->transfer ? replica->transfer->sent_bytes : 0;
}

void snapshot_send(struct replica *replica, uint64_t to_replica, uint64_t to_node)
{
    struct replicas *replicas = replica->replicas;
    /* The receiver must find itself in the state that it gets. */
    const Pb__Member *member = membership_find(replica->state->membership, to_node);
    if (replica->transfer || replicas->snapshots_out >= MAX_TRANSFERS || !member ||
        member->replica != to_replica)
        return;
    struct transfer *transfer = replica->transfer = NEW(struct transfer);
    replicas->snapshots_out++;
    transfer->replicas = replicas;
    transfer->partition = replica->state->partition;
    transfer->to_replica = to_replica;
    transfer->request = (Pb__SnapshotRequest)PB__SNAPSHOT_REQUEST__INIT;
    transfer->request.transfer = random_next(&replicas->loop->random);
    transfer->call = (struct call){
        .node = to_node,
        .group = transfer->partition,
        .kind = RPC_SNAPSHOT,
        .answer_type = &pb__snapshot_answer__descriptor,
        .arena = &transfer->piece,
    };
    flow_start(&transfer->flow, replicas->loop, send_steps, send_done);
}

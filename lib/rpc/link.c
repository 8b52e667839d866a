/* Frames, and the two ways that they travel.
 *
 * A frame is `payload size (4) | kind (1) | group (8) | call (8) | protobuf payload`, big-endian.
 */
#include "rpc/internal.h"

#include "base/memory.h"

enum {
    KIND_AT = 4,
    GROUP_AT = 5,
    CALL_AT = 13,
    HEADER_SIZE = 21,
};

#define MAX_PAYLOAD (64 * MIB)
#define MAX_HANDSHAKE_PAYLOAD (256 * KIB) /* all that a stranger can make us hold */
#define CROWDED_BACKLOG (8 * MIB)
#define CONGESTED_BACKLOG (16 * MIB)
#define KEPT_CAPACITY MIB

static void open_gift(struct link *link, const struct rpc_message *message)
{
    struct gift *gift = NULL;
    memcpy(&gift, message->payload.data, sizeof(struct gift *));
    gift->departure->unopened_bytes -= gift->bytes;
    call_given(link, message->sender.call, gift);
}

/* Returns false if the link is gone. */
static bool deliver(struct link *link, const uint8_t *frame, size_t payload_size)
{
    struct rpc *rpc = link->rpc;
    enum rpc_kind kind = frame[KIND_AT];
    struct rpc_message message = {
        .sender = {link->node, link->id, load_big_endian(frame + CALL_AT, 8)},
        .group = load_big_endian(frame + GROUP_AT, 8),
        .payload = bytes_of(frame + HEADER_SIZE, payload_size),
    };
    if (link->state != LINK_OPEN)
        return handshake_receive(link, kind, message.payload);
    if (kind == RPC_ANSWER || kind == RPC_NO_ANSWER)
        call_answered(link, message.sender.call, kind == RPC_ANSWER ? &message.payload : NULL);
    else if (kind == RPC_GIFT && !link->stream)
        open_gift(link, &message);
    else if (kind < RPC_KIND_COUNT && rpc->handlers[kind].run)
        rpc->handlers[kind].run(rpc->handlers[kind].owner, &message);
    return map_get(&rpc->links, message.sender.link) != NULL;
}

/* Delivers the whole frames at the front of `data`. Returns false if the link is gone. */
static bool deliver_all(struct link *link, struct bytes *data)
{
    while (data->size >= HEADER_SIZE) {
        size_t size = load_big_endian(data->data, 4);
        if (size > (link->state == LINK_OPEN ? MAX_PAYLOAD : MAX_HANDSHAKE_PAYLOAD)) {
            link_close(link);
            return false;
        }
        if (data->size < HEADER_SIZE + size)
            break;
        if (!deliver(link, data->data, size))
            return false;
        *data = bytes_skip(*data, HEADER_SIZE + size);
    }
    return true;
}

static void received(void *owner, struct bytes data)
{
    struct link *link = owner;
    link->heard = true;
    /* Held here meanwhile, because a handler may close the link. */
    SCOPED_BUFFER(held);
    if (link->partial.size) {
        held = link->partial;
        link->partial = (struct buffer){0};
        buffer_add(&held, data);
        data = buffer_bytes(&held);
    }
    if (!deliver_all(link, &data) || !data.size)
        return;
    if (data.size == held.size) {
        link->partial = held;
        held = (struct buffer){0};
    } else {
        buffer_add(&link->partial, data);
    }
}

static void ended(void *owner, const char *reason)
{
    (void)reason;
    link_close(owner);
}

static const struct stream_handlers link_handlers = {.received = received, .ended = ended};

static void link_register(struct rpc *rpc, struct link *link)
{
    link->rpc = rpc;
    link->id = ++rpc->last_id;
    map_put(&rpc->links, link->id, link);
}

static struct link *connection_create(struct rpc *rpc)
{
    struct link *link = NEW(struct link);
    link_register(rpc, link);
    list_push(&rpc->connections, &link->in_rpc);
    return link;
}

struct link *link_dial(struct rpc *rpc, const char *address)
{
    struct link *link = connection_create(rpc);
    link->dialled = true;
    link->stream = stream_connect(rpc->loop, address, &link_handlers, link);
    stream_secure(link->stream, TLS_CLUSTER, address);
    return link;
}

struct link *link_accept(struct rpc *rpc, struct stream *stream)
{
    struct link *link = connection_create(rpc);
    link->stream = stream;
    stream_start(stream, &link_handlers, link);
    return link;
}

void link_close(struct link *link)
{
    struct rpc *rpc = link->rpc;
    map_remove(&rpc->links, link->id);
    list_remove(&link->in_rpc);
    calls_expire(link, UINT64_MAX);
    if (link->stream)
        stream_close(link->stream);
    if (link->node)
        peers_link_closed(rpc, link);
    else if (link->dialled)
        keeper_probed(rpc, link->seed, NULL);
    buffer_free(&link->partial);
    buffer_free(&link->hellos);
    memory_free(link);
}

bool link_is_crowded(const struct link *link)
{
    return (link->stream ? stream_backlog(link->stream)
                         : link->outbox.size + link->unopened_bytes) > CROWDED_BACKLOG;
}

bool link_is_congested(const struct link *link)
{
    return link->stream && stream_backlog(link->stream) > CONGESTED_BACKLOG;
}

void link_init_local(struct rpc *rpc)
{
    rpc->local = memory_new(rpc->worker_count * sizeof *rpc->local);
    for (unsigned worker = 0; worker < rpc->worker_count; worker++) {
        struct link *link = &rpc->local[worker];
        *link = (struct link){.state = LINK_OPEN, .node = rpc_self(rpc), .worker = worker};
        link_register(rpc, link);
    }
}

/* One turn's frames, on their way to another worker. */
struct parcel {
    struct task task;
    struct link *departure, *arrival;
    struct buffer frames;
};

static void open_parcel(struct task *task)
{
    struct parcel *parcel = CONTAINER_OF(task, struct parcel, task);
    struct bytes frames = buffer_bytes(&parcel->frames);
    deliver_all(parcel->arrival, &frames);
    parcel->departure->unopened_bytes -= parcel->frames.size;
    buffer_free(&parcel->frames);
    memory_free(parcel);
}

static void flush_to_sibling(struct task *task)
{
    struct link *link = CONTAINER_OF(task, struct link, flush);
    struct rpc *sibling = link->rpc->siblings[link->worker];
    struct parcel *parcel = NEW(struct parcel);
    parcel->arrival = &sibling->local[link->rpc->worker];
    parcel->departure = link;
    parcel->frames = link->outbox;
    link->unopened_bytes += parcel->frames.size;
    link->outbox = (struct buffer){0};
    loop_post(sibling->loop, &parcel->task, open_parcel);
}

/* Handlers write to the outbox while it is read, so two buffers take turns. */
static void flush_to_self(struct task *task)
{
    struct link *link = CONTAINER_OF(task, struct link, flush);
    struct buffer sent = link->outbox;
    link->outbox = link->partial;
    struct bytes frames = buffer_bytes(&sent);
    deliver_all(link, &frames);
    sent.size = 0;
    if (sent.capacity > KEPT_CAPACITY)
        buffer_free(&sent);
    link->partial = sent;
}

static struct buffer *link_output(struct link *link)
{
    if (link->stream)
        return stream_output(link->stream);
    if (link->worker == link->rpc->worker)
        loop_defer(link->rpc->loop, LOOP_SOON, &link->flush, flush_to_self);
    else
        loop_defer(link->rpc->loop, LOOP_FLUSH, &link->flush, flush_to_sibling);
    return &link->outbox;
}

/* Returns where the payload goes. */
static uint8_t *add_frame(struct link *link, enum rpc_kind kind, uint64_t group, uint64_t call,
                          size_t size)
{
    INVARIANT(size <= MAX_PAYLOAD);
    uint8_t *frame = buffer_extend(link_output(link), HEADER_SIZE + size);
    store_big_endian(frame, size, 4);
    frame[KIND_AT] = (uint8_t)kind;
    store_big_endian(frame + GROUP_AT, group, 8);
    store_big_endian(frame + CALL_AT, call, 8);
    link->expects = true;
    return frame + HEADER_SIZE;
}

void link_send(struct link *link, enum rpc_kind kind, uint64_t group, uint64_t call,
               const void *message)
{
    protobuf_c_message_pack(
        message, add_frame(link, kind, group, call, protobuf_c_message_get_packed_size(message)));
}

void link_send_packed(struct link *link, enum rpc_kind kind, uint64_t group, uint64_t call,
                      struct bytes payload)
{
    bytes_copy_to(add_frame(link, kind, group, call, payload.size), payload);
}

void link_give(struct link *link, uint64_t call, void *answer, struct arena *arena)
{
    struct gift *gift = arena_take(arena, sizeof *gift);
    *gift = (struct gift){*arena, answer,
                          MAX(arena->size, protobuf_c_message_get_packed_size(answer)), link};
    *arena = (struct arena){0};
    link->unopened_bytes += gift->bytes;
    link_send_packed(link, RPC_GIFT, 0, call, bytes_of(&gift, sizeof(struct gift *)));
}

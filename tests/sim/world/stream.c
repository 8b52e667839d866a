/* host/stream.h, simulated. */
#include "base/memory.h"
#include "sim/world/network.h"

enum {
    PROMPTLY_US = 20
};

struct listener {
    struct list_node node;
    struct loop *loop;
    unsigned port;
    void (*accepted)(void *owner, struct stream *stream);
    void *owner;
};

struct stream {
    struct host *host;
    struct loop *loop;
    struct socket *socket;
    unsigned port; /* until it has been accepted; then 0 */
    const struct stream_handlers *handlers;
    void *owner;
    bool paused, ended, replies;
    struct buffer output;
    struct event alert;
    struct task flush, hand_over;
    void (*arrived)(void *owner, struct stream *stream);
};

static struct listener *find_listener(const struct host *host, unsigned port)
{
    LIST_EACH (listener, &host->listeners, struct listener, node)
        if (listener->port == port)
            return listener;
    return NULL;
}

int listener_open(struct loop *loop, const char *address,
                  void (*accepted)(void *owner, struct stream *stream), void *owner,
                  struct listener **listener, struct error *error)
{
    struct host *host = loop_host(loop);
    unsigned port = address_port(host->machine, address);
    if (!port || find_listener(host, port))
        return error_set(error, ERROR_INTERNAL, "cannot listen on %s: %s", address,
                         port ? "address already in use" : "address not available");
    *listener = NEW(struct listener);
    **listener =
        (struct listener){.loop = loop, .port = port, .accepted = accepted, .owner = owner};
    list_push(&host->listeners, &(*listener)->node);
    return 0;
}

/* Simulated networks have no eavesdroppers. */
void listener_secure(struct listener *listener, enum tls_use use)
{
    (void)listener, (void)use;
}

void stream_secure(struct stream *stream, enum tls_use use, const char *address)
{
    (void)stream, (void)use, (void)address;
}

unsigned listener_port(const struct listener *listener)
{
    return listener->port;
}

void listener_close(struct listener *listener)
{
    list_remove(&listener->node);
    memory_free(listener);
}

static void alert_promptly(struct stream *stream)
{
    stream_alert(stream, world_delay_us(world_of(stream->host), PROMPTLY_US, 0, 0));
}

static void stream_free(struct stream *stream)
{
    event_cancel(&stream->alert);
    task_cancel(&stream->flush);
    buffer_free(&stream->output);
    memory_free(stream);
}

static void send_output(struct stream *stream)
{
    buffer_drop_front(&stream->output, socket_send(stream->socket, buffer_bytes(&stream->output)));
}

static void flush(struct task *task)
{
    struct stream *stream = CONTAINER_OF(task, struct stream, flush);
    send_output(stream);
    if (stream->output.size)
        return;
    buffer_free(&stream->output); /* so that a sanitizer sees any later use of the bytes */
    if (stream->socket->state == SOCKET_OPEN && !stream->ended && stream->handlers &&
        stream->handlers->drained)
        stream->handlers->drained(stream->owner);
}

static void deliver(struct stream *stream)
{
    struct socket *socket = stream->socket;
    struct world *world = world_of(stream->host);
    size_t size = socket->arrived;
    if (world_chance(world, world->conditions.split_one_in))
        size = random_between(&world->random, 1, size);
    void *copy = memcpy(memory_resize(NULL, size), socket->inbox.data, size);
    socket_consume(socket, size);
    if (socket->arrived || socket->ending_arrived)
        alert_promptly(stream);
    stream->handlers->received(stream->owner, bytes_of(copy, size));
    memory_free(copy);
}

static void accept_stream(struct stream *stream)
{
    struct listener *listener = find_listener(stream->host, stream->port);
    stream->port = 0;
    if (!listener) {
        stream_close(stream);
        return;
    }
    stream->loop = listener->loop;
    listener->accepted(listener->owner, stream);
}

static void look_at_socket(struct event *event)
{
    struct stream *stream = CONTAINER_OF(event, struct stream, alert);
    struct socket *socket = stream->socket;
    if (stream->port) {
        accept_stream(stream);
        return;
    }
    if (stream->output.size)
        loop_defer(stream->loop, stream->replies ? LOOP_REPLY : LOOP_FLUSH, &stream->flush, flush);
    if (!stream->handlers || stream->ended)
        return;
    if (socket->arrived && !stream->paused) {
        deliver(stream);
    } else if (socket->ending_arrived && (!stream->paused || socket->aborted)) {
        stream->ended = true;
        stream->handlers->ended(stream->owner, socket->ending);
    }
}

void stream_alert(struct stream *stream, uint64_t delay_us)
{
    event_schedule(stream->host, &stream->alert, delay_us, look_at_socket);
}

struct stream *stream_offer(struct host *host, unsigned port, struct socket *socket)
{
    if (!find_listener(host, port))
        return NULL;
    struct heap *outer_heap = heap_select(&host->machine->heap);
    struct stream *stream = NEW(struct stream);
    heap_select(outer_heap);
    *stream = (struct stream){.host = host, .socket = socket, .port = port};
    alert_promptly(stream);
    return stream;
}

struct stream *stream_connect(struct loop *loop, const char *address,
                              const struct stream_handlers *handlers, void *owner)
{
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){
        .host = loop_host(loop), .loop = loop, .handlers = handlers, .owner = owner};
    stream->socket = socket_connect(stream->host->machine, address, stream);
    return stream;
}

void stream_start(struct stream *stream, const struct stream_handlers *handlers, void *owner)
{
    stream->handlers = handlers;
    stream->owner = owner;
    alert_promptly(stream);
}

static void arrive(struct task *task)
{
    struct stream *stream = CONTAINER_OF(task, struct stream, hand_over);
    stream->arrived(stream->owner, stream);
}

/* The stream moves in memory, so that a sanitizer sees any use of the old pointer. */
void stream_hand_over(struct stream *stream, struct loop *loop,
                      void (*arrived)(void *owner, struct stream *stream), void *owner)
{
    INVARIANT(stream->output.size == 0);
    struct stream *moved = NEW(struct stream);
    *moved = (struct stream){.host = stream->host,
                             .loop = loop,
                             .socket = stream->socket,
                             .owner = owner,
                             .arrived = arrived};
    moved->socket->stream = moved;
    stream_free(stream);
    loop_post(loop, &moved->hand_over, arrive);
}

struct buffer *stream_output(struct stream *stream)
{
    loop_defer(stream->loop, stream->replies ? LOOP_REPLY : LOOP_FLUSH, &stream->flush, flush);
    return &stream->output;
}

void stream_flush_as_reply(struct stream *stream)
{
    stream->replies = true;
}

void stream_send(struct stream *stream, struct bytes data)
{
    buffer_add(stream_output(stream), data);
}

size_t stream_backlog(const struct stream *stream)
{
    return stream->output.size;
}

void stream_pause(struct stream *stream, bool paused)
{
    if (stream->paused && !paused)
        alert_promptly(stream);
    stream->paused = paused;
}

void stream_close(struct stream *stream)
{
    send_output(stream);
    socket_close(stream->socket);
    stream_free(stream);
}

/* A turn's output leaves in one uv_try_write. Only what the kernel does not take moves to `sending`
 * and waits in a uv_write, while later output gathers behind it. */
#include "base/memory.h"
#include "host/socket.h"

#include <unistd.h>

enum {
    KEPT_OUTPUT_SIZE = 16 * 1024, /* a larger buffer is released... */
    RELEASE_AFTER_MS = 1000,      /* ...this long after it was needed */
};

enum stream_state {
    STREAM_CONNECTING,
    STREAM_OPEN,
    STREAM_BROKEN, /* output is dropped */
    STREAM_CLOSED,
};

struct stream {
    uv_tcp_t tcp;
    struct worker *worker;
    enum stream_state state;
    struct dial *dial;
    const struct stream_handlers *handlers; /* NULL until started */
    void *owner;
    bool paused;
    int end_reason; /* a libuv error, or 0 while the peer may still send */
    struct buffer output, sending;
    uv_write_t write;
    struct task flush, end;
    struct timer release;
};

/* A socket on its way to another loop. */
struct hand_over {
    struct task task;
    struct worker *worker;
    int socket;
    void (*arrived)(void *owner, struct stream *stream);
    void *owner;
};

static uv_stream_t *handle_of(struct stream *stream)
{
    return (uv_stream_t *)&stream->tcp;
}

static struct stream *stream_create(struct worker *worker)
{
    struct stream *stream = NEW(struct stream);
    stream->worker = worker;
    uv_tcp_init(&worker->uv, &stream->tcp);
    return stream;
}

static void report_end(struct task *task)
{
    struct stream *stream = CONTAINER_OF(task, struct stream, end);
    int reason = stream->end_reason;
    stream->handlers->ended(stream->owner,
                            reason == UV_EOF ? "closed by the peer" : uv_strerror(reason));
}

static void end_with(struct stream *stream, int reason)
{
    if (reason != UV_EOF) /* a peer that has only finished sending may still read */
        stream->state = STREAM_BROKEN;
    if (stream->end_reason)
        return;
    stream->end_reason = reason;
    uv_read_stop(handle_of(stream));
    if (stream->handlers)
        loop_defer(&stream->worker->loop, LOOP_SOON, &stream->end, report_end);
}

static void lend_read_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct stream *stream = CONTAINER_OF(handle, struct stream, tcp);
    *buffer = uv_buf_init(stream->worker->read_buffer, WORKER_READ_SIZE);
}

static void data_read(uv_stream_t *handle, ssize_t size, const uv_buf_t *buffer)
{
    struct stream *stream = CONTAINER_OF(handle, struct stream, tcp);
    worker_enter(handle->loop);
    if (size > 0)
        stream->handlers->received(stream->owner, bytes_of(buffer->base, (size_t)size));
    else if (size < 0)
        end_with(stream, (int)size);
}

static void update_reading(struct stream *stream)
{
    if (stream->state != STREAM_OPEN || stream->end_reason || !stream->handlers)
        return;
    int status = stream->paused ? uv_read_stop(handle_of(stream))
                                : uv_read_start(handle_of(stream), lend_read_buffer, data_read);
    if (status < 0 && status != UV_EALREADY)
        end_with(stream, status);
}

static void release_output(struct timer *timer)
{
    struct stream *stream = CONTAINER_OF(timer, struct stream, release);
    if (!stream->output.size)
        buffer_free(&stream->output);
}

/* How much of the output the kernel took, or a libuv error. */
static int try_write(struct stream *stream)
{
    uv_buf_t all = {.base = (char *)stream->output.data, .len = stream->output.size};
    int taken = all.len ? uv_try_write(handle_of(stream), &all, 1) : 0;
    return taken == UV_EAGAIN ? 0 : taken;
}

static void flush(struct task *task);

static void rest_written(uv_write_t *write, int status)
{
    struct stream *stream = CONTAINER_OF(write, struct stream, write);
    buffer_free(&stream->sending);
    if (stream->state == STREAM_CLOSED)
        return;
    if (status < 0)
        end_with(stream, status);
    loop_defer(&stream->worker->loop, LOOP_FLUSH, &stream->flush, flush);
}

static int write_output(struct stream *stream)
{
    int taken = try_write(stream);
    if (taken < 0 || (size_t)taken == stream->output.size)
        return taken;
    uv_buf_t rest = {.base = (char *)stream->output.data + taken,
                     .len = stream->output.size - (size_t)taken};
    stream->sending = stream->output;
    stream->output = (struct buffer){0};
    return uv_write(&stream->write, handle_of(stream), &rest, 1, rest_written);
}

static void flush(struct task *task)
{
    struct stream *stream = CONTAINER_OF(task, struct stream, flush);
    if (stream->state == STREAM_CONNECTING)
        return;
    if (stream->state == STREAM_OPEN) {
        if (stream->sending.size)
            return;
        int status = write_output(stream);
        if (status < 0)
            end_with(stream, status);
    }
    stream->output.size = 0;
    if (stream->output.capacity > KEPT_OUTPUT_SIZE && !timer_is_running(&stream->release))
        timer_start(&stream->worker->loop, &stream->release, RELEASE_AFTER_MS, release_output);
    if (!stream->sending.size && !stream->end_reason && stream->handlers &&
        stream->handlers->drained)
        stream->handlers->drained(stream->owner);
}

/* Gives the stream its socket, or ends it if `socket` is a libuv error. */
static void adopt(void *context, int socket)
{
    struct stream *stream = context;
    stream->dial = NULL;
    stream->state = STREAM_OPEN;
    int status = socket < 0 ? socket : uv_tcp_open(&stream->tcp, socket);
    if (status == 0)
        status = uv_tcp_nodelay(&stream->tcp, 1);
    else if (socket >= 0)
        close(socket);
    if (status < 0)
        end_with(stream, status);
    update_reading(stream);
    if (stream->output.size)
        loop_defer(&stream->worker->loop, LOOP_FLUSH, &stream->flush, flush);
}

struct stream *stream_accept(uv_stream_t *server)
{
    struct stream *stream = stream_create(CONTAINER_OF(server->loop, struct worker, uv));
    stream->state = STREAM_OPEN;
    if (uv_accept(server, handle_of(stream)) == 0 && uv_tcp_nodelay(&stream->tcp, 1) == 0)
        return stream;
    stream_close(stream);
    return NULL;
}

struct stream *stream_connect(struct loop *loop, const char *address,
                              const struct stream_handlers *handlers, void *owner)
{
    struct stream *stream = stream_create(worker_of(loop));
    stream_start(stream, handlers, owner);
    stream->dial = dial_start(stream->worker, address, adopt, stream);
    return stream;
}

void stream_start(struct stream *stream, const struct stream_handlers *handlers, void *owner)
{
    if (stream->end_reason && !stream->handlers)
        loop_defer(&stream->worker->loop, LOOP_SOON, &stream->end, report_end);
    stream->handlers = handlers;
    stream->owner = owner;
    update_reading(stream);
}

static void arrive(struct task *task)
{
    struct hand_over *move = CONTAINER_OF(task, struct hand_over, task);
    struct stream *stream = stream_create(move->worker);
    adopt(stream, move->socket);
    move->arrived(move->owner, stream);
    memory_free(move);
}

void stream_hand_over(struct stream *stream, struct loop *loop,
                      void (*arrived)(void *owner, struct stream *stream), void *owner)
{
    INVARIANT(stream_backlog(stream) == 0);
    struct hand_over *move = NEW(struct hand_over);
    *move = (struct hand_over){.worker = worker_of(loop),
                               .socket = socket_duplicate(&stream->tcp),
                               .arrived = arrived,
                               .owner = owner};
    stream_close(stream);
    loop_post(loop, &move->task, arrive);
}

struct buffer *stream_output(struct stream *stream)
{
    loop_defer(&stream->worker->loop, LOOP_FLUSH, &stream->flush, flush);
    return &stream->output;
}

size_t stream_backlog(const struct stream *stream)
{
    return stream->output.size + stream->tcp.write_queue_size;
}

void stream_pause(struct stream *stream, bool paused)
{
    stream->paused = paused;
    update_reading(stream);
}

static void stream_closed(uv_handle_t *handle)
{
    struct stream *stream = CONTAINER_OF(handle, struct stream, tcp);
    buffer_free(&stream->output);
    buffer_free(&stream->sending);
    memory_free(stream);
}

void stream_close(struct stream *stream)
{
    if (stream->dial)
        dial_cancel(stream->dial);
    if (stream->state == STREAM_OPEN)
        (void)try_write(stream); /* libuv refuses it while earlier output waits */
    stream->state = STREAM_CLOSED;
    task_cancel(&stream->flush);
    task_cancel(&stream->end);
    timer_stop(&stream->worker->loop, &stream->release);
    uv_close((uv_handle_t *)&stream->tcp, stream_closed);
}

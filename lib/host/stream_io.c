/* A stream's reading and writing.
 *
 * A turn's output leaves in one uv_try_write. Only what the kernel does not take moves to `sending`
 * and waits in a uv_write, while later output gathers behind it. With TLS, the output is sealed
 * just before it leaves. */
#include "host/stream_internal.h"

enum {
    UNCOPIED_SIZE = 8 * 1024,
    KEPT_OUTPUT_SIZE = 16 * 1024, /* a larger buffer is released... */
    RELEASE_AFTER_MS = 1000,      /* ...this long after it was needed */
};

static void report_end(struct task *task)
{
    struct stream *stream = CONTAINER_OF(task, struct stream, end);
    stream->handlers->ended(stream->owner, stream->end_reason);
}

static void end_input(struct stream *stream, const char *reason)
{
    if (stream->end_reason)
        return;
    stream->end_reason = reason;
    uv_read_stop(handle_of(stream));
    if (stream->handlers)
        loop_defer(&stream->worker->loop, LOOP_SOON, &stream->end, report_end);
}

void stream_break(struct stream *stream, const char *reason)
{
    stream->state = STREAM_BROKEN;
    end_input(stream, reason);
}

static void end_with(struct stream *stream, int status)
{
    if (status == UV_EOF) /* a peer that has only finished sending may still read */
        end_input(stream, "closed by the peer");
    else
        stream_break(stream, uv_strerror(status));
}

/* What goes to the socket. */
static struct buffer *wire_of(struct stream *stream)
{
    return stream->secure ? &stream->secure->wire : &stream->output;
}

/* How much the kernel took, or a libuv error. libuv refuses while earlier output waits. */
static int try_write(struct stream *stream)
{
    const struct buffer *wire = wire_of(stream);
    uv_buf_t all = {.base = (char *)wire->data, .len = wire->size};
    int taken = all.len ? uv_try_write(handle_of(stream), &all, 1) : 0;
    return taken == UV_EAGAIN ? 0 : taken;
}

static void flush(struct task *task);

static void defer_flush(struct stream *stream)
{
    loop_defer(&stream->worker->loop, stream->replies ? LOOP_REPLY : LOOP_FLUSH, &stream->flush,
               flush);
}

static void flush_soon(struct stream *stream)
{
    if (stream->output.size || wire_of(stream)->size)
        defer_flush(stream);
}

/* Ends the stream if its TLS has ended. */
static void heed_secure(struct stream *stream)
{
    if (stream->secure->failure[0]) {
        (void)try_write(stream); /* the alert that says why */
        stream->secure->wire.size = 0;
        stream_break(stream, stream->secure->failure);
    } else if (stream->secure->peer_has_closed) {
        end_with(stream, UV_EOF);
    }
}

/* An empty one leaves the bytes with the kernel until the next turn. */
static void lend_read_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct stream *stream = CONTAINER_OF(handle, struct stream, tcp);
    bool may_read = !stream->secure || secure_may_read(stream->secure);
    *buffer = uv_buf_init(stream->worker->read_buffer, may_read ? WORKER_READ_SIZE : 0);
}

static void data_read(uv_stream_t *handle, ssize_t size, const uv_buf_t *buffer)
{
    struct stream *stream = CONTAINER_OF(handle, struct stream, tcp);
    worker_enter(handle->loop);
    if (size < 0 && (size != UV_ENOBUFS || buffer->len))
        end_with(stream, (int)size);
    if (size <= 0)
        return;
    struct bytes data = bytes_of(buffer->base, (size_t)size);
    if (stream->secure) {
        data = secure_unseal(stream->secure, data);
        heed_secure(stream);
        flush_soon(stream);
    }
    if (data.size)
        stream->handlers->received(stream->owner, data);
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

static void free_idle_buffers(struct stream *stream)
{
    if (!stream->output.size)
        buffer_free(&stream->output);
    if (!wire_of(stream)->size)
        buffer_free(wire_of(stream));
}

static void release_output(struct timer *timer)
{
    free_idle_buffers(CONTAINER_OF(timer, struct stream, release));
}

static void rest_written(uv_write_t *write, int status)
{
    struct stream *stream = CONTAINER_OF(write, struct stream, write);
    buffer_free(&stream->sending);
    if (stream->state == STREAM_CLOSED)
        return;
    if (status < 0)
        end_with(stream, status);
    defer_flush(stream);
}

static void write_output(struct stream *stream)
{
    if (stream->secure) {
        secure_seal(stream->secure, &stream->output);
        heed_secure(stream);
    }
    struct buffer *wire = wire_of(stream);
    int status = try_write(stream);
    if (status >= 0 && (size_t)status < wire->size) {
        uv_buf_t rest = {.base = (char *)wire->data + status, .len = wire->size - (size_t)status};
        stream->sending = *wire;
        *wire = (struct buffer){0};
        free_idle_buffers(stream);
        status = uv_write(&stream->write, handle_of(stream), &rest, 1, rest_written);
    }
    wire->size = 0;
    if (status < 0)
        end_with(stream, status);
}

static void flush(struct task *task)
{
    struct stream *stream = CONTAINER_OF(task, struct stream, flush);
    if (stream->state == STREAM_OPEN && !stream->sending.size)
        write_output(stream);
    if (stream->state == STREAM_BROKEN)
        stream->output.size = 0;
    if (stream->state == STREAM_CONNECTING || stream->sending.size || stream->output.size)
        return;
    if (stream->output.capacity > KEPT_OUTPUT_SIZE && !timer_is_running(&stream->release))
        timer_start(&stream->worker->loop, &stream->release, RELEASE_AFTER_MS, release_output);
    if (!stream->end_reason && stream->handlers && stream->handlers->drained)
        stream->handlers->drained(stream->owner);
}

void stream_flush_as_reply(struct stream *stream)
{
    stream->replies = true;
}

void stream_proceed(struct stream *stream)
{
    if (stream->secure)
        heed_secure(stream);
    update_reading(stream);
    flush_soon(stream);
}

void stream_start(struct stream *stream, const struct stream_handlers *handlers, void *owner)
{
    if (stream->end_reason && !stream->handlers)
        loop_defer(&stream->worker->loop, LOOP_SOON, &stream->end, report_end);
    stream->handlers = handlers;
    stream->owner = owner;
    update_reading(stream);
}

struct buffer *stream_output(struct stream *stream)
{
    defer_flush(stream);
    return &stream->output;
}

/* A failure is left for the flush to meet again. */
void stream_send(struct stream *stream, struct bytes data)
{
    struct buffer *output = stream_output(stream);
    if (data.size >= UNCOPIED_SIZE && stream->state == STREAM_OPEN && !stream->secure &&
        !stream->sending.size) {
        uv_buf_t parts[] = {{.base = (char *)output->data, .len = output->size},
                            {.base = (char *)data.data, .len = data.size}};
        int status = uv_try_write(handle_of(stream), parts, COUNT_OF(parts));
        size_t taken = (size_t)MAX(status, 0);
        data = bytes_skip(data, taken - MIN(taken, output->size));
        buffer_drop_front(output, MIN(taken, output->size));
    }
    buffer_add(output, data);
}

/* What TLS adds is not counted, so that a backlog never grows by itself. */
size_t stream_backlog(const struct stream *stream)
{
    size_t queued = stream->tcp.write_queue_size;
    return stream->output.size +
           (stream->secure ? MIN(queued, stream->secure->sealed_size) : queued);
}

void stream_pause(struct stream *stream, bool paused)
{
    stream->paused = paused;
    update_reading(stream);
}

void stream_write_last(struct stream *stream)
{
    if (stream->state != STREAM_OPEN || stream->sending.size)
        return;
    if (stream->secure)
        secure_finish(stream->secure, &stream->output);
    (void)try_write(stream);
}

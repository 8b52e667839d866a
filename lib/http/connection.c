/* A connection goes round IDLE, RECEIVING, HANDLING and SENDING. It is freed only from the loop and
 * never while HANDLING, so neither the handler nor http_respond can pull it from under a caller. */
#include "http/connection.h"

#include "base/memory.h"
#include "http/encoding.h"
#include "http/header.h"
#include "http/reader.h"
#include "http/text.h"

enum {
    SWEEP_MS = 1000,
    SMALL_BYTES = 64 * 1024,
};

enum state {
    IDLE,
    RECEIVING,
    HANDLING,
    SENDING,
    LINGERING,
};

struct connection {
    struct http_worker *worker;
    struct stream *stream;
    struct list_node node;
    enum state state;
    bool is_surplus;  /* over the limit: it is kept only to be told so */
    bool drops_input; /* no later request will be read */
    bool is_gone;     /* to be closed without waiting for anything */
    uint64_t entered_ms, deadline_ms, linger_end_ms;

    struct http_request *request; /* while RECEIVING and HANDLING */
    struct http_reader reader;
    struct buffer pipelined; /* input that came early; the stream is paused while there is any */
    size_t pipelined_read;
    struct timer next_turn;
    size_t message_bytes; /* of the request or, while SENDING, of the unsent answer */
    struct task after_flush;
};

struct exchange {
    struct http_request request;
    struct connection *connection;
};

static void enter(struct connection *connection, enum state state, uint64_t patience_ms)
{
    connection->state = state;
    connection->entered_ms = connection->worker->loop->now_ms;
    connection->deadline_ms = connection->entered_ms + patience_ms;
}

/* Bytes buy time, but never more than one stall's worth. */
static void credit_progress(struct connection *connection, size_t bytes)
{
    connection->deadline_ms = MIN(connection->deadline_ms + bytes / HTTP_SLOWEST_BYTES_PER_MS,
                                  connection->worker->loop->now_ms + HTTP_STALL_MS);
}

static void set_message_bytes(struct connection *connection, size_t bytes)
{
    connection->worker->buffered_bytes += bytes - connection->message_bytes;
    connection->message_bytes = bytes;
}

static void free_pipelined(struct connection *connection)
{
    connection->worker->buffered_bytes -= connection->pipelined.size;
    buffer_free(&connection->pipelined);
    connection->pipelined_read = 0;
}

static void close_connection(struct connection *connection)
{
    free_pipelined(connection);
    timer_stop(connection->worker->loop, &connection->next_turn);
    set_message_bytes(connection, 0);
    if (connection->request)
        arena_free(&connection->request->arena);
    http_reader_free(&connection->reader);
    task_cancel(&connection->after_flush);
    list_remove(&connection->node);
    stream_close(connection->stream);
    atomic_fetch_sub(&connection->worker->descriptors, 1);
    memory_free(connection);
}

static void begin_request(struct connection *connection)
{
    struct arena arena = {0};
    struct exchange *exchange = ARENA_NEW(&arena, struct exchange);
    exchange->connection = connection;
    exchange->request.arena = arena;
    exchange->request.loop = connection->worker->loop;
    exchange->request.worker = connection->worker->index;
    connection->request = &exchange->request;
    http_reader_begin(&connection->reader, HTTP_REQUEST, &exchange->request.arena,
                      HTTP_BODY_BYTES_MAX);
    enter(connection, RECEIVING, HTTP_STALL_MS);
}

/* A quarter of the limit is kept for small requests, so that large ones cannot shut them out. */
static int admit(struct connection *connection, size_t bytes, struct error *error)
{
    const struct http_worker *worker = connection->worker;
    size_t limit = worker->limits.buffered_bytes;
    set_message_bytes(connection, bytes);
    if (worker->buffered_bytes > (bytes > SMALL_BYTES ? limit / 4 * 3 : limit))
        return error_set(error, ERROR_THROTTLED, "The node holds too many bytes of requests");
    if (connection->is_surplus)
        return error_set(error, ERROR_THROTTLED, "The node has too many connections");
    return 0;
}

static int read_request(struct connection *connection, struct bytes *input, struct error *error)
{
    struct http_request *request = connection->request;
    struct http_reader *reader = &connection->reader;
    bool had_head = reader->has_head;
    credit_progress(connection, input->size);
    TRY(http_reader_feed(reader, input, error));
    if (reader->has_head && !had_head) {
        request->method = bytes_of_text(llhttp_method_name(reader->parser.method));
        request->target = reader->target;
        request->headers = reader->headers;
        request->header_count = reader->header_count;
    }
    TRY(admit(connection, reader->fed_bytes, error));
    if (reader->is_whole) {
        request->signed_body = reader->body;
    } else if (!had_head && text_is_word(http_header(request, "expect"), "100-continue")) {
        buffer_add(stream_output(connection->stream), BYTES("HTTP/1.1 100 Continue\r\n\r\n"));
    }
    return 0;
}

static struct connection *connection_of(struct http_request *request)
{
    return CONTAINER_OF(request, struct exchange, request)->connection;
}

int http_accept_body(struct http_request *request, struct error *error)
{
    struct connection *connection = connection_of(request);
    TRY(http_decode_body(request, HTTP_BODY_BYTES_MAX, error));
    if (request->body.data == request->signed_body.data)
        return 0;
    return admit(connection, connection->message_bytes + request->body.size, error);
}

static void refuse(struct connection *connection, const struct error *error)
{
    struct error *kept = arena_take(&connection->request->arena, sizeof *kept);
    *kept = *error;
    connection->request->refusal = kept;
    connection->drops_input = true;
    http_reader_free(&connection->reader);
}

/* Reads at most one request, and returns what follows it. */
static struct bytes read_input(struct connection *connection, struct bytes input)
{
    struct http_worker *worker = connection->worker;
    if (connection->state == IDLE)
        begin_request(connection);
    if (connection->state == RECEIVING) {
        struct error error;
        if (read_request(connection, &input, &error) < 0)
            refuse(connection, &error);
        if (connection->reader.is_whole || connection->drops_input) {
            connection->state = HANDLING;
            worker->handle(worker->owner, connection->request);
        }
    }
    return input;
}

static void keep_pipelined(struct connection *connection, struct bytes input)
{
    struct http_worker *worker = connection->worker;
    if (input.size && worker->buffered_bytes + input.size > worker->limits.buffered_bytes)
        connection->drops_input = true;
    if (input.size && !connection->drops_input) {
        buffer_add(&connection->pipelined, input);
        worker->buffered_bytes += input.size;
        stream_pause(connection->stream, true);
    }
}

/* One request a turn, so that a client with many cannot hold up the loop. */
static void read_pipelined(struct timer *timer)
{
    struct connection *connection = CONTAINER_OF(timer, struct connection, next_turn);
    struct bytes all = buffer_bytes(&connection->pipelined);
    struct bytes rest = read_input(connection, bytes_skip(all, connection->pipelined_read));
    connection->pipelined_read = all.size - rest.size;
    if (!rest.size || connection->drops_input) {
        free_pipelined(connection);
        stream_pause(connection->stream, false);
    }
}

static void linger(struct connection *connection)
{
    enter(connection, LINGERING, HTTP_LINGER_SILENCE_MS);
    connection->deadline_ms = MIN(connection->deadline_ms, connection->linger_end_ms);
}

static void finish_sending(struct connection *connection)
{
    if (connection->drops_input) {
        connection->linger_end_ms = connection->worker->loop->now_ms + HTTP_LINGER_MS;
        linger(connection);
    } else if (!connection->reader.keeps_alive) {
        close_connection(connection);
    } else {
        enter(connection, IDLE, HTTP_IDLE_MS);
        if (connection->pipelined.size)
            timer_start(connection->worker->loop, &connection->next_turn, 0, read_pipelined);
    }
}

static void check_sending(struct task *task)
{
    struct connection *connection = CONTAINER_OF(task, struct connection, after_flush);
    size_t unsent = stream_backlog(connection->stream);
    credit_progress(connection, connection->message_bytes - unsent);
    set_message_bytes(connection, unsent);
    if (connection->is_gone || connection->deadline_ms <= connection->worker->loop->now_ms)
        close_connection(connection);
    else if (!unsent)
        finish_sending(connection);
}

static void check_after_flush(struct connection *connection)
{
    loop_defer(connection->worker->loop, LOOP_REPLY, &connection->after_flush, check_sending);
}

static void add_own_headers(struct connection *connection, struct buffer *output)
{
    struct http_worker *worker = connection->worker;
    buffer_add(output, BYTES("date: "));
    buffer_add(output, date_set_http(&worker->date, host_wall_ms(loop_host(worker->loop)) / 1000));
    buffer_add(output, BYTES("\r\n"));
    if (connection->drops_input || !connection->reader.keeps_alive)
        buffer_add(output, BYTES("connection: close\r\n"));
    else if (connection->reader.parser.http_minor == 0)
        buffer_add(output, BYTES("connection: keep-alive\r\n"));
}

void http_respond(struct http_request *request, unsigned status, const struct http_header *headers,
                  size_t header_count, struct bytes body)
{
    struct connection *connection = connection_of(request);
    const struct http_worker *worker = connection->worker;
    INVARIANT(connection->state == HANDLING);
    if (worker->drains && !connection->pipelined.size)
        connection->reader.keeps_alive = false;
    /* Small requests that were all admitted can have large answers that nobody reads. */
    if (body.size > SMALL_BYTES && worker->buffered_bytes > 2 * worker->limits.buffered_bytes) {
        connection->is_gone = true;
    } else {
        struct buffer *output = stream_output(connection->stream);
        http_add_status(output, status);
        http_add_headers(output, headers, header_count);
        add_own_headers(connection, output);
        http_end_head(output, body.size);
        if (!bytes_equal(request->method, BYTES("HEAD")))
            stream_send(connection->stream, body);
    }
    connection->request = NULL;
    arena_free(&request->arena);
    set_message_bytes(connection, stream_backlog(connection->stream));
    enter(connection, SENDING, HTTP_STALL_MS);
    check_after_flush(connection);
}

static void on_received(void *owner, struct bytes data)
{
    struct connection *connection = owner;
    if (connection->state == LINGERING)
        linger(connection);
    else
        keep_pipelined(connection, read_input(connection, data));
}

static void on_drained(void *owner)
{
    struct connection *connection = owner;
    if (connection->state == SENDING)
        check_after_flush(connection);
}

static void on_ended(void *owner, const char *reason)
{
    struct connection *connection = owner;
    (void)reason;
    connection->is_gone = true;
    if (connection->state != HANDLING)
        close_connection(connection);
    else if (connection->request->abandoned)
        connection->request->abandoned(connection->request->context);
}

static void sweep(struct timer *timer)
{
    struct http_worker *worker = CONTAINER_OF(timer, struct http_worker, sweep);
    LIST_EACH (connection, &worker->connections, struct connection, node) {
        if (connection->state == SENDING)
            check_after_flush(connection);
        else if (connection->state != HANDLING && connection->deadline_ms <= worker->loop->now_ms)
            close_connection(connection);
    }
    if (worker->connections.count)
        timer_start(worker->loop, timer, SWEEP_MS, sweep);
}

void http_worker_drain(struct http_worker *worker)
{
    worker->drains = true;
    LIST_EACH (connection, &worker->connections, struct connection, node)
        if (connection->state == IDLE &&
            connection->entered_ms + HTTP_DRAIN_IDLE_MS <= worker->loop->now_ms)
            close_connection(connection);
}

void http_worker_accept(void *owner, struct stream *stream)
{
    static const struct stream_handlers handlers = {on_received, on_drained, on_ended};
    struct http_worker *worker = owner;
    struct connection *connection = NEW(struct connection);
    connection->worker = worker;
    connection->stream = stream;
    connection->is_surplus = worker->connections.count >= worker->limits.connections;
    enter(connection, IDLE, connection->is_surplus ? HTTP_STALL_MS : HTTP_FIRST_REQUEST_MS);
    list_push(&worker->connections, &connection->node);
    stream_flush_as_reply(stream);
    stream_start(stream, &handlers, connection);
    if (!timer_is_running(&worker->sweep))
        timer_start(worker->loop, &worker->sweep, SWEEP_MS, sweep);
}

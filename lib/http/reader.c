#include "http/reader.h"

#include "http/text.h"

enum {
    USUAL_HEADER_COUNT = 16,
    KEPT_PIECES_BYTES = 1024, /* between messages, so that usual ones allocate nothing here */
};

static struct http_reader *reader_of(llhttp_t *parser)
{
    return CONTAINER_OF(parser, struct http_reader, parser);
}

int http_body_too_large(size_t body_bytes_max, struct error *error)
{
    return error_set(error, ERROR_REQUEST_TOO_LARGE, "The body is larger than %zu bytes",
                     body_bytes_max);
}

/* Trailers, which come after the head, are dropped. */
static int on_head_piece(llhttp_t *parser, const char *data, size_t size)
{
    struct http_reader *reader = reader_of(parser);
    if (!reader->has_head)
        buffer_add(&reader->pieces, bytes_of(data, size));
    return 0;
}

static struct bytes take_pieces(struct http_reader *reader)
{
    struct bytes whole = arena_copy(reader->arena, text_trim(buffer_bytes(&reader->pieces)));
    reader->pieces.size = 0;
    return whole;
}

static int on_target(llhttp_t *parser)
{
    struct http_reader *reader = reader_of(parser);
    reader->target = take_pieces(reader);
    return 0;
}

static void grow_headers(struct http_reader *reader)
{
    struct bytes old = bytes_of(reader->headers, reader->header_count * sizeof *reader->headers);
    reader->header_capacity = MAX(2 * reader->header_capacity, USUAL_HEADER_COUNT);
    reader->headers = arena_take(reader->arena, reader->header_capacity * sizeof *reader->headers);
    bytes_copy_to(reader->headers, old);
}

static int on_name(llhttp_t *parser)
{
    struct http_reader *reader = reader_of(parser);
    if (reader->has_head)
        return 0;
    if (reader->header_count == HTTP_HEADER_COUNT_MAX)
        return error_set(reader->error, ERROR_REQUEST_TOO_LARGE, "There are more than %d headers",
                         HTTP_HEADER_COUNT_MAX);
    if (reader->header_count == reader->header_capacity)
        grow_headers(reader);
    uint8_t *name = reader->pieces.data;
    for (size_t i = 0, size = reader->pieces.size; i < size; i++)
        name[i] |= name[i] >= 'A' && name[i] <= 'Z' ? 'a' - 'A' : 0;
    reader->headers[reader->header_count++] = (struct http_header){.name = take_pieces(reader)};
    return 0;
}

static int on_value(llhttp_t *parser)
{
    struct http_reader *reader = reader_of(parser);
    if (!reader->has_head)
        reader->headers[reader->header_count - 1].value = take_pieces(reader);
    return 0;
}

static int on_head(llhttp_t *parser)
{
    struct http_reader *reader = reader_of(parser);
    reader->has_head = true;
    parser->upgrade = 0; /* an offer of another protocol is declined by ignoring it */
    if (parser->content_length > reader->body_bytes_max)
        return http_body_too_large(reader->body_bytes_max, reader->error);
    return 0;
}

static int on_body_piece(llhttp_t *parser, const char *data, size_t size)
{
    struct http_reader *reader = reader_of(parser);
    if (reader->pieces.size + size > reader->body_bytes_max)
        return http_body_too_large(reader->body_bytes_max, reader->error);
    bool is_last = (parser->flags & F_CONTENT_LENGTH) && parser->content_length == 0;
    if (is_last && !reader->pieces.size && size)
        reader->body = arena_copy(reader->arena, bytes_of(data, size));
    else
        buffer_add(&reader->pieces, bytes_of(data, size));
    return 0;
}

static int on_message(llhttp_t *parser)
{
    struct http_reader *reader = reader_of(parser);
    if (reader->pieces.size)
        reader->body = buffer_give_to(&reader->pieces, reader->arena);
    if (reader->pieces.capacity > KEPT_PIECES_BYTES)
        buffer_free(&reader->pieces);
    reader->is_whole = true;
    reader->keeps_alive = llhttp_should_keep_alive(parser);
    return HPE_PAUSED;
}

static const llhttp_settings_t settings = {
    .on_url = on_head_piece,
    .on_url_complete = on_target,
    .on_header_field = on_head_piece,
    .on_header_field_complete = on_name,
    .on_header_value = on_head_piece,
    .on_header_value_complete = on_value,
    .on_headers_complete = on_head,
    .on_body = on_body_piece,
    .on_message_complete = on_message,
};

void http_reader_begin(struct http_reader *reader, llhttp_type_t type, struct arena *arena,
                       size_t body_bytes_max)
{
    *reader = (struct http_reader){
        .arena = arena,
        .body_bytes_max = body_bytes_max,
        .pieces = {reader->pieces.data, 0, reader->pieces.capacity},
    };
    llhttp_init(&reader->parser, type, &settings);
}

static int parse(struct http_reader *reader, struct bytes *input, size_t size, struct error *error)
{
    const char *start = (const char *)input->data;
    reader->error = error;
    error->type = ERROR_NONE;
    llhttp_errno_t result = llhttp_execute(&reader->parser, start, size);
    if (error->type != ERROR_NONE)
        return -1;
    if (result == HPE_PAUSED)
        size = (size_t)(llhttp_get_error_pos(&reader->parser) - start);
    else if (result != HPE_OK)
        return error_set(error, ERROR_SERIALIZATION, "Malformed HTTP: %s",
                         llhttp_get_error_reason(&reader->parser));
    reader->fed_bytes += size;
    *input = bytes_skip(*input, size);
    return 0;
}

int http_reader_feed(struct http_reader *reader, struct bytes *input, struct error *error)
{
    while (input->size && !reader->is_whole) {
        /* Chunk sizes, extensions and trailers may together be as large as the body. */
        size_t limit = HTTP_HEAD_BYTES_MAX + (reader->has_head ? 2 * reader->body_bytes_max : 0);
        if (reader->fed_bytes < limit)
            TRY(parse(reader, input, MIN(input->size, limit - reader->fed_bytes), error));
        else if (reader->has_head)
            return http_body_too_large(reader->body_bytes_max, error);
        else
            return error_set(error, ERROR_REQUEST_TOO_LARGE, "The headers are larger than %d bytes",
                             HTTP_HEAD_BYTES_MAX);
    }
    return 0;
}

bool http_reader_end(struct http_reader *reader)
{
    (void)llhttp_finish(&reader->parser);
    return reader->is_whole;
}

void http_reader_free(struct http_reader *reader)
{
    buffer_free(&reader->pieces);
}

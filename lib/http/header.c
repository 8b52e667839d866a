#include "http/header.h"

struct bytes http_header(const struct http_request *request, const char *name)
{
    struct bytes wanted = bytes_of_text(name);
    for (size_t i = 0; i < request->header_count; i++)
        if (bytes_equal(request->headers[i].name, wanted))
            return request->headers[i].value;
    return NO_BYTES;
}

/* The phrase means nothing to a client, and may be empty. */
static const struct {
    unsigned status;
    const char *phrase;
} phrases[] = {
    {200, "OK"},
    {400, "Bad Request"},
    {403, "Forbidden"},
    {404, "Not Found"},
    {405, "Method Not Allowed"},
    {413, "Request Entity Too Large"},
    {500, "Internal Server Error"},
    {503, "Service Unavailable"},
};

void http_add_status(struct buffer *output, unsigned status)
{
    buffer_add(output, BYTES("HTTP/1.1 "));
    buffer_add_decimal(output, status);
    buffer_add_byte(output, ' ');
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (phrases[i].status == status)
            buffer_add(output, bytes_of_text(phrases[i].phrase));
    buffer_add(output, BYTES("\r\n"));
}

void http_add_headers(struct buffer *output, const struct http_header *headers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_add(output, headers[i].name);
        buffer_add(output, BYTES(": "));
        buffer_add(output, headers[i].value);
        buffer_add(output, BYTES("\r\n"));
    }
}

void http_end_head(struct buffer *output, size_t body_size)
{
    buffer_add(output, BYTES("content-length: "));
    buffer_add_decimal(output, body_size);
    buffer_add(output, BYTES("\r\n\r\n"));
}

/* Gathers one HTTP message at a time from bytes that arrive in any pieces. Its memory grows with
 * the bytes that it is fed, never with what they announce. A zeroed struct is ready to begin. */
#pragma once

#include "http/server.h"

#include <llhttp.h>

enum {
    HTTP_HEAD_BYTES_MAX = 32 * 1024,
    HTTP_HEADER_COUNT_MAX = 128,
};

struct http_reader {
    /* What has been read so far, in the arena. */
    struct bytes target;
    struct http_header *headers;
    size_t header_count;
    struct bytes body; /* once whole */
    bool has_head, is_whole;
    bool keeps_alive; /* once whole */
    size_t fed_bytes;

    llhttp_t parser;
    struct arena *arena;
    struct error *error; /* during a feed */
    size_t body_bytes_max;
    size_t header_capacity;
    struct buffer pieces; /* of the target, name, value or body that is being read */
};

void http_reader_begin(struct http_reader *reader, llhttp_type_t type, struct arena *arena,
                       size_t body_bytes_max);
/* Takes bytes off the front of `input` until the message is whole. After a failure, feed no more.
 */
int http_reader_feed(struct http_reader *reader, struct bytes *input, struct error *error);
/* Says that the connection has ended, which completes an answer that states no length. Returns
 * whether the message is whole. */
bool http_reader_end(struct http_reader *reader);
/* Frees what is not in the arena. The reader may begin again. */
void http_reader_free(struct http_reader *reader);

/* Sets the error for a body of more than `body_bytes_max`. */
int http_body_too_large(size_t body_bytes_max, struct error *error);

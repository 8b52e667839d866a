/* Writes the head of a message. */
#pragma once

#include "http/server.h"

void http_add_status(struct buffer *output, unsigned status);
void http_add_headers(struct buffer *output, const struct http_header *headers, size_t count);
/* Adds Content-Length and the empty line. */
void http_end_head(struct buffer *output, size_t body_size);

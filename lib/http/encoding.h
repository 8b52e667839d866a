/* Content-Encoding. */
#pragma once

#include "http/server.h"

/* Sets the request's `body` from its `signed_body`, in its arena. */
int http_decode_body(struct http_request *request, size_t body_bytes_max, struct error *error);

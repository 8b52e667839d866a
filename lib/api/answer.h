/* Sends answers, with the headers that every one of them has. Each call frees the request. */
#pragma once

#include "http/server.h"

void answer_success(struct http_request *http, struct bytes json);
/* Builds the body in `json`. `item` goes with the error, if it is not empty. */
void answer_error(struct http_request *http, struct buffer *json, const struct error *error,
                  struct bytes item);
void answer_healthy(struct http_request *http);

/* What stream.c and stream_io.c share. */
#pragma once

#include "host/secure.h"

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
    bool replies;
    bool is_for_loopback;
    const char *end_reason; /* NULL while the peer may still send */
    struct secure *secure;  /* NULL without TLS */
    struct buffer output, sending;
    uv_write_t write;
    struct task flush, end;
    struct timer release;
};

static inline uv_stream_t *handle_of(struct stream *stream)
{
    return (uv_stream_t *)&stream->tcp;
}

/* Begins to read and write, once it has its socket. */
void stream_proceed(struct stream *stream);
/* Gives the kernel what it takes at once of the remaining output. */
void stream_write_last(struct stream *stream);

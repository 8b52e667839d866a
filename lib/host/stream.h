/* TCP connections, without Nagle's delay, and with TLS if asked.
 *
 * Threads:  a stream belongs to one loop.
 * Order:    handlers run from the loop, never from inside a call made here. A handler may close
 *           its own or any other stream.
 * Lifetime: the owner calls stream_close exactly once, also after `ended`. No handler runs later.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "host/host.h"

struct stream;
struct listener;

/* Which of the certificates in host/tls.h a connection uses. Its owner sees only its own bytes, and
 * a handshake that fails or takes more than 10 s ends the stream. */
enum tls_use {
    TLS_NONE,
    TLS_PUBLIC,  /* the server shows one for the host that was dialled, as in https */
    TLS_CLUSTER, /* both ends show the cluster's; a host without it is plain, on loopback only */
    TLS_USE_COUNT,
};

/* Part of the reason why a stream ended, if trying again will not help. */
#define TLS_DISTRUST "its certificate is not trusted: "

struct stream_handlers {
    /* `data` is valid during the call only. */
    void (*received)(void *owner, struct bytes data);
    /* Optional: all output has reached the kernel, at once or after some of it had to wait. So an
     * owner that has seen a backlog can count on this or on `ended`. */
    void (*drained)(void *owner);
    /* The peer closed, or the connection failed or could not be made. Runs at most once. */
    void (*ended)(void *owner, const char *reason);
};

/* Addresses are "HOST:PORT", with an IPv6 address in brackets. Listening resolves the name at once;
 * connecting does so off the loop, and keeps for a few seconds an answer that came after its stream
 * was closed, so that trying again succeeds. A numeric address never waits for a resolver. */

/* Calls `accepted` on `loop` for each connection; it must start, hand over or close the stream. */
int listener_open(struct loop *loop, const char *address,
                  void (*accepted)(void *owner, struct stream *stream), void *owner,
                  struct listener **listener, struct error *error);
/* For all that it accepts from now on. */
void listener_secure(struct listener *listener, enum tls_use use);
/* The port that it got, also where the address asked for port 0. */
unsigned listener_port(const struct listener *listener);
void listener_close(struct listener *listener);

/* Output may be written at once, and waits for the connection. */
struct stream *stream_connect(struct loop *loop, const char *address,
                              const struct stream_handlers *handlers, void *owner);
/* Right after stream_connect, with the same address. */
void stream_secure(struct stream *stream, enum tls_use use, const char *address);
/* Starts reading, or gives a started stream a new owner. */
void stream_start(struct stream *stream, const struct stream_handlers *handlers, void *owner);

/* Moves an accepted stream that has no unsent output to another loop (or the same), where `arrived`
 * gets it as if just accepted. The old pointer is dead. Nothing that is still unread is lost. */
void stream_hand_over(struct stream *stream, struct loop *loop,
                      void (*arrived)(void *owner, struct stream *stream), void *owner);

/* The buffer to append output to, valid until the caller returns to the loop. All that a turn
 * appends leaves in one system call, in the LOOP_FLUSH phase. */
struct buffer *stream_output(struct stream *stream);
/* Makes that the LOOP_REPLY phase. */
void stream_flush_as_reply(struct stream *stream);
/* Like appending, but many bytes may leave at once, with the output before them, to spare a copy.
 */
void stream_send(struct stream *stream, struct bytes data);
/* Bytes that the kernel has not yet taken. The owner bounds this. */
size_t stream_backlog(const struct stream *stream);
/* Stops or resumes reading. */
void stream_pause(struct stream *stream, bool paused);
/* Gives the kernel what it takes at once of the remaining output, and drops the rest. */
void stream_close(struct stream *stream);

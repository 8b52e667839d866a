/* The kernels' side of simulated connections, which outlasts the processes at their ends. */
#pragma once

#include "host/stream.h"
#include "sim/world/internal.h"

enum socket_state {
    SOCKET_AWAITED, /* the server's, until the request to connect arrives */
    SOCKET_OPEN,
    SOCKET_GONE, /* what reaches it is answered with a reset */
};

/* One end of a connection, and all that is on its way to that end. */
struct socket {
    struct connection *connection;
    struct socket *peer;
    struct machine *machine; /* NULL for a name that does not exist */
    enum socket_state state;
    struct stream *stream; /* NULL if no process holds it */
    struct buffer inbox;
    size_t arrived;     /* how much of the inbox can be read */
    size_t travelling;  /* how much will be when `travel` fires */
    const char *ending; /* why nothing follows the inbox */
    bool ending_arrived;
    bool aborted; /* the ending does not wait for the inbox to be read */
    struct timer travel, timeout;
};

/* network.c */

/* Returns the client's end. */
struct socket *socket_connect(struct machine *from, const char *address, struct stream *stream);
/* Takes what the window has room for, and says how much. All of it, if the socket is gone. */
size_t socket_send(struct socket *socket, struct bytes data);
/* Drops bytes that have been read. */
void socket_consume(struct socket *socket, size_t size);
void socket_close(struct socket *socket);
/* The machine's port in "NAME:PORT", or 0 if that is no such address. */
unsigned address_port(const struct machine *machine, const char *address);
uint64_t network_delay_us(struct world *world);

/* stream.c */

/* Gives a new connection to whoever listens on the port. NULL if nobody does. */
struct stream *stream_offer(struct host *host, unsigned port, struct socket *socket);
/* Has the stream look at its socket. */
void stream_alert(struct stream *stream, uint64_t delay_us);

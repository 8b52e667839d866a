/* What the files of this folder share.
 *
 * A link joins two workers: in memory on one node, or over TCP. A worker keeps a primary link to
 * every other node, whose state is that node's liveness, and dials that node's other workers when
 * it first has something for them. */
#pragma once

#include "base/map.h"
#include "host/stream.h"
#include "rpc/directory.h"
#include "rpc/rpc.h"

#include <stdatomic.h>

enum {
    RPC_TICK_MS = 100,
    MAX_WORKERS = 1024,
};

enum link_state {
    LINK_AWAITS_HELLO,
    LINK_AWAITS_PROOF,
    LINK_OPEN,
};

struct link {
    struct rpc *rpc;
    uint64_t id;
    enum link_state state;
    uint64_t node; /* at the far end; 0 while unknown, and for a probe */
    unsigned worker;
    struct list calls;
    struct list_node in_rpc;

    /* Over TCP. */
    struct stream *stream;
    struct buffer partial; /* the start of a frame that has not arrived whole */
    bool dialled;
    bool probe;           /* it only exchanges directories */
    size_t seed;          /* which seed a probe of ours asks */
    struct buffer hellos; /* the dialler's, then the other's */
    bool heard;           /* since the last tick */
    bool expects;         /* something was sent since anything was heard */
    unsigned silent_ticks;

    /* In memory. */
    struct buffer outbox;
    struct task flush;
    atomic_size_t unopened_bytes; /* of parcels and gifts */
};

struct peer {
    uint64_t id;
    uint64_t generation;
    char *address;
    unsigned worker_count;
    struct link **links; /* by worker; each NULL, being dialled, or open */
    bool stalled, short_of_space, stopping;
    bool up;
    bool retired;
    uint64_t changed_ms;
    unsigned failures; /* dials in a row */
    uint64_t redial_ms;
};

struct rpc {
    struct loop *loop;
    const struct rpc_options *options;
    unsigned worker;
    unsigned worker_count;
    struct rpc **siblings;
    struct link *local; /* by worker */

    struct map links; /* by id */
    struct list connections;
    struct map calls; /* by id */
    uint64_t last_id;

    Pb__Directory *directory;
    struct map peers;      /* by node */
    struct keeper *keeper; /* on worker 0 */
    bool stalled, short_of_space, stopping;
    struct timer tick;
    uint64_t started_ms;
    uint64_t quiet_until_ms; /* before this, refusals are not logged */

    struct {
        void (*run)(void *owner, const struct rpc_message *message);
        void *owner;
    } handlers[RPC_KIND_COUNT];
    void (*changed)(void *owner, uint64_t node);
    void *observer;
};

/* An answer that passes between workers as a pointer. It lives in its own arena. */
struct gift {
    struct arena arena;
    void *answer;
    size_t bytes; /* that it keeps in memory */
    struct link *departure;
};

/* link.c */
void link_init_local(struct rpc *rpc);
struct link *link_dial(struct rpc *rpc, const char *address);
struct link *link_accept(struct rpc *rpc, struct stream *stream);
void link_send(struct link *link, enum rpc_kind kind, uint64_t group, uint64_t call,
               const void *message);
void link_send_packed(struct link *link, enum rpc_kind kind, uint64_t group, uint64_t call,
                      struct bytes payload);
/* Over a link in memory. */
void link_give(struct link *link, uint64_t call, void *answer, struct arena *arena);
/* Requests to partitions, and their answers, stop when it is crowded. So all else, which stops only
 * when it is congested, still has room. */
bool link_is_crowded(const struct link *link);
bool link_is_congested(const struct link *link);
/* Frees the link and gives its stream, if the caller has not taken that, back to the host. */
void link_close(struct link *link);

/* call.c */
/* `payload` is NULL if a relay has given the call up. */
void call_answered(struct link *link, uint64_t id, const struct bytes *payload);
void call_given(struct link *link, uint64_t id, struct gift *gift);
void call_relay(void *owner, const struct rpc_message *message);
/* Gives up the link's calls whose deadline is at or before `now_ms`. */
void calls_expire(struct link *link, uint64_t now_ms);

/* handshake.c. Those that return bool give false if the link is gone. */
void handshake_accept(void *owner, struct stream *stream);
void handshake_begin(struct link *link);
bool handshake_receive(struct link *link, enum rpc_kind kind, struct bytes payload);

/* peers.c */
/* Takes a newer directory, and dials the nodes in it. */
void peers_adopt(struct rpc *rpc, const Pb__Directory *directory);
/* The open link to the worker that owns `group` on `node`, or NULL. */
struct link *peers_link(struct rpc *rpc, uint64_t node, uint64_t group);
/* Returns false if the link is not wanted. */
bool peers_link_opened(struct link *link, const Pb__Node *node);
void peers_link_closed(struct rpc *rpc, const struct link *link);
/* Sends to every node that is reachable. */
void peers_broadcast(struct rpc *rpc, enum rpc_kind kind, const void *message);
bool peers_all_reachable(const struct rpc *rpc);
void peers_start(struct rpc *rpc);

/* keeper.c */
int keeper_open(struct rpc *rpc, struct error *error);
void keeper_start(struct rpc *rpc);
/* From any worker: hands what a peer has said to worker 0. */
void keeper_tell(struct rpc *rpc, const Pb__Directory *heard);
/* A probe of a seed has ended; `introduction` is NULL if it failed. */
void keeper_probed(struct rpc *rpc, size_t seed, const Pb__Introduction *introduction);

/* Messages between workers, on this node or another, and what each knows of the other nodes.
 *
 * A message is addressed to a group on a node, and arrives at the worker that owns that group
 * there. Nodes prove the cluster secret to each other before anything else crosses a connection.
 *
 * Threads:  each worker has a `struct rpc` of its own.
 * Order:    handlers run from the loop, never from inside a call made here. Messages may be lost
 * when a connection ends, but are never repeated. */
#pragma once

#include "base/error.h"
#include "base/flow.h"
#include "base/message.h"
#include "host/host.h"
#include "peer.pb-c.h"

#include <inttypes.h>

/* The numbers cross the wire: add at the end only. */
enum rpc_kind {
    RPC_HELLO,
    RPC_PROOF,
    RPC_PING,
    RPC_DIRECTORY,
    RPC_ANSWER,
    RPC_RAFT,
    RPC_PARTITION,
    RPC_SNAPSHOT,
    RPC_COORDINATOR,
    RPC_REPORT,
    RPC_RELAY,
    RPC_NO_ANSWER,
    RPC_SAMPLES,
    RPC_TRAFFIC,
    RPC_KIND_COUNT,
    RPC_GIFT = UINT8_MAX, /* never crosses it */
};

enum {
    ZONE_COUNT = 3
};

/* The versions of the protocol that this release speaks. Nodes whose ranges meet work together;
 * docs/development.md says when each number rises. */
enum {
    OLDEST_PROTOCOL_VERSION = 1,
    PROTOCOL_VERSION = 1,
};

#define NODE_ID_FORMAT "%016" PRIx64

struct rpc;

struct rpc_options {
    const Pb__Node *self;
    const char *listen;
    const char *secret;
    const char *const *seeds;
    size_t seed_count;
    const char *directory_path;
    /* Runs on worker 0 when the node first learns its cluster's founders, before that is stored or
     * acted on; again after a crash in between. It may hold the flow. */
    void (*founded)(void *owner, const uint64_t founders[ZONE_COUNT], struct flow *flow);
    void *owner;
};

/* Fills `rpcs` with one for each of the host's workers. Blocks. The options must outlive them. */
int rpc_open(struct host *host, const struct rpc_options *options, struct rpc **rpcs,
             struct error *error);
/* On the worker's own loop, once its handlers are set. */
void rpc_start(struct rpc *rpc);

struct loop *rpc_loop(const struct rpc *rpc);
uint64_t rpc_self(const struct rpc *rpc);
unsigned rpc_worker(const struct rpc *rpc);
/* Which of this node's workers owns a group. */
unsigned rpc_worker_of(const struct rpc *rpc, uint64_t group);

/* Where a message came from. It may be kept, to answer later. */
struct rpc_sender {
    uint64_t node;
    uint64_t link;
    uint64_t call;
};

struct rpc_message {
    struct rpc_sender sender;
    uint64_t group;
    struct bytes payload; /* valid during the handler only */
};

void rpc_handle(struct rpc *rpc, enum rpc_kind kind,
                void (*handler)(void *owner, const struct rpc_message *message), void *owner);

/* Whether a message would be taken now: there is a connection, and it is not congested. Asking
 * starts to make one. */
bool rpc_can_send(struct rpc *rpc, uint64_t node, uint64_t group);
/* Dropped if there is no connection. */
void rpc_send(struct rpc *rpc, uint64_t node, uint64_t group, enum rpc_kind kind,
              const void *message);
/* Answers a call. Dropped if its connection has ended. */
void rpc_answer(struct rpc *rpc, struct rpc_sender sender, const void *message);
/* The same, for an answer that lies wholly in `arena`, which this takes over. A caller on this node
 * gets a large one as it is, with the arena, which is then freed on the caller's thread. */
void rpc_give_answer(struct rpc *rpc, struct rpc_sender sender, void *message, struct arena *arena);
/* Whether so much waits to go to the sender that its call should be refused. */
bool rpc_is_crowded(const struct rpc *rpc, struct rpc_sender sender);

enum call_outcome {
    CALL_ANSWERED,
    CALL_UNSENT,  /* it certainly did not arrive */
    CALL_UNKNOWN, /* the connection ended or the time ran out */
};

struct call {
    /* The caller sets these. */
    uint64_t node;
    uint64_t via; /* if not 0: a node that passes it on */
    uint64_t group;
    enum rpc_kind kind;
    uint64_t deadline_ms;
    const ProtobufCMessageDescriptor *answer_type;
    struct arena *arena; /* for the answer */
    /* Optional: asked before an answer is unpacked. If it gives false, the outcome is unknown. */
    bool (*has_room)(struct call *call, size_t answer_bytes);

    enum call_outcome outcome;
    void *answer; /* NULL unless answered */
    bool crowded; /* it is unsent, or its answer was dropped, for lack of room */

    uint64_t id;
    struct flow *flow;
    struct list_node waiting;
};

/* Holds `flow` until the call has an outcome. */
void rpc_call(struct rpc *rpc, struct call *call, const void *request, struct flow *flow);

/* Every node that this one has heard of, itself included; valid until the return to the loop. */
const Pb__Directory *rpc_directory(const struct rpc *rpc);
const Pb__Node *rpc_node(const struct rpc *rpc, uint64_t node);
/* A node is reachable while its connection answers, and up if its disk syncs too. */
bool rpc_is_reachable(const struct rpc *rpc, uint64_t node);
bool rpc_is_up(const struct rpc *rpc, uint64_t node);
/* For how long rpc_is_up has given its present answer. */
uint64_t rpc_steady_ms(const struct rpc *rpc, uint64_t node);
/* Stops looking for a node that has left for good. It may still call. */
void rpc_retire(struct rpc *rpc, uint64_t node);
bool rpc_is_short_of_space(const struct rpc *rpc, uint64_t node);
/* Tells the others whether this worker can write to its disk, and whether that is nearly full. */
void rpc_set_disk(struct rpc *rpc, bool stalled, bool short_of_space);
/* Whether the node has said that its process is about to end. */
bool rpc_is_stopping(const struct rpc *rpc, uint64_t node);
void rpc_set_stopping(struct rpc *rpc);
/* Calls `changed` whenever a node comes up or goes down, or messages to it may have been lost. */
void rpc_observe(struct rpc *rpc, void (*changed)(void *owner, uint64_t node), void *owner);

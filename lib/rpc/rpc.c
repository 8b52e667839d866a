#include "rpc/internal.h"

#include "base/memory.h"

#define SMALLEST_GIFT (4 * KIB) /* a smaller answer is not worth keeping its arena for */

int rpc_open(struct host *host, const struct rpc_options *options, struct rpc **rpcs,
             struct error *error)
{
    unsigned count = host_worker_count(host);
    for (unsigned worker = 0; worker < count; worker++) {
        struct rpc *rpc = rpcs[worker] = NEW(struct rpc);
        rpc->loop = host_loop(host, worker);
        rpc->options = options;
        rpc->worker = worker;
        rpc->worker_count = count;
        rpc->siblings = rpcs;
        link_init_local(rpc);
    }
    TRY(keeper_open(rpcs[0], error));
    for (unsigned worker = 1; worker < count; worker++)
        rpcs[worker]->directory = message_copy_owned(rpcs[0]->directory);
    struct listener *listener = NULL;
    TRY(listener_open(rpcs[0]->loop, options->listen, handshake_accept, rpcs[0], &listener, error));
    listener_secure(listener, TLS_CLUSTER);
    return 0;
}

void rpc_start(struct rpc *rpc)
{
    rpc_handle(rpc, RPC_RELAY, call_relay, rpc);
    keeper_start(rpc);
    peers_start(rpc);
}

struct loop *rpc_loop(const struct rpc *rpc)
{
    return rpc->loop;
}

uint64_t rpc_self(const struct rpc *rpc)
{
    return rpc->options->self->id;
}

unsigned rpc_worker(const struct rpc *rpc)
{
    return rpc->worker;
}

unsigned rpc_worker_of(const struct rpc *rpc, uint64_t group)
{
    return (unsigned)(group % rpc->worker_count);
}

void rpc_handle(struct rpc *rpc, enum rpc_kind kind,
                void (*handler)(void *owner, const struct rpc_message *message), void *owner)
{
    rpc->handlers[kind].run = handler;
    rpc->handlers[kind].owner = owner;
}

bool rpc_can_send(struct rpc *rpc, uint64_t node, uint64_t group)
{
    const struct link *link = peers_link(rpc, node, group);
    return link && !link_is_congested(link);
}

void rpc_send(struct rpc *rpc, uint64_t node, uint64_t group, enum rpc_kind kind,
              const void *message)
{
    struct link *link = peers_link(rpc, node, group);
    if (link)
        link_send(link, kind, group, 0, message);
}

void rpc_answer(struct rpc *rpc, struct rpc_sender sender, const void *message)
{
    struct link *link = map_get(&rpc->links, sender.link);
    if (link)
        link_send(link, RPC_ANSWER, 0, sender.call, message);
}

void rpc_give_answer(struct rpc *rpc, struct rpc_sender sender, void *message, struct arena *arena)
{
    struct link *link = map_get(&rpc->links, sender.link);
    if (link && !link->stream && protobuf_c_message_get_packed_size(message) >= SMALLEST_GIFT) {
        link_give(link, sender.call, message, arena);
        return;
    }
    rpc_answer(rpc, sender, message);
    arena_free(arena);
}

bool rpc_is_crowded(const struct rpc *rpc, struct rpc_sender sender)
{
    const struct link *link = map_get(&rpc->links, sender.link);
    return link && link_is_crowded(link);
}

const Pb__Directory *rpc_directory(const struct rpc *rpc)
{
    return rpc->directory;
}

const Pb__Node *rpc_node(const struct rpc *rpc, uint64_t node)
{
    return directory_find(rpc->directory, node);
}

/* Messages from a node that has proven the secret.
 *
 * A malformed message, one that is wrong whatever the cluster's state, must be dropped. A lie may
 * stop a node, but only through a check that lies.c lists, and never through a memory error. */
#include "fuzz/peer.h"

#include "fuzz/stage.h"
#include "fuzz/wire.h"
#include "rpc/internal.h"

enum {
    MESSAGES_MAX = 6,
    PAUSE_MS = 20,
    AFTERMATH_MS = 300,
};

struct delivery {
    enum rpc_kind kind;
    uint64_t group;
    size_t from, to;
    struct bytes payload;
};

static void send_message(struct host *host, void *context)
{
    (void)host;
    const struct delivery *delivery = context;
    struct link *link =
        peers_link(stage_rpc(delivery->from), rpc_self(stage_rpc(delivery->to)), delivery->group);
    if (link)
        link_send_packed(link, delivery->kind, delivery->group, 0, delivery->payload);
}

static void answer_call(struct host *host, void *context)
{
    (void)host;
    const struct delivery *delivery = context;
    MAP_EACH (call, &stage_rpc(delivery->to)->calls, struct call) {
        if (call->group == delivery->group && call->kind != RPC_REPORT) {
            call_answered(CONTAINER_OF(call->waiting.list, struct link, calls), call->id,
                          &delivery->payload);
            break;
        }
    }
}

/* A node always waits for the coordinator. It is made to wait for a partition too. */
static void answer(struct cluster *cluster, struct delivery *delivery)
{
    struct machine *asker = cluster->nodes[delivery->to].machine;
    if (delivery->group == STAGE_PARTITION) {
        network_cut(asker, cluster->nodes[delivery->from].machine, true);
        cluster_send(cluster, delivery->to, "DeleteItem",
                     "{'TableName':'tab','Key':{'pk':{'S':'a'},'sk':{'N':'1'}}}");
        world_run(cluster->world, PAUSE_MS);
        network_heal(cluster->world);
    }
    if (machine_is_up(asker))
        machine_call(asker, answer_call, delivery);
}

static bool run_peer(struct arena *arena, struct bytes input)
{
    (void)arena;
    struct cluster *cluster = stage_enter();
    lies_allow(true);
    struct field field;
    for (size_t i = 0; i < MESSAGES_MAX && wire_take(&input, &field); i++) {
        uint64_t route = field.number / PEER_KINDS / PEER_GROUPS;
        struct delivery delivery = {field.number % PEER_KINDS,
                                    field.number / PEER_KINDS % PEER_GROUPS, route % ZONE_COUNT,
                                    route / ZONE_COUNT % ZONE_COUNT, field.data};
        struct machine *sender = cluster->nodes[delivery.from].machine;
        if (delivery.from == delivery.to || !machine_is_up(sender) ||
            !machine_is_up(cluster->nodes[delivery.to].machine))
            continue;
        if (delivery.kind == RPC_ANSWER)
            answer(cluster, &delivery);
        else
            machine_call(sender, send_message, &delivery);
        world_run(cluster->world, PAUSE_MS);
    }
    if (stage_has_changed())
        world_run(cluster->world, AFTERMATH_MS);
    lies_allow(false);
    return stage_leave();
}

const struct target peer_target = {"peer", run_peer, sow_peer, wire_mutate};

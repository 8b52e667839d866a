/* Worker 0 keeps the node's directory: it probes the seeds, founds the cluster if there is none,
 * and stores each change before it tells the other workers and nodes.
 *
 * The first three seeds found a cluster only when each of them has answered and none belongs to
 * one. So a node with a wiped disk joins the old cluster, as a new node, and never starts a second.
 */
#include "rpc/internal.h"

#include "base/memory.h"
#include "host/file.h"
#include "host/offload.h"

enum {
    FIRST_PROBE_DELAY_MS = 5,
    LONGEST_PROBE_DELAY_MS = 1000,
    FULL_DISK_RETRY_MS = 250,
};

struct seed {
    bool probing;
    uint64_t node; /* who answered there, if it had no cluster */
};

struct keeper {
    struct rpc *rpc;
    Pb__Directory *latest; /* ahead of the published one while it is being stored */
    bool saving, changed;
    struct flow flow;
    struct flow_job job;
    struct buffer stored;
    bool disk_was_full;

    struct seed *seeds;
    struct timer probe_timer;
    uint64_t probe_delay_ms;
    bool warned;
};

enum {
    SAVE_FOUND,
    SAVE_STORE,
    SAVE_PUBLISH
};

static int save_found(struct flow *flow)
{
    struct keeper *keeper = CONTAINER_OF(flow, struct keeper, flow);
    const struct rpc_options *options = keeper->rpc->options;
    keeper->changed = false;
    keeper->stored.size = 0;
    message_append(&keeper->stored, keeper->latest);
    if (keeper->latest->n_founders && !keeper->rpc->directory->n_founders)
        options->founded(options->owner, keeper->latest->founders, flow);
    return SAVE_STORE;
}

static void store_work(struct job *job)
{
    struct keeper *keeper = CONTAINER_OF(job, struct keeper, job.job);
    struct host *host = loop_host(job->loop);
    struct error error;
    keeper->disk_was_full = file_store(host, keeper->rpc->options->directory_path,
                                       buffer_bytes(&keeper->stored), &error) < 0;
    if (keeper->disk_was_full && error.type != ERROR_DISK_FULL)
        host_fail(host, "%s", error.message);
}

static int save_store(struct flow *flow)
{
    struct keeper *keeper = CONTAINER_OF(flow, struct keeper, flow);
    flow_offload(flow, LANE_READ, &keeper->job, store_work);
    return SAVE_PUBLISH;
}

static int save_publish(struct flow *flow)
{
    struct keeper *keeper = CONTAINER_OF(flow, struct keeper, flow);
    struct rpc *rpc = keeper->rpc;
    if (keeper->disk_was_full) {
        flow_sleep(flow, FULL_DISK_RETRY_MS);
        return SAVE_STORE;
    }
    SCOPED_ARENA(arena);
    const Pb__Directory *stored =
        message_unpack(&arena, &pb__directory__descriptor, buffer_bytes(&keeper->stored));
    peers_adopt(rpc, stored);
    peers_broadcast(rpc, RPC_DIRECTORY, stored);
    for (unsigned worker = 1; worker < rpc->worker_count; worker++)
        link_send(&rpc->local[worker], RPC_DIRECTORY, 0, 0, stored);
    keeper->saving = keeper->changed;
    return keeper->changed ? SAVE_FOUND : FLOW_DONE;
}

static const struct flow_step save_steps[] = {
    [SAVE_FOUND] = {"found", save_found, BIT(SAVE_STORE)},
    [SAVE_STORE] = {"store", save_store, BIT(SAVE_PUBLISH)},
    [SAVE_PUBLISH] = {"publish", save_publish, BIT(SAVE_FOUND) | BIT(SAVE_STORE) | BIT(FLOW_DONE)},
};

static void saved(struct flow *flow)
{
    buffer_free(&CONTAINER_OF(flow, struct keeper, flow)->stored);
}

/* Returns whether `heard` was news. */
static bool merge(struct keeper *keeper, const Pb__Directory *heard)
{
    SCOPED_ARENA(arena);
    const Pb__Directory *merged = directory_merge(&arena, keeper->latest, heard);
    if (!merged)
        return false;
    Pb__Directory *earlier = keeper->latest;
    keeper->latest = message_copy_owned(merged);
    message_free(earlier);
    return true;
}

static void learn(struct keeper *keeper, const Pb__Directory *heard)
{
    if (!merge(keeper, heard))
        return;
    keeper->changed = true;
    if (!keeper->saving)
        flow_start(&keeper->flow, keeper->rpc->loop, save_steps, saved);
    keeper->saving = true;
}

void keeper_tell(struct rpc *rpc, const Pb__Directory *heard)
{
    if (rpc->keeper)
        learn(rpc->keeper, heard);
    else
        link_send(&rpc->local[0], RPC_DIRECTORY, 0, 0, heard);
}

static void receive_directory(void *owner, const struct rpc_message *message)
{
    struct rpc *rpc = owner;
    SCOPED_ARENA(arena);
    const Pb__Directory *heard =
        message_unpack(&arena, &pb__directory__descriptor, message->payload);
    if (!directory_is_valid(heard))
        return;
    if (!rpc->keeper && message->sender.link == rpc->local[0].id)
        peers_adopt(rpc, heard);
    else
        keeper_tell(rpc, heard);
}

/* The founders in the order of their zones. False unless they store, in three. */
static bool order_founders(const struct keeper *keeper, uint64_t founders[ZONE_COUNT])
{
    for (size_t i = 0; i < ZONE_COUNT; i++) {
        const Pb__Node *node = directory_find(keeper->latest, keeper->seeds[i].node);
        if (!node->stores)
            return false;
        size_t rank = 0;
        for (size_t j = 0; j < ZONE_COUNT; j++) {
            int order =
                strcmp(directory_find(keeper->latest, keeper->seeds[j].node)->zone, node->zone);
            if (order == 0 && i != j)
                return false;
            rank += order < 0;
        }
        founders[rank] = keeper->seeds[i].node;
    }
    return true;
}

static void found_if_possible(struct keeper *keeper)
{
    struct rpc *rpc = keeper->rpc;
    if (keeper->latest->n_founders || rpc->options->seed_count < ZONE_COUNT)
        return;
    bool among_them = false;
    for (size_t i = 0; i < ZONE_COUNT; i++) {
        if (!keeper->seeds[i].node)
            return;
        among_them |= keeper->seeds[i].node == rpc_self(rpc);
    }
    uint64_t founders[ZONE_COUNT];
    if (!order_founders(keeper, founders)) {
        if (!keeper->warned)
            host_log(loop_host(rpc->loop), SEVERITY_ERROR,
                     "cannot found a cluster: the first three seeds must be storage nodes in "
                     "three different zones");
        keeper->warned = true;
    } else if (among_them) {
        Pb__Directory founded = PB__DIRECTORY__INIT;
        founded.n_founders = ZONE_COUNT;
        founded.founders = founders;
        learn(keeper, &founded);
    }
}

void keeper_probed(struct rpc *rpc, size_t seed, const Pb__Introduction *introduction)
{
    struct keeper *keeper = rpc->keeper;
    keeper->seeds[seed].probing = false;
    if (!introduction || keeper->latest->n_founders)
        return;
    keeper->seeds[seed].node = introduction->node;
    found_if_possible(keeper);
}

/* Addresses may all have changed since they were stored, so while any node is missing, the seeds
 * are asked for news. */
static void probe_seeds(struct timer *timer)
{
    struct keeper *keeper = CONTAINER_OF(timer, struct keeper, probe_timer);
    struct rpc *rpc = keeper->rpc;
    bool needed = !rpc->directory->n_founders || !rpc->peers.count || !peers_all_reachable(rpc);
    for (size_t i = 0; needed && i < rpc->options->seed_count; i++) {
        if (keeper->seeds[i].probing)
            continue;
        keeper->seeds[i].probing = true;
        struct link *link = link_dial(rpc, rpc->options->seeds[i]);
        link->probe = true;
        link->seed = i;
        handshake_begin(link);
    }
    timer_start(rpc->loop, timer, keeper->probe_delay_ms, probe_seeds);
    keeper->probe_delay_ms = MIN(keeper->probe_delay_ms * 3 / 2, LONGEST_PROBE_DELAY_MS);
}

void keeper_start(struct rpc *rpc)
{
    rpc_handle(rpc, RPC_DIRECTORY, receive_directory, rpc);
    if (rpc->keeper)
        probe_seeds(&rpc->keeper->probe_timer);
}

int keeper_open(struct rpc *rpc, struct error *error)
{
    const struct rpc_options *options = rpc->options;
    SCOPED_BUFFER(contents);
    bool found = false;
    TRY(file_load(loop_host(rpc->loop), options->directory_path, &contents, &found, error));
    struct keeper *keeper = rpc->keeper = NEW(struct keeper);
    keeper->rpc = rpc;
    keeper->seeds = memory_new(options->seed_count * sizeof *keeper->seeds);
    keeper->probe_delay_ms = FIRST_PROBE_DELAY_MS;
    keeper->latest = message_unpack_owned(&pb__directory__descriptor, buffer_bytes(&contents));
    if (!directory_is_valid(keeper->latest))
        return error_set(error, ERROR_INTERNAL, "%s is damaged", options->directory_path);

    Pb__Node *self = (Pb__Node *)options->self;
    Pb__Directory own = PB__DIRECTORY__INIT;
    own.n_nodes = 1;
    own.nodes = &self;
    if (!merge(keeper, &own))
        return error_set(error, ERROR_INTERNAL, "%s is newer than the node's identity",
                         options->directory_path);
    rpc->directory = message_copy_owned(keeper->latest);
    return 0;
}

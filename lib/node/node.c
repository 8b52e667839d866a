/* Puts the roles together. */
#include "node/node.h"

#include "advice/sampler.h"
#include "api/admin_traffic.h"
#include "api/api.h"
#include "api/arn.h"
#include "backup/duty.h"
#include "base/memory.h"
#include "console/console.h"
#include "node/damage.h"
#include "node/data.h"
#include "node/drain.h"
#include "node/identity.h"
#include "node/monitor.h"
#include "node/space.h"
#include "stream/readers.h"

struct worker {
    struct node *node;
    struct task start, stop;
    struct placement *placement;
    struct regions *regions;
    struct api *api;
    struct space_watch space_watch;
    struct drain_share drain;
};

struct node {
    struct arena arena;
    const struct config *config;
    Pb__Node self;
    struct rpc_options rpc_options;
    struct regions_options regions_options;
    struct api_options api_options;
    struct readers_options readers_options;
    struct backups_options backups_options;
    struct damage_alarm damage;
    struct storage *storage;
    struct space_finding space;
    struct acknowledged *acknowledged;
    struct http_server *server, *region_server;
    struct drain drain;
    struct monitor monitor;
    struct rpc *rpcs[CONFIG_WORKERS_MAX];
    struct worker workers[CONFIG_WORKERS_MAX];
};

static void start_worker(struct task *task)
{
    struct worker *worker = CONTAINER_OF(task, struct worker, start);
    struct node *node = worker->node;
    struct rpc *rpc = node->rpcs[worker - node->workers];
    worker->placement = placement_create(rpc, node->storage, &node->config->placement);
    struct router *router = router_create(worker->placement, node->acknowledged);
    worker->regions = regions_create(router, &node->regions_options);
    struct backups *backups = backups_create(router, &node->backups_options);
    worker->api = api_create(rpc_loop(rpc), router, worker->regions, backups, &node->api_options);
    admin_traffic_share(rpc, api_traffic(worker->api));
    sampler_start(worker->placement, node->config->collection_bytes);
    node->monitor.probes[worker - node->workers] =
        (struct probe){.router = router, .api = worker->api};
    readers_start(router, worker->regions, &node->readers_options);
    worker->space_watch = (struct space_watch){
        .config = node->config,
        .consensus = replicas_consensus(placement_replicas(worker->placement)),
        .shared = &node->space,
        .wal = worker == node->workers ? node->storage->wal : NULL,
    };
    if (node->self.stores)
        space_watch_start(&worker->space_watch, rpc_loop(rpc));
    rpc_start(rpc);
}

static void founded(void *owner, const uint64_t founders[ZONE_COUNT], struct flow *flow)
{
    struct node *node = owner;
    placement_found(node->workers[0].placement, founders, flow);
}

static void serve(void *owner, struct http_request *request)
{
    struct node *node = owner;
    const struct console_site site = {node->config->region, node->api_options.checks_signatures};
    if (!monitor_intercept(&node->monitor, request) && !console_intercept(site, request))
        api_handle(node->workers[request->worker].api, request);
}

static void serve_region(void *owner, struct http_request *request)
{
    struct node *node = owner;
    regions_serve(node->workers[request->worker].regions, request);
}

static int open_storage(struct node *node, struct host *host, struct error *error)
{
    const struct config *config = node->config;
    struct data data = {0};
    TRY(data_open(&data, host, config, &node->damage.alarm, error));
    return storage_open(data.kv, data.wal,
                        (struct storage_limits){config->move_bytes_per_s, config->collection_bytes,
                                                config->index_backlog_bytes,
                                                config->region_backlog_bytes,
                                                config->cache_bytes / 2 / host_worker_count(host),
                                                config->memtable_bytes},
                        &node->storage, error);
}

static void set_options(struct node *node, const Pb__Identity *identity, unsigned workers)
{
    const struct config *config = node->config;
    Pb__Node *self = &node->self;
    pb__node__init(self);
    self->id = identity->node;
    self->generation = identity->generation;
    self->name = (char *)config->name;
    self->zone = (char *)config->zone;
    self->address = (char *)config->peer_advertise;
    self->version = STATOR_VERSION;
    self->protocol_version = PROTOCOL_VERSION;
    self->workers = workers;
    self->routes = (config->roles & ROLE_ROUTER) != 0;
    self->stores = (config->roles & ROLE_STORAGE) != 0;
    self->rebuilt_after = identity->rebuilt_after;
    node->rpc_options = (struct rpc_options){
        .self = self,
        .listen = config->peer_listen,
        .secret = config->cluster_secret,
        .seeds = config->seeds,
        .seed_count = config->seed_count,
        .directory_path = arena_format(&node->arena, "%s/" PEERS_FILE, config->data_dir),
        .founded = founded,
        .owner = node,
    };
    node->regions_options = (struct regions_options){config->region, config->regions,
                                                     config->region_secret, config->settle_every_s};
    node->readers_options = (struct readers_options){config->placement.stream_retention_s,
                                                     config->token_retention_s,
                                                     config->settle_every_s,
                                                     config->region,
                                                     arn_table_prefix(&node->arena, config->region),
                                                     config->archive_backlog_bytes};
    node->backups_options =
        (struct backups_options){&config->objects, config->archive_every_s * 1000,
                                 config->archive_base_every_s * 1000, identity->generation};
    node->api_options =
        (struct api_options){config->auth == AUTH_SIGV4,
                             {config->access_key, config->secret_key, config->region},
                             {config->cors_origins, config->host_names},
                             config->placement.cooldowns};
}

int node_start(struct host *host, const struct config *config, struct node **node,
               struct error *error)
{
    struct node *started = NEW(struct node);
    started->config = config;
    Pb__Identity *identity = NULL;
    TRY(identity_load(host, config, &started->arena, &identity, error));
    damage_alarm_init(&started->damage, host, config, identity->node);
    if (open_storage(started, host, error) < 0) {
        if (error->type == ERROR_DAMAGED)
            alarm_fail(&started->damage.alarm, host, error);
        return -1;
    }
    TRY(identity_store(host, config, identity, error));
    set_options(started, identity, host_worker_count(host));
    started->acknowledged = acknowledged_create();
    started->monitor = (struct monitor){.config = config,
                                        .kv = started->storage->kv,
                                        .space = &started->space,
                                        .draining = &started->drain.begun,
                                        .started_wall_ms = host_wall_ms(host)};
    for (unsigned i = 0; i < host_worker_count(host); i++) {
        started->workers[i].node = started;
        loop_post(host_loop(host, i), &started->workers[i].start, start_worker);
    }
    TRY(rpc_open(host, &started->rpc_options, started->rpcs, error));
    if (started->self.routes) {
        TRY(http_server_open(host, config->listen, serve, started, &started->server, error));
        http_server_secure(started->server, config->tls.server.certificate ? TLS_PUBLIC : TLS_NONE);
    }
    if (config->region_listen) {
        TRY(http_server_open(host, config->region_listen, serve_region, started,
                             &started->region_server, error));
        http_server_secure(started->region_server, TLS_CLUSTER);
        http_server_set_limits(started->region_server, http_limits_of(host, HTTP_SHARE_REGIONS));
    }
    TRY(monitor_listen(&started->monitor, host, error));
    host_log(host, SEVERITY_INFO,
             "node " NODE_ID_FORMAT " in zone %s has started, with %zu replicas", identity->node,
             config->zone, started->storage->state_count);
    *node = started;
    return 0;
}

static void drain_worker(struct task *task)
{
    struct worker *worker = CONTAINER_OF(task, struct worker, stop);
    drain_start(&worker->drain, &worker->node->drain, worker->placement);
}

void node_drain(struct node *node, void (*drained)(void *owner), void *owner)
{
    struct drain *drain = &node->drain;
    INVARIANT(!atomic_exchange(&drain->begun, true));
    drain->servers[0] = node->server;
    drain->servers[1] = node->region_server;
    drain->delay_ms = node->config->stop_delay_s * 1000;
    drain->done = drained;
    drain->owner = owner;
    drain->workers_left = node->self.workers;
    for (unsigned i = 0; i < node->self.workers; i++)
        loop_post(rpc_loop(node->rpcs[i]), &node->workers[i].stop, drain_worker);
}

bool node_is_draining(const struct node *node)
{
    return atomic_load(&node->drain.begun);
}

struct placement *node_placement(const struct node *node, unsigned worker)
{
    return node->workers[worker].placement;
}

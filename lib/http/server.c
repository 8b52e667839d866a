#include "http/server.h"

#include "base/memory.h"
#include "http/connection.h"

static const struct http_limits default_limits = {.connections = 16384,
                                                  .buffered_bytes = 128 * MIB};

struct http_server {
    struct listener *listener;
    unsigned next_worker, worker_count;
    struct http_worker *workers[]; /* allocated apart, because each thread writes to its own */
};

static void on_accepted(void *owner, struct stream *stream)
{
    struct http_server *server = owner;
    struct http_worker *worker = server->workers[server->next_worker];
    server->next_worker = (server->next_worker + 1) % server->worker_count;
    if (worker->index == 0)
        http_worker_accept(worker, stream);
    else
        stream_hand_over(stream, worker->loop, http_worker_accept, worker);
}

int http_server_open(struct host *host, const char *address,
                     void (*handle)(void *owner, struct http_request *request), void *owner,
                     struct http_server **server, struct error *error)
{
    unsigned count = host_worker_count(host);
    struct http_server *opened = memory_new(sizeof *opened + count * sizeof(struct http_worker *));
    if (listener_open(host_loop(host, 0), address, on_accepted, opened, &opened->listener, error) <
        0) {
        memory_free(opened);
        return -1;
    }
    opened->worker_count = count;
    for (unsigned i = 0; i < count; i++) {
        opened->workers[i] = NEW(struct http_worker);
        *opened->workers[i] = (struct http_worker){
            .loop = host_loop(host, i),
            .index = i,
            .handle = handle,
            .owner = owner,
            .limits = default_limits,
        };
    }
    *server = opened;
    return 0;
}

void http_server_set_limits(struct http_server *server, struct http_limits limits)
{
    for (unsigned i = 0; i < server->worker_count; i++)
        server->workers[i]->limits = limits;
}

/* From an address to a connected socket. */
#include "base/memory.h"
#include "host/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

enum {
    LARGEST_PORT = 65535
};

struct dial {
    struct worker *worker;
    void (*done)(void *owner, int socket); /* NULL once called or cancelled */
    void *owner;
    struct task refusal;
    uv_getaddrinfo_t lookup;
    struct addrinfo *untried;
    uv_tcp_t tcp;
    uv_connect_t attempt;
    bool connecting;
    int failure; /* the latest */
};

static bool is_port(const char *text)
{
    return text[0] && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= LARGEST_PORT;
}

int address_resolve(struct worker *worker, const char *address, uv_getaddrinfo_t *request,
                    uv_getaddrinfo_cb resolved)
{
    const char *colon = strrchr(address, ':');
    if (!colon || !is_port(colon + 1))
        return UV_EINVAL;
    struct bytes name = bytes_of(address, (size_t)(colon - address));
    if (name.size >= 2 && address[0] == '[' && colon[-1] == ']')
        name = bytes_of(address + 1, name.size - 2);
    else if (memchr(name.data, ':', name.size))
        return UV_EINVAL;
    if (!name.size)
        return UV_EINVAL;

    SCOPED_ARENA(arena);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    return uv_getaddrinfo(&worker->uv, request, resolved, arena_text(&arena, name), colon + 1,
                          &hints);
}

int socket_duplicate(const uv_tcp_t *tcp)
{
    uv_os_fd_t socket = -1;
    int status = uv_fileno((const uv_handle_t *)tcp, &socket);
    if (status < 0)
        return status;
    int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? uv_translate_sys_error(errno) : copy;
}

static void report(struct dial *dial, int socket)
{
    void (*done)(void *, int) = dial->done;
    dial->done = NULL;
    worker_enter(&dial->worker->uv);
    if (done)
        done(dial->owner, socket);
}

static void try_next(struct dial *dial);

static void attempt_closed(uv_handle_t *handle)
{
    try_next(CONTAINER_OF(handle, struct dial, tcp));
}

static void end_attempt(struct dial *dial, int status)
{
    dial->failure = status;
    dial->connecting = false;
    uv_close((uv_handle_t *)&dial->tcp, attempt_closed);
}

static void connected(uv_connect_t *attempt, int status)
{
    struct dial *dial = CONTAINER_OF(attempt, struct dial, attempt);
    if (!dial->connecting)
        return;
    if (status == 0)
        report(dial, socket_duplicate(&dial->tcp));
    end_attempt(dial, status);
}

/* Every dial ends here, with nothing of libuv's pending. */
static void try_next(struct dial *dial)
{
    struct addrinfo *address = dial->untried;
    if (!dial->done || !address) {
        report(dial, dial->failure);
        uv_freeaddrinfo(dial->lookup.addrinfo);
        memory_free(dial);
        return;
    }
    dial->untried = address->ai_next;
    dial->connecting = true;
    uv_tcp_init(&dial->worker->uv, &dial->tcp);
    int status = uv_tcp_connect(&dial->attempt, &dial->tcp, address->ai_addr, connected);
    if (status < 0)
        end_attempt(dial, status);
}

static void resolved(uv_getaddrinfo_t *lookup, int status, struct addrinfo *addresses)
{
    struct dial *dial = CONTAINER_OF(lookup, struct dial, lookup);
    dial->failure = status;
    dial->untried = addresses;
    try_next(dial);
}

static void refuse(struct task *task)
{
    try_next(CONTAINER_OF(task, struct dial, refusal));
}

struct dial *dial_start(struct worker *worker, const char *address,
                        void (*done)(void *owner, int socket), void *owner)
{
    struct dial *dial = NEW(struct dial);
    *dial = (struct dial){.worker = worker, .done = done, .owner = owner};
    dial->failure = address_resolve(worker, address, &dial->lookup, resolved);
    if (dial->failure < 0)
        loop_defer(&worker->loop, LOOP_SOON, &dial->refusal, refuse);
    return dial;
}

void dial_cancel(struct dial *dial)
{
    dial->done = NULL;
    if (dial->connecting) {
        end_attempt(dial, UV_ECANCELED);
    } else if (dial->refusal.node.list) {
        task_cancel(&dial->refusal);
        try_next(dial);
    }
}

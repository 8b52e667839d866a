#include "host/process.h"

#include "base/memory.h"
#include "host/worker.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    LARGEST_HEAP_BLOCK = 32 * 1024 * 1024
};

unsigned host_core_count(void)
{
    return uv_available_parallelism();
}

/* Returns the limit that then holds. */
static size_t raise_open_file_limit(void)
{
    struct rlimit limit;
    INVARIANT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

/* Else the buffers of each large request go back to the kernel, and the next faults them in again,
 * which doubles its cost. glibc raises its limits to these by itself, but only as far as the
 * largest block that has been freed. */
static void keep_freed_memory(void)
{
    (void)mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK);
    (void)mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_HEAP_BLOCK);
}

struct host *host_create(const char *name, unsigned workers)
{
    INVARIANT(workers > 0);
    (void)signal(SIGPIPE, SIG_IGN);
    keep_freed_memory();

    struct host *host = NEW(struct host);
    size_t name_size = strlen(name) + 1;
    host->name = memcpy(memory_new(name_size), name, name_size);
    host->worker_count = workers;
    INVARIANT(uv_mutex_init(&host->tls_lock) == 0);
    host->descriptor_limit = raise_open_file_limit();
    host->workers = memory_new(workers * sizeof *host->workers);
    for (unsigned i = 0; i < workers; i++)
        worker_init(&host->workers[i], host);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        host->pools[lane] = pool_create(lane);
    return host;
}

void host_run(struct host *host)
{
    for (unsigned i = 1; i < host->worker_count; i++) {
        int status = uv_thread_create(&host->workers[i].thread, worker_run, &host->workers[i]);
        if (status < 0)
            host_fail(host, "cannot start a worker: %s", uv_strerror(status));
    }
    worker_run(&host->workers[0]);
    for (unsigned i = 1; i < host->worker_count; i++)
        uv_thread_join(&host->workers[i].thread);
    atomic_store(&host->stopping, false);
}

void host_stop(struct host *host)
{
    atomic_store(&host->stopping, true);
    for (unsigned i = 0; i < host->worker_count; i++)
        uv_async_send(&host->workers[i].bell);
}

void host_destroy(struct host *host)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        pool_destroy(host->pools[lane]);
    for (unsigned i = 0; i < host->worker_count; i++)
        worker_destroy(&host->workers[i]);
    directory_unlock_all(host);
    arena_free(&host->tls.arena);
    uv_mutex_destroy(&host->tls_lock);
    memory_free(host->workers);
    memory_free(host->name);
    memory_free(host);
}

static void signal_heard(uv_signal_t *handle, int number)
{
    struct host *host = worker_enter(handle->loop)->host;
    host->heard(host->signal_owner, number);
}

void host_on_signal(struct host *host, void (*heard)(void *owner, int number), void *owner)
{
    static const int numbers[COUNT_OF(host->signals)] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers) && !host->heard; i++) {
        INVARIANT(uv_signal_init(&host->workers[0].uv, &host->signals[i]) == 0);
        INVARIANT(uv_signal_start(&host->signals[i], signal_heard, numbers[i]) == 0);
    }
    host->heard = heard;
    host->signal_owner = owner;
}

void host_allow_restart(struct host *host, char **arguments)
{
    host->arguments = arguments;
    INVARIANT(prctl(PR_GET_PDEATHSIG, &host->parent_death_signal) == 0);
}

void host_restart(struct host *host, const char *reason)
{
    host_log(host, SEVERITY_WARNING, "starting again: %s", reason);
    char **arguments = host->arguments;
    if (arguments && prctl(PR_SET_PDEATHSIG, (unsigned long)host->parent_death_signal) == 0)
        execvp(arguments[0], arguments);
    host_fail(host, "the program cannot start itself again");
}

unsigned host_worker_count(const struct host *host)
{
    return host->worker_count;
}

size_t host_descriptor_limit(const struct host *host)
{
    return host->descriptor_limit;
}

struct loop *host_loop(struct host *host, unsigned worker)
{
    INVARIANT(worker < host->worker_count);
    return &host->workers[worker].loop;
}

uint64_t host_wall_ms(struct host *host)
{
    (void)host;
    struct timespec now;
    INVARIANT(clock_gettime(CLOCK_REALTIME, &now) == 0);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

uint64_t host_monotonic_us(struct host *host)
{
    (void)host;
    return uv_hrtime() / 1000;
}

void host_secure_random(struct host *host, void *target, size_t size)
{
    int status = uv_random(NULL, NULL, target, size, 0, NULL);
    if (status < 0)
        host_fail(host, "cannot get random bytes: %s", uv_strerror(status));
}

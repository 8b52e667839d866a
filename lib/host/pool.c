/* The threads of one lane. A thread starts when a job finds none idle, and then stays. */
#include "base/memory.h"
#include "host/worker.h"

#include <sys/prctl.h>

enum {
    MOST_THREADS = 8
};

static const struct {
    const char *thread_name; /* as top and perf show it */
    unsigned most_threads;
} lanes[LANE_COUNT] = {
    [LANE_LOG] = {"stator:log", 1},
    [LANE_READ] = {"stator:read", MOST_THREADS},
    [LANE_BULK] = {"stator:bulk", 4},
    [LANE_SWEEP] = {"stator:sweep", 1},
};

struct pool {
    uv_mutex_t lock;
    uv_sem_t waiting; /* one system call a job fewer than a condition variable */
    struct list jobs;
    atomic_uint unfinished;
    enum lane lane;
    unsigned started;
    uv_thread_t threads[MOST_THREADS];
};

struct pool *pool_create(enum lane lane)
{
    struct pool *pool = NEW(struct pool);
    INVARIANT(uv_mutex_init(&pool->lock) == 0 && uv_sem_init(&pool->waiting, 0) == 0);
    pool->lane = lane;
    return pool;
}

void pool_destroy(struct pool *pool)
{
    for (unsigned i = 0; i < pool->started; i++)
        uv_sem_post(&pool->waiting);
    for (unsigned i = 0; i < pool->started; i++)
        uv_thread_join(&pool->threads[i]);
    uv_sem_destroy(&pool->waiting);
    uv_mutex_destroy(&pool->lock);
    memory_free(pool);
}

/* NULL once the pool is being destroyed and has no more. */
static struct job *wait_for_job(struct pool *pool)
{
    uv_sem_wait(&pool->waiting);
    uv_mutex_lock(&pool->lock);
    struct job *job = LIST_POP(&pool->jobs, struct job, task.node);
    uv_mutex_unlock(&pool->lock);
    return job;
}

static void finish_job(struct task *task)
{
    struct job *job = CONTAINER_OF(task, struct job, task);
    job->done(job);
}

static void run_jobs(void *context)
{
    struct pool *pool = context;
    (void)prctl(PR_SET_NAME, lanes[pool->lane].thread_name);
    for (struct job *job; (job = wait_for_job(pool));) {
        job->work(job);
        pool->unfinished--;
        loop_post(job->loop, &job->task, finish_job);
    }
}

void loop_offload(struct loop *loop, enum lane lane, struct job *job, void (*work)(struct job *),
                  void (*done)(struct job *))
{
    struct host *host = loop_host(loop);
    struct pool *pool = host->pools[lane];
    *job = (struct job){.loop = loop, .work = work, .done = done};

    uv_mutex_lock(&pool->lock);
    list_push(&pool->jobs, &job->task.node);
    if (++pool->unfinished > pool->started && pool->started < lanes[lane].most_threads) {
        int status = uv_thread_create(&pool->threads[pool->started++], run_jobs, pool);
        if (status < 0)
            host_fail(host, "cannot start a thread: %s", uv_strerror(status));
    }
    uv_mutex_unlock(&pool->lock);
    uv_sem_post(&pool->waiting);
}

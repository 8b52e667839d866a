/* The threads of one lane. A thread starts when a job finds none idle, and then stays. */
#include "base/memory.h"
#include "host/worker.h"

enum {
    MOST_THREADS = 8
};

static const unsigned thread_limits[LANE_COUNT] = {
    [LANE_LOG] = 1,
    [LANE_READ] = MOST_THREADS,
    [LANE_BULK] = 4,
};

struct pool {
    uv_mutex_t lock;
    uv_cond_t has_work;
    struct list jobs;
    unsigned limit, started, idle;
    bool closing;
    uv_thread_t threads[MOST_THREADS];
};

struct pool *pool_create(enum lane lane)
{
    struct pool *pool = NEW(struct pool);
    INVARIANT(uv_mutex_init(&pool->lock) == 0 && uv_cond_init(&pool->has_work) == 0);
    pool->limit = thread_limits[lane];
    return pool;
}

void pool_destroy(struct pool *pool)
{
    uv_mutex_lock(&pool->lock);
    pool->closing = true;
    uv_mutex_unlock(&pool->lock);
    uv_cond_broadcast(&pool->has_work);
    for (unsigned i = 0; i < pool->started; i++)
        uv_thread_join(&pool->threads[i]);
    uv_cond_destroy(&pool->has_work);
    uv_mutex_destroy(&pool->lock);
    memory_free(pool);
}

/* NULL once the pool is closing and has no more. */
static struct job *wait_for_job(struct pool *pool)
{
    uv_mutex_lock(&pool->lock);
    pool->idle++;
    while (!pool->jobs.count && !pool->closing)
        uv_cond_wait(&pool->has_work, &pool->lock);
    pool->idle--;
    struct job *job = LIST_POP(&pool->jobs, struct job, task.node);
    uv_mutex_unlock(&pool->lock);
    return job;
}

static void finish_job(struct task *task)
{
    struct job *job = CONTAINER_OF(task, struct job, task);
    job->done(job);
}

static void run_jobs(void *pool)
{
    for (struct job *job; (job = wait_for_job(pool));) {
        job->work(job);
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
    if (pool->jobs.count > pool->idle && pool->started < pool->limit) {
        int status = uv_thread_create(&pool->threads[pool->started++], run_jobs, pool);
        if (status < 0)
            host_fail(host, "cannot start a thread: %s", uv_strerror(status));
    }
    uv_mutex_unlock(&pool->lock);
    uv_cond_signal(&pool->has_work);
}

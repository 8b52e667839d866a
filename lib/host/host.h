/* The process: its worker loops, its other threads, its clocks and its randomness.
 *
 * This folder's headers are the seam. lib/host implements them on libuv and the operating system,
 * and the simulator implements them again on simulated time, networks and disks. Code above the
 * seam reaches the outside world through nothing else, and so is deterministic given its inputs. */
#pragma once

#include "base/loop.h"

struct host;

unsigned host_worker_count(const struct host *host);
struct loop *host_loop(struct host *host, unsigned worker);
struct host *loop_host(struct loop *loop);
/* How many files and connections the process may have open together. */
size_t host_descriptor_limit(const struct host *host);

/* These may be called from any thread. */
uint64_t host_wall_ms(struct host *host);      /* since 1970; may jump */
uint64_t host_monotonic_us(struct host *host); /* the clock of `loop->now_ms`, read afresh */
void host_secure_random(struct host *host, void *target, size_t size);

/* Runs `task` on `loop`, in the order posted. From any thread, also before the loops run. The task
 * cannot be cancelled. */
void loop_post(struct loop *loop, struct task *task, void (*run)(struct task *));

/* Threads for what may block. Each lane has threads of its own, so that slow work in one never
 * delays another. */
enum lane {
    LANE_LOG,   /* one thread, in order: the Raft log's writes and syncs */
    LANE_READ,  /* several threads: reads that a client waits for */
    LANE_BULK,  /* several threads: flushes, snapshots and long scans */
    LANE_SWEEP, /* one thread: compactions, which nothing waits for */
    LANE_COUNT,
};

struct job {
    struct task task; /* for whoever has taken the job */
    struct loop *loop;
    void (*work)(struct job *job);
    void (*done)(struct job *job);
};

/* Runs `work` on a thread of `lane`, and then `done` on `loop`. A job cannot be cancelled. */
void loop_offload(struct loop *loop, enum lane lane, struct job *job, void (*work)(struct job *),
                  void (*done)(struct job *));

/* One line for the operator, from any thread. Control characters in it are escaped. */
enum severity {
    SEVERITY_INFO,
    SEVERITY_WARNING,
    SEVERITY_ERROR,
};

void host_log(struct host *host, enum severity severity, const char *format, ...) PRINTF_LIKE(3);

/* Logs why, and ends the process at once: for a failed sync or damaged data. From any thread. */
_Noreturn void host_fail(struct host *host, const char *format, ...) PRINTF_LIKE(2);

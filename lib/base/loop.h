/* The deterministic half of an event loop: tasks and timers. The host drives it with its clock.
 *
 * Threads:  only the loop's own thread calls these functions; see loop_post for the others.
 * Order:    in one turn the host delivers all I/O, and then the tasks run, always from the earliest
 *           phase that has one. So one entry, one message and one sync can carry all that a turn
 *           produced.
 * Lifetime: the caller owns tasks and timers, and cancels them before freeing them. Zeroed ones are
 *           idle. */
#pragma once

#include "base/list.h"
#include "base/random.h"

enum loop_phase {
    LOOP_SOON,  /* ordinary continuations */
    LOOP_BATCH, /* gathers what the turn produced */
    LOOP_FLUSH, /* hands bytes to other nodes and to disks */
    LOOP_REPLY, /* serves clients, while those are at work */
    LOOP_LATE,  /* what nobody waits for */
    LOOP_PHASE_COUNT,
};

struct task {
    struct list_node node;
    void (*run)(struct task *task);
};

struct timer {
    uint64_t due_ms;
    uint64_t serial; /* timers due together fire in the order of their starts */
    size_t place;    /* in the heap, from 1; 0 when idle */
    void (*fire)(struct timer *timer);
};

struct loop {
    uint64_t now_ms; /* monotonic, as of the start of this turn */
    struct random random;
    struct list tasks[LOOP_PHASE_COUNT];
    struct timer **heap;
    size_t timer_count, heap_capacity;
    uint64_t timers_started;
};

/* Runs `task` later in this turn. Does nothing if it is already waiting. */
void loop_defer(struct loop *loop, enum loop_phase phase, struct task *task,
                void (*run)(struct task *));

static inline void task_cancel(struct task *task)
{
    list_remove(&task->node);
}

/* Starts the timer, or restarts it. */
void timer_start(struct loop *loop, struct timer *timer, uint64_t delay_ms,
                 void (*fire)(struct timer *));
void timer_stop(struct loop *loop, struct timer *timer);

static inline bool timer_is_running(const struct timer *timer)
{
    return timer->place != 0;
}

/* For the host: fires the timers due at `now_ms` and runs tasks until there are none. */
void loop_turn(struct loop *loop);
/* For the host: when the next turn is needed if no I/O comes; UINT64_MAX for never. */
uint64_t loop_next_due_ms(const struct loop *loop);
void loop_free(struct loop *loop);

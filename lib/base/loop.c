#include "base/loop.h"

#include "base/memory.h"

void loop_defer(struct loop *loop, enum loop_phase phase, struct task *task,
                void (*run)(struct task *))
{
    if (task->node.list)
        return;
    task->run = run;
    list_push(&loop->tasks[phase], &task->node);
}

static bool fires_before(const struct timer *a, const struct timer *b)
{
    return a->due_ms != b->due_ms ? a->due_ms < b->due_ms : a->serial < b->serial;
}

static void heap_set(struct loop *loop, size_t place, struct timer *timer)
{
    loop->heap[place] = timer;
    timer->place = place;
}

/* Puts `timer` where it belongs, starting from the free slot at `place`. */
static void heap_settle(struct loop *loop, size_t place, struct timer *timer)
{
    for (; place > 1 && fires_before(timer, loop->heap[place / 2]); place /= 2)
        heap_set(loop, place, loop->heap[place / 2]);
    for (size_t child; (child = place * 2) <= loop->timer_count; place = child) {
        if (child < loop->timer_count && fires_before(loop->heap[child + 1], loop->heap[child]))
            child++;
        if (!fires_before(loop->heap[child], timer))
            break;
        heap_set(loop, place, loop->heap[child]);
    }
    heap_set(loop, place, timer);
}

void timer_start(struct loop *loop, struct timer *timer, uint64_t delay_ms,
                 void (*fire)(struct timer *))
{
    timer_stop(loop, timer);
    *timer = (struct timer){loop->now_ms + delay_ms, loop->timers_started++, 0, fire};
    if (++loop->timer_count >= loop->heap_capacity) {
        loop->heap_capacity = 2 * loop->timer_count + 16;
        loop->heap = memory_resize(loop->heap, loop->heap_capacity * sizeof(struct timer *));
    }
    heap_settle(loop, loop->timer_count, timer);
}

void timer_stop(struct loop *loop, struct timer *timer)
{
    if (!timer->place)
        return;
    struct timer *last = loop->heap[loop->timer_count--];
    if (last != timer)
        heap_settle(loop, timer->place, last);
    timer->place = 0;
}

static struct task *next_task(struct loop *loop)
{
    for (size_t phase = 0; phase < LOOP_PHASE_COUNT; phase++)
        if (loop->tasks[phase].count)
            return LIST_POP(&loop->tasks[phase], struct task, node);
    return NULL;
}

void loop_turn(struct loop *loop)
{
    /* A timer started during this turn waits for the next, so that I/O is never starved. */
    uint64_t started_before = loop->timers_started;
    while (loop->timer_count && loop->heap[1]->due_ms <= loop->now_ms &&
           loop->heap[1]->serial < started_before) {
        struct timer *timer = loop->heap[1];
        timer_stop(loop, timer);
        timer->fire(timer);
    }
    for (struct task *task; (task = next_task(loop));)
        task->run(task);
}

uint64_t loop_next_due_ms(const struct loop *loop)
{
    for (size_t phase = 0; phase < LOOP_PHASE_COUNT; phase++)
        if (loop->tasks[phase].count)
            return loop->now_ms;
    return loop->timer_count ? loop->heap[1]->due_ms : UINT64_MAX;
}

void loop_free(struct loop *loop)
{
    memory_free(loop->heap);
    *loop = (struct loop){0};
}

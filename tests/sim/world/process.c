/* Runs code inside a process, and ends processes. One that ends from inside jumps back out, and
 * whatever its stack held goes with its heap. */
#include "base/memory.h"
#include "sim/world/internal.h"

#include <setjmp.h>

enum {
    TURN_DELAY_US = 30 /* what comes meanwhile shares the turn */
};

static struct {
    struct host *host; /* NULL outside */
    jmp_buf exit;
    enum crash crash;
} running;

static void take_turn(struct event *event)
{
    struct worker *worker = CONTAINER_OF(event, struct worker, turn);
    list_move_all(&worker->loop.tasks[LOOP_SOON], &worker->inbox);
    loop_turn(&worker->loop);
}

static void plan_turn(struct worker *worker)
{
    uint64_t due_ms = worker->inbox.count ? 0 : loop_next_due_ms(&worker->loop);
    if (due_ms == UINT64_MAX)
        return;
    uint64_t now_us = host_monotonic_us(worker->host);
    uint64_t delay_us = MAX(due_ms * 1000, now_us) - now_us;
    struct world *world = world_of(worker->host);
    const struct timer *planned = &worker->turn.timer;
    if (!timer_is_running(planned) ||
        planned->due_ms > world_now_us(world) + delay_us + TURN_DELAY_US)
        event_schedule(worker->host, &worker->turn,
                       delay_us + world_delay_us(world, TURN_DELAY_US, 0, 0), take_turn);
}

void process_leave(void)
{
    running.host = NULL;
    heap_select(NULL);
}

/* False if the process ended meanwhile. */
static bool run_inside(struct host *host, void (*call)(struct host *, void *), void *context)
{
    INVARIANT(!running.host);
    struct machine *machine = host->machine;
    world_note(machine->world, machine->number);
    for (unsigned i = 0; i < host->worker_count; i++)
        host->workers[i].loop.now_ms = host_monotonic_us(host) / 1000;
    running.host = host;
    heap_select(&machine->heap);
    if (setjmp(running.exit)) {
        machine = running.host->machine;
        process_leave();
        machine_crash(machine, running.crash);
        return false;
    }
    call(host, context);
    process_leave();
    host->may_block = false;
    for (unsigned i = 0; i < host->worker_count; i++)
        plan_turn(&host->workers[i]);
    return true;
}

void process_die(struct host *host, enum crash crash)
{
    INVARIANT(host == running.host);
    running.crash = crash;
    longjmp(running.exit, 1);
}

void process_block(struct host *host)
{
    INVARIANT(host == running.host);
    INVARIANT(host->may_block);
}

static void run_event(struct host *host, void *context)
{
    (void)host;
    struct event *event = context;
    list_remove(&event->node);
    event->run(event);
}

static void event_due(struct timer *timer)
{
    struct event *event = CONTAINER_OF(timer, struct event, timer);
    if (!event->host->frozen)
        run_inside(event->host, run_event, event);
}

void event_schedule(struct host *host, struct event *event, uint64_t delay_us,
                    void (*run)(struct event *))
{
    struct world *world = world_of(host);
    event->host = host;
    event->run = run;
    if (!event->node.list)
        list_push(&host->events, &event->node);
    if (!timer_is_running(&event->timer) || event->timer.due_ms > world_now_us(world) + delay_us)
        world_schedule(world, &event->timer, delay_us, event_due);
}

void event_cancel(struct event *event)
{
    if (event->host)
        timer_stop(&world_of(event->host)->agenda, &event->timer);
    list_remove(&event->node);
}

void event_park(struct event *event)
{
    list_push(&event->host->events, &event->node);
}

static void resume_parked_events(struct host *host)
{
    LIST_EACH (event, &host->events, struct event, node)
        if (!timer_is_running(&event->timer))
            event_schedule(host, event, world_delay_us(world_of(host), TURN_DELAY_US, 0, 0),
                           event->run);
}

static struct host *create_host(struct machine *machine, unsigned workers)
{
    struct random *random = &machine->world->random;
    heap_select(&machine->heap);
    struct host *host = NEW(struct host);
    host->workers = memory_new(workers * sizeof *host->workers);
    heap_select(NULL);
    host->machine = machine;
    host->worker_count = workers;
    /* No two processes share a monotonic clock. */
    host->clock_offset_us = random_between(random, 1000000, UINT64_C(1) << 40);
    for (unsigned i = 0; i < workers; i++) {
        host->workers[i].host = host;
        host->workers[i].loop.random.state = random_next(random);
    }
    return host;
}

bool machine_start(struct machine *machine, unsigned workers,
                   void (*start)(struct host *host, void *context), void *context)
{
    INVARIANT(!running.host && !machine->host && workers > 0);
    world_log(machine->world, "%s: starts", machine->name);
    machine->host = create_host(machine, workers);
    machine->failure = NULL;
    machine->powered_off = false;
    network_resume(machine->world);
    return machine_call(machine, start, context);
}

bool machine_call(struct machine *machine, void (*call)(struct host *host, void *context),
                  void *context)
{
    INVARIANT(machine->host != NULL);
    machine->host->may_block = true;
    return run_inside(machine->host, call, context);
}

void machine_crash(struct machine *machine, enum crash crash)
{
    INVARIANT(!running.host);
    world_log(machine->world, "%s: %s", machine->name,
              crash == CRASH_KILL ? "ends" : "loses power");
    machine->powered_off |= crash == CRASH_POWER;
    disk_process_ended(machine, crash);
    if (!machine->host)
        return;
    kv_process_ended(machine);
    network_process_ended(machine, crash);
    LIST_EACH (event, &machine->host->events, struct event, node)
        event_cancel(event);
    machine->host = NULL;
    heap_free_all(&machine->heap);
}

void machine_freeze(struct machine *machine, bool frozen)
{
    if (!machine->host)
        return;
    world_log(machine->world, "%s: %s", machine->name, frozen ? "freezes" : "thaws");
    machine->host->frozen = frozen;
    resume_parked_events(machine->host);
}

void machine_stall(struct machine *machine, enum lane lane, bool stalled)
{
    world_log(machine->world, "%s: lane %d %s", machine->name, lane,
              stalled ? "stalls" : "goes on");
    machine->stalled[lane] = stalled;
    if (machine->host)
        resume_parked_events(machine->host);
}

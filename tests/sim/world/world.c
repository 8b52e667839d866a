/* The clock, the agenda and the machines. */
#include "base/memory.h"
#include "sim/world/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

static const struct world_conditions default_conditions = {
    .network_us = 500,
    .slow_network_ms = 40,
    .slow_network_one_in = 500,
    .split_one_in = 8,
    .window_bytes = 256 * KIB,
    .timeout_ms = 20000,
    .job_us = {[LANE_LOG] = 1000, [LANE_READ] = 500, [LANE_BULK] = 10000, [LANE_SWEEP] = 10000},
    .slow_job_ms = 40,
    .slow_job_one_in = 500,
    .would_block_one_in = 20,
};

struct world *world_create(uint64_t seed)
{
    process_leave(); /* a failed assertion may have jumped out of an earlier world */
    struct world *world = NEW(struct world);
    world->conditions = default_conditions;
    world->random.state = random_mix(seed);
    world->tests_random.state = random_next(&world->random);
    return world;
}

void world_destroy(struct world *world)
{
    world->conditions.verbose = false;
    LIST_EACH (machine, &world->machines, struct machine, node)
        machine_crash(machine, CRASH_KILL);
    INVARIANT(world->connections.count == 0);
    for (struct machine *machine; (machine = LIST_POP(&world->machines, struct machine, node));) {
        machine_wipe(machine);
        map_free(&machine->cut_from);
        arena_free(&machine->arena);
        memory_free(machine);
    }
    loop_free(&world->agenda);
    memory_free(world);
}

struct world_conditions *world_conditions(struct world *world)
{
    return &world->conditions;
}

struct random *world_random(struct world *world)
{
    return &world->tests_random;
}

uint64_t world_now_us(const struct world *world)
{
    return world->agenda.now_ms;
}

uint64_t world_digest(const struct world *world)
{
    return world->digest;
}

void world_note(struct world *world, uint64_t value)
{
    world->digest = random_mix(world->digest + world_now_us(world)) ^ value;
}

void world_note_bytes(struct world *world, struct bytes bytes)
{
    world_note(world, XXH3_64bits(bytes.data, bytes.size));
}

void world_log(struct world *world, const char *format, ...)
{
    if (!world->conditions.verbose)
        return;
    uint64_t now_us = world_now_us(world);
    (void)fprintf(stderr, "%4" PRIu64 ".%06" PRIu64 " ", now_us / 1000000, now_us % 1000000);
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
}

bool world_chance(struct world *world, uint64_t one_in)
{
    return one_in && random_one_in(&world->random, one_in);
}

uint64_t world_delay_us(struct world *world, uint64_t usual_us, uint64_t slow_ms,
                        uint64_t slow_one_in)
{
    uint64_t longest_us = world_chance(world, slow_one_in) ? slow_ms * 1000 : usual_us;
    return random_between(&world->random, 1, MAX(longest_us, 1));
}

void world_schedule(struct world *world, struct timer *timer, uint64_t delay_us,
                    void (*fire)(struct timer *))
{
    WORLD_OUTSIDE();
    timer_start(&world->agenda, timer, delay_us, fire);
}

bool world_run_until(struct world *world, bool (*done)(void *context), void *context,
                     uint64_t limit_ms)
{
    struct loop *agenda = &world->agenda;
    uint64_t end_us = world_now_us(world) + limit_ms * 1000;
    while (!done(context)) {
        uint64_t next_us = loop_next_due_ms(agenda);
        agenda->now_ms = MIN(next_us, end_us);
        if (next_us > end_us)
            return false;
        loop_turn(agenda);
    }
    return true;
}

static bool never(void *context)
{
    (void)context;
    return false;
}

void world_run(struct world *world, uint64_t duration_ms)
{
    world_run_until(world, never, NULL, duration_ms);
}

struct machine *machine_create(struct world *world, const char *name)
{
    WORLD_OUTSIDE();
    struct machine *machine = NEW(struct machine);
    machine->world = world;
    machine->name = arena_text(&machine->arena, bytes_of_text(name));
    machine->number = world->machines.count;
    machine->disk.capacity = 1024 * GIB;
    list_push(&world->machines, &machine->node);
    return machine;
}

const char *machine_name(const struct machine *machine)
{
    return machine->name;
}

bool machine_is_up(const struct machine *machine)
{
    return machine->host != NULL;
}

const char *machine_failure(const struct machine *machine)
{
    return machine->failure;
}

size_t machine_heap_bytes(const struct machine *machine)
{
    return machine->heap.bytes;
}

void machine_jump_wall_clock(struct machine *machine, int64_t change_ms)
{
    world_log(machine->world, "%s: the clock jumps by %" PRId64 " ms", machine->name, change_ms);
    machine->wall_offset_ms += change_ms;
}

void machine_wipe(struct machine *machine)
{
    INVARIANT(!machine->host);
    world_log(machine->world, "%s: the disk is wiped", machine->name);
    disk_clear(&machine->disk);
    kv_clear(&machine->kv);
}

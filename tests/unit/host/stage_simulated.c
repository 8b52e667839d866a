#include "base/arena.h"
#include "host/file.h"
#include "sim/world/world.h"
#include "stage.h"

#define CRASH_MESSAGE "the test asked for a crash"

static struct arena arena;
static struct world *world;
static struct machine *machine;
static void (*script)(struct host *host);
static bool finished;

int stage_set_up(void **state)
{
    (void)state;
    world = world_create(1);
    machine = machine_create(world, "stage");
    return 0;
}

int stage_tear_down(void **state)
{
    (void)state;
    world_destroy(world);
    arena_free(&arena);
    return 0;
}

const char *stage_path(const char *name)
{
    WORLD_OUTSIDE();
    return arena_format(&arena, "stage/%s", name);
}

const char *stage_address(unsigned port)
{
    WORLD_OUTSIDE();
    return arena_format(&arena, "stage:%u", port);
}

unsigned stage_free_port(void)
{
    return 80;
}

static void begin(struct host *host, void *context)
{
    (void)context;
    struct error error;
    assert_int_equal(directory_create(host, "stage", &error), 0);
    script(host);
}

static bool has_finished(void *context)
{
    (void)context;
    return finished;
}

void stage_run(void (*start)(struct host *host))
{
    script = start;
    finished = false;
    assert_true(machine_start(machine, STAGE_WORKERS, begin, NULL));
    assert_true(world_run_until(world, has_finished, NULL, 60000));
    machine_crash(machine, CRASH_KILL);
}

void stage_finish(struct host *host)
{
    (void)host;
    finished = true;
}

void stage_act(void (*act)(struct host *host))
{
    script = act;
    if (!machine_start(machine, STAGE_WORKERS, begin, NULL))
        assert_string_equal(machine_failure(machine), CRASH_MESSAGE);
    machine_crash(machine, CRASH_KILL);
}

void stage_crash(struct host *host)
{
    host_fail(host, CRASH_MESSAGE);
}

/* The faults of the simulated network, and of the processes on it. */
#include "base/memory.h"
#include "host/stream.h"
#include "sim/world/world.h"
#include "unit.h"

struct side {
    struct machine *machine;
    struct stream *stream;
    size_t received;
    const char *ending;
};

static struct world *world;
static struct side client, server;

static void on_received(void *owner, struct bytes data)
{
    ((struct side *)owner)->received += data.size;
}

static void on_ended(void *owner, const char *reason)
{
    ((struct side *)owner)->ending = reason;
}

static const struct stream_handlers handlers = {on_received, NULL, on_ended};

static void on_accepted(void *owner, struct stream *stream)
{
    server.stream = stream;
    stream_start(stream, &handlers, owner);
}

static void start_server(struct host *host, void *side)
{
    struct listener *listener = NULL;
    struct error error;
    assert_int_equal(
        listener_open(host_loop(host, 0), "server:1", on_accepted, side, &listener, &error), 0);
}

static void start_client(struct host *host, void *side)
{
    client.ending = NULL;
    client.stream = stream_connect(host_loop(host, 0), "server:1", &handlers, side);
}

static void write_kilobyte(struct host *host, void *side)
{
    (void)host;
    memset(buffer_extend(stream_output(((struct side *)side)->stream), 1000), 0, 1000);
}

static void send_and_wait(struct side *side, uint64_t wait_ms)
{
    machine_call(side->machine, write_kilobyte, side);
    world_run(world, wait_ms);
}

static void connect_in(uint64_t seed)
{
    world = world_create(seed);
    server = (struct side){.machine = machine_create(world, "server")};
    client = (struct side){.machine = machine_create(world, "client")};
    machine_start(server.machine, 1, start_server, &server);
    machine_start(client.machine, 1, start_client, &client);
    world_run(world, 200);
}

static int set_up(void **state)
{
    (void)state;
    connect_in(1);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    world_destroy(world);
    return 0;
}

static void a_cut_delays_data_one_way(void **state)
{
    (void)state;
    network_cut(client.machine, server.machine, true);
    send_and_wait(&client, 1000);
    send_and_wait(&server, 1000);
    assert_int_equal(server.received, 0);
    assert_int_equal(client.received, 1000);
    network_heal(world);
    world_run(world, 60000);
    assert_int_equal(server.received, 1000);
    assert_null(client.ending);
}

static void a_long_cut_times_the_sender_out(void **state)
{
    (void)state;
    network_isolate(client.machine, true);
    send_and_wait(&client, 30000);
    assert_string_equal(client.ending, "connection timed out");
    network_heal(world);
    world_run(world, 30000);
    assert_int_equal(server.received, 0);
    assert_null(server.ending);
    send_and_wait(&server, 200);
    assert_string_equal(server.ending, "connection reset by peer");
}

static void a_connection_needs_both_directions(void **state)
{
    (void)state;
    network_cut(server.machine, client.machine, true);
    machine_call(client.machine, start_client, &client);
    send_and_wait(&client, 1000);
    assert_int_equal(server.received, 0);
    network_heal(world);
    world_run(world, 200);
    assert_int_equal(server.received, 1000);
}

static void a_kill_is_heard_at_once(void **state)
{
    (void)state;
    send_and_wait(&server, 1);
    machine_crash(server.machine, CRASH_KILL);
    world_run(world, 200);
    assert_int_equal(client.received, 1000);
    assert_string_equal(client.ending, "closed by the peer");
    machine_call(client.machine, start_client, &client);
    world_run(world, 200);
    assert_string_equal(client.ending, "connection refused");
}

static void a_power_cut_is_heard_only_by_sending(void **state)
{
    (void)state;
    machine_crash(server.machine, CRASH_POWER);
    world_run(world, 60000);
    send_and_wait(&client, 1000);
    assert_null(client.ending);
    machine_start(server.machine, 1, start_server, &server);
    world_run(world, 200);
    assert_string_equal(client.ending, "connection reset by peer");
    assert_int_equal(server.received, 0);
}

static void a_break_ends_both_sides(void **state)
{
    (void)state;
    assert_false(network_break(world, machine_create(world, "bystander")));
    assert_true(network_break(world, NULL));
    send_and_wait(&client, 200);
    assert_non_null(client.ending);
    assert_non_null(server.ending);
    assert_int_equal(server.received, 0);
    assert_false(network_break(world, NULL));
}

static void a_frozen_process_reads_later(void **state)
{
    (void)state;
    world_conditions(world)->window_bytes = 1500;
    machine_freeze(server.machine, true);
    send_and_wait(&client, 1);
    send_and_wait(&client, 60000);
    assert_int_equal(server.received, 0);
    assert_int_equal(stream_backlog(client.stream), 500);
    machine_freeze(server.machine, false);
    world_run(world, 200);
    assert_int_equal(server.received, 2000);
}

static void allocate(struct host *host, void *kept)
{
    (void)host;
    assert_non_null(memory_resize(memory_new(10), 5000));
    WORLD_OUTSIDE();
    *(void **)kept = memory_new(100);
}

static void give_up(struct host *host, void *context)
{
    (void)context;
    host_fail(host, "reason %d", 7);
}

static void a_failure_ends_one_process_and_frees_its_heap(void **state)
{
    (void)state;
    char *kept = NULL;
    size_t before = machine_heap_bytes(server.machine);
    assert_true(machine_call(server.machine, allocate, &kept));
    assert_int_equal(machine_heap_bytes(server.machine), before + 5000);
    assert_false(machine_call(server.machine, give_up, NULL));
    assert_string_equal(machine_failure(server.machine), "reason 7");
    assert_int_equal(machine_heap_bytes(server.machine), 0);
    assert_true(machine_is_up(client.machine));
    assert_int_equal(kept[99], 0);
    memory_free(kept);
}

static void read_clocks(struct host *host, void *readings)
{
    ((uint64_t *)readings)[0] = host_wall_ms(host);
    ((uint64_t *)readings)[1] = host_monotonic_us(host);
}

static void only_the_wall_clock_jumps(void **state)
{
    (void)state;
    uint64_t before[2];
    uint64_t after[2];
    machine_call(client.machine, read_clocks, before);
    machine_jump_wall_clock(client.machine, -5000);
    world_run(world, 1000);
    machine_call(client.machine, read_clocks, after);
    assert_int_equal(before[0] - after[0], 4000);
    assert_int_equal(after[1] - before[1], 1000000);
}

static void restart(struct side *side, enum crash crash)
{
    machine_crash(side->machine, crash);
    side->stream = NULL;
    machine_start(side->machine, 1, side == &client ? start_client : start_server, side);
}

/* Any mix of faults, after which a fresh connection must work. */
static uint64_t suffer(uint64_t seed)
{
    world_destroy(world);
    connect_in(seed);
    struct random *random = world_random(world);
    world_conditions(world)->timeout_ms = 30;
    for (int i = 0; i < 100; i++) {
        bool is_client = random_one_in(random, 2);
        struct side *side = is_client ? &client : &server;
        uint64_t choice = random_next(random) % 8;
        if (choice == 0)
            restart(side, random_one_in(random, 2) ? CRASH_KILL : CRASH_POWER);
        else if (choice == 1)
            network_cut(side->machine, (is_client ? server : client).machine,
                        random_one_in(random, 3));
        else if (choice == 2)
            network_break(world, side->machine);
        else if (side->stream)
            send_and_wait(side, random_next(random) % 20);
    }
    network_heal(world);
    world_run(world, 1000);
    restart(&client, CRASH_KILL);
    server.received = 0;
    send_and_wait(&client, 1000);
    assert_int_equal(server.received, 1000);
    return world_digest(world);
}

static void a_seed_replays_exactly(void **state)
{
    (void)state;
    for (uint64_t seed = 1, previous = 0; seed <= 100; seed++) {
        uint64_t digest = suffer(seed);
        assert_int_equal(suffer(seed), digest);
        assert_int_not_equal(digest, previous);
        previous = digest;
    }
}

#define STORY(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(a_cut_delays_data_one_way),
        STORY(a_long_cut_times_the_sender_out),
        STORY(a_connection_needs_both_directions),
        STORY(a_kill_is_heard_at_once),
        STORY(a_power_cut_is_heard_only_by_sending),
        STORY(a_break_ends_both_sides),
        STORY(a_frozen_process_reads_later),
        STORY(a_failure_ends_one_process_and_frees_its_heap),
        STORY(only_the_wall_clock_jumps),
        STORY(a_seed_replays_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

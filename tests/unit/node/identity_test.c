#include "node/identity.h"

#include "host/file.h"
#include "sim/world/world.h"
#include "unit.h"

static const struct config config = {.data_dir = "/data", .zone = "a"};

static void lose_the_segments(struct host *host, void *context)
{
    SCOPED_ARENA(arena);
    struct error error;
    Pb__Identity *identity = NULL;
    (void)context;
    assert_int_equal(identity_load(host, &config, &arena, &identity, &error), 0);
    assert_int_equal(directory_create(host, "/data/" STORE_FOLDER, &error), 0);
    assert_int_equal(directory_create(host, "/data/" LOG_FOLDER, &error), 0);
    assert_int_equal(file_store(host, "/data/" LOG_FOLDER "/draft", NO_BYTES, &error), 0);
    assert_int_equal(identity_store(host, &config, identity, &error), 0);
}

static void expect_refusal(struct host *host, void *context)
{
    SCOPED_ARENA(arena);
    struct error error;
    Pb__Identity *identity = NULL;
    (void)context;
    assert_int_equal(identity_load(host, &config, &arena, &identity, &error), -1);
    assert_non_null(strstr(error.message, "has lost some of its files"));
}

static void another_file_does_not_pass_for_a_log(void **state)
{
    (void)state;
    struct world *world = world_create(1);
    struct machine *machine = machine_create(world, "node");
    assert_true(machine_start(machine, 1, lose_the_segments, NULL));
    machine_crash(machine, CRASH_KILL);
    assert_true(machine_start(machine, 1, expect_refusal, NULL));
    world_destroy(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(another_file_does_not_pass_for_a_log)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

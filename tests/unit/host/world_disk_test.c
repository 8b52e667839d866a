/* The faults of the simulated disk and store: each must really happen, and no worse. */
#include "host/file.h"
#include "sim/world/world.h"
#include "stage.h"
#include "store/kv.h"

enum {
    SEEDS = 200,
    SECTOR = 512,
};

static struct error error;

/* Runs `before`, crashes, and runs `after`, on many seeds. `after` sets the bit of its outcome. */
static uint64_t outcomes_of(void (*before)(struct host *, void *), enum crash crash,
                            void (*after)(struct host *, void *))
{
    uint64_t outcomes = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct world *world = world_create(seed);
        struct machine *machine = machine_create(world, "node");
        machine_start(machine, 1, before, machine);
        machine_crash(machine, crash);
        machine_arm_crash(machine, 0, crash);
        assert_true(machine_start(machine, 1, after, &outcomes));
        world_destroy(world);
    }
    return outcomes;
}

/* The first byte of the file's sector; 0 if there is no such file. */
static uint8_t byte_of(struct host *host, const char *path, size_t sector)
{
    SCOPED_BUFFER(contents);
    bool found = false;
    SUCCEEDS(file_load(host, path, &contents, &found, &error));
    return found ? contents.data[sector * SECTOR] : 0;
}

static void write_three_sectors(struct host *host, void *machine)
{
    (void)machine;
    uint8_t sectors[3 * SECTOR] = {0};
    struct file *file = NULL;
    SUCCEEDS(file_store(host, "file", bytes_of(sectors, sizeof sectors), &error));
    SUCCEEDS(file_open(host, "file", &file, &error));
    SUCCEEDS(
        file_write(file, 0, bytes_of(memset(sectors, 1, sizeof sectors), sizeof sectors), &error));
}

static void see_sectors(struct host *host, void *outcomes)
{
    *(uint64_t *)outcomes |=
        BIT(byte_of(host, "file", 0) + 2 * byte_of(host, "file", 1) + 4 * byte_of(host, "file", 2));
}

static void a_power_cut_keeps_any_subset_of_sectors(void **state)
{
    (void)state;
    assert_int_equal(outcomes_of(write_three_sectors, CRASH_POWER, see_sectors), 0xff);
    assert_int_equal(outcomes_of(write_three_sectors, CRASH_KILL, see_sectors), BIT(7));
}

static void change_two_names(struct host *host, void *machine)
{
    (void)machine;
    SUCCEEDS(file_store(host, "old", BYTES("\1"), &error));
    SUCCEEDS(file_store(host, "removed", BYTES("\1"), &error));
    SUCCEEDS(file_rename(host, "old", "new", &error));
    SUCCEEDS(file_remove(host, "removed", &error));
}

static void see_names(struct host *host, void *outcomes)
{
    assert_int_equal(byte_of(host, "old", 0) + byte_of(host, "new", 0), 1);
    *(uint64_t *)outcomes |= BIT(byte_of(host, "old", 0) + 2 * byte_of(host, "removed", 0));
}

static void a_power_cut_keeps_any_subset_of_name_changes(void **state)
{
    (void)state;
    assert_int_equal(outcomes_of(change_two_names, CRASH_POWER, see_names), 0xf);
    assert_int_equal(outcomes_of(change_two_names, CRASH_KILL, see_names), BIT(0));
}

static void crash_while_storing(struct host *host, void *machine)
{
    SUCCEEDS(file_store(host, "file", BYTES("\1"), &error));
    machine_arm_crash(machine, random_between(&host_loop(host, 0)->random, 1, 5), CRASH_POWER);
    SUCCEEDS(file_store(host, "file", BYTES("\2"), &error));
    fail_msg("the crash did not come");
}

static void see_file(struct host *host, void *outcomes)
{
    *(uint64_t *)outcomes |= BIT(byte_of(host, "file", 0));
}

static void an_armed_crash_leaves_a_stored_file_old_or_new(void **state)
{
    (void)state;
    assert_int_equal(outcomes_of(crash_while_storing, CRASH_POWER, see_file), BIT(1) | BIT(2));
}

static struct kv *open_store(struct host *host)
{
    struct kv *kv = NULL;
    SUCCEEDS(kv_open(host, "store", &(struct kv_options){MIB, MIB, NULL}, &kv, &error));
    return kv;
}

static void write_four_flush_one(struct host *host, void *machine)
{
    (void)machine;
    struct kv *kv = open_store(host);
    struct kv_batch *batch = kv_batch_create();
    for (uint8_t count = 1; count <= 4; count++) {
        kv_batch_put(batch, BYTES("count"), bytes_of(&count, 1));
        kv_write(kv, batch, KV_DISK);
        if (count == 1)
            kv_flush(kv);
    }
}

static void see_count(struct host *host, void *outcomes)
{
    SCOPED_ARENA(arena);
    struct bytes count = BYTES("\0");
    enum kv_result result =
        kv_get(open_store(host), NULL, KV_MEMORY, BYTES("count"), &arena, &count);
    *(uint64_t *)outcomes |= BIT(result == KV_WOULD_BLOCK ? 7 : count.data[0]);
}

static void the_store_keeps_any_prefix_and_sometimes_would_block(void **state)
{
    (void)state;
    assert_int_equal(outcomes_of(write_four_flush_one, CRASH_KILL, see_count), 0x1e | BIT(7));
}

static void fill_disk(struct host *host, void *machine)
{
    struct file *file = NULL;
    uint64_t free_bytes = 0;
    machine_set_free_bytes(machine, 5);
    SUCCEEDS(file_open(host, "file", &file, &error));
    SUCCEEDS(file_write(file, 0, BYTES("1234"), &error));
    SUCCEEDS(directory_free_bytes(host, ".", &free_bytes, &error));
    assert_int_equal(free_bytes, 1);
    assert_int_equal(file_write(file, 4, BYTES("56"), &error), -1);
    SUCCEEDS(file_write(file, 0, BYTES("12345"), &error));
    write_four_flush_one(host, machine);
}

static void a_full_disk_refuses_to_grow_until_it_is_wiped(void **state)
{
    (void)state;
    uint64_t outcomes = 0;
    struct world *world = world_create(1);
    struct machine *machine = machine_create(world, "node");
    assert_false(machine_start(machine, 1, fill_disk, machine));
    assert_non_null(strstr(machine_failure(machine), "No space left"));
    machine_wipe(machine);
    assert_true(machine_start(machine, 1, see_file, &outcomes));
    assert_int_equal(outcomes, BIT(0));
    world_destroy(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_power_cut_keeps_any_subset_of_sectors),
        cmocka_unit_test(a_power_cut_keeps_any_subset_of_name_changes),
        cmocka_unit_test(an_armed_crash_leaves_a_stored_file_old_or_new),
        cmocka_unit_test(the_store_keeps_any_prefix_and_sometimes_would_block),
        cmocka_unit_test(a_full_disk_refuses_to_grow_until_it_is_wiped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Which nodes may join a cluster, and which data directories a node may start from. */
#include "host/file.h"
#include "sim/scene.h"

static bool knows(size_t via, size_t node)
{
    return strstr(status(via), arena_format(&cluster->arena, "\"name\":\"%s\"", name(node)));
}

static void a_node_with_the_wrong_secret_is_refused_and_learns_nothing(void **state)
{
    (void)state;
    scene_create(3);
    scene_start();
    struct config *config = &cluster->nodes[A2].config;
    const char *secret = config->cluster_secret;
    config->cluster_secret = "another cluster's secret";
    restart(A2);
    run(3000);
    assert_false(knows(A1, A2));
    assert_false(knows(A2, A1));

    machine_crash(machine(A2), CRASH_KILL);
    config->cluster_secret = secret;
    scene_grow(4);
    assert_true(knows(A1, A2));
    assert_int_equal(hits(increment(A2)), 1);
}

static void a_node_of_another_cluster_is_refused_though_it_has_the_secret(void **state)
{
    (void)state;
    static const char *other_seeds[] = {"a2:2", "b2:2", "c2:2"};
    scene_create(6);
    for (size_t node = A2; node <= C2; node++)
        cluster->nodes[node].config.seeds = other_seeds;
    scene_start();

    /* While it misses a peer, it goes on asking its seeds, which are now the wrong ones. */
    machine_crash(machine(A2), CRASH_KILL);
    machine_crash(machine(B2), CRASH_KILL);
    cluster->nodes[A2].config.seeds = cluster->nodes[A1].config.seeds;
    restart(A2);
    run(3000);
    assert_false(knows(A1, A2));
    assert_false(knows(A2, A1));
    EXPECT(increment(A2), 400, "ResourceNotFoundException");
}

static struct holding before_the_stop;

/* c1 has data, and is down. */
static void start_and_stop(void)
{
    scene_create(3);
    scene_start();
    assert_int_equal(hits(increment(C1)), 1);
    MUST(invariants_settle(cluster));
    before_the_stop = holding(C1, partition_of(TABLE, 0).id);
    machine_crash(machine(C1), CRASH_KILL);
}

static void tamper(void (*change)(struct host *host, void *context), void *context)
{
    assert_true(machine_start(machine(C1), 1, change, context));
    machine_crash(machine(C1), CRASH_KILL);
}

static void assert_refused_untouched(const char *reason)
{
    uint64_t operations = machine_disk_operations(machine(C1));
    assert_false(cluster_start(cluster, C1));
    if (!strstr(machine_failure(machine(C1)), reason))
        fail_msg("it was refused because %s", machine_failure(machine(C1)));
    assert_int_equal(machine_disk_operations(machine(C1)), operations);
}

static void assert_returns_as_itself(void)
{
    restart(C1);
    isolate(C1);
    run(100);
    struct holding held = holding(C1, partition_of(TABLE, 0).id);
    assert_int_equal(held.replica, before_the_stop.replica);
    assert_int_equal(held.log.last_index, before_the_stop.log.last_index);
    network_heal(cluster->world);
    MUST(invariants_settle(cluster));
}

static void change_format(struct host *host, void *change)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(contents);
    struct error error;
    bool found = false;
    assert_int_equal(file_load(host, "/data/identity", &contents, &found, &error), 0);
    Pb__Identity *identity =
        message_unpack(&arena, &pb__identity__descriptor, buffer_bytes(&contents));
    identity->format_version += (uint32_t)(*(const int *)change);
    assert_int_equal(file_store(host, "/data/identity", message_pack(&arena, identity), &error), 0);
}

static void a_data_directory_of_a_newer_format_is_refused(void **state)
{
    (void)state;
    start_and_stop();
    tamper(change_format, &(int){1});
    assert_refused_untouched("upgrade it");
    tamper(change_format, &(int){-1});
    assert_returns_as_itself();
}

static void a_data_directory_of_another_zone_is_refused(void **state)
{
    (void)state;
    start_and_stop();
    cluster->nodes[C1].config.zone = "a";
    assert_refused_untouched("belongs to zone c, not a");
    cluster->nodes[C1].config.zone = "c";
    assert_returns_as_itself();
}

/* Copies of the files in one folder. */
struct folder {
    const char *path;
    size_t count;
    struct {
        const char *path;
        struct bytes contents;
    } files[16];
};

struct backup {
    struct folder folders[3];
    const char *lost; /* no path that starts with this is restored */
};

static void back_up(struct host *host, void *context)
{
    struct backup *backup = context;
    struct error error;
    WORLD_OUTSIDE();
    SCOPED_BUFFER(contents);
    for (struct folder *folder = backup->folders; folder < backup->folders + 3; folder++) {
        char **names = NULL;
        size_t count = 0;
        assert_int_equal(
            directory_list(host, folder->path, &cluster->arena, &names, &count, &error), 0);
        for (size_t i = 0; i < count; i++) {
            const char *path = arena_format(&cluster->arena, "%s/%s", folder->path, names[i]);
            bool found = false;
            if (file_load(host, path, &contents, &found, &error) < 0 || !found)
                continue; /* it is a folder */
            assert_true(folder->count < COUNT_OF(folder->files));
            folder->files[folder->count].path = path;
            folder->files[folder->count++].contents =
                arena_copy(&cluster->arena, buffer_bytes(&contents));
        }
    }
}

static bool is_lost(const struct backup *backup, const char *path)
{
    return bytes_start_with(bytes_of_text(path), bytes_of_text(backup->lost));
}

static void restore(struct host *host, void *context)
{
    const struct backup *backup = context;
    struct error error;
    for (const struct folder *folder = backup->folders; folder < backup->folders + 3; folder++) {
        if (!is_lost(backup, folder->path))
            assert_int_equal(directory_create(host, folder->path, &error), 0);
        for (size_t i = 0; i < folder->count; i++)
            if (!is_lost(backup, folder->files[i].path))
                assert_int_equal(
                    file_store(host, folder->files[i].path, folder->files[i].contents, &error), 0);
    }
}

static void a_data_directory_that_has_lost_a_part_is_refused(void **state)
{
    (void)state;
    static const char *const parts[] = {"/data/log", "/data/log/", "/data/store", "/data/identity"};
    start_and_stop();
    struct backup backup = {
        .folders = {{.path = "/data"}, {.path = "/data/log"}, {.path = "/data/store"}}};
    tamper(back_up, &backup);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        backup.lost = parts[i];
        machine_wipe(machine(C1));
        tamper(restore, &backup);
        assert_refused_untouched("has lost some of its files");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_node_with_the_wrong_secret_is_refused_and_learns_nothing),
        SCENE_TEST(a_node_of_another_cluster_is_refused_though_it_has_the_secret),
        SCENE_TEST(a_data_directory_of_a_newer_format_is_refused),
        SCENE_TEST(a_data_directory_of_another_zone_is_refused),
        SCENE_TEST(a_data_directory_that_has_lost_a_part_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

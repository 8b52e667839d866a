/* Under the workload, each participant of a split, a move and a repair crashes in each of the disk
 * operations that it makes meanwhile. The operation must end all the same, the clients' history
 * must be legal, and the cluster must come to rest.
 *
 * The catalog is on a1, b1 and c1, and the table's partition on a1, b2 and c1; a2 starts empty. */
#include "sim/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NODES = 5,
    STEP_MS = 10,
    TAIL_MS = 50, /* for the last of the clearing up */
    LONGEST_OUTAGE_MS = 900,
    PATIENCE_MS = 30000,
    EXIT_NO_CRASH = 77, /* the operation had fewer disk operations than that */
};

static const struct operation {
    const char *name;
    const char *table; /* whose partition it is about */
    enum {
        SPLIT,
        MOVE,   /* from a1 to a2 */
        REPAIR, /* of a1, for both groups */
    } kind;
    size_t coordinator, leader;
    uint64_t victims;
} operations[] = {
    {"split", TABLE, SPLIT, B1, B2, BIT(B1) | BIT(B2) | BIT(C1)},
    {"move", TABLE, MOVE, B1, B2, BIT(B1) | BIT(B2) | BIT(C1) | BIT(A1) | BIT(A2)},
    {"move_leader", TABLE, MOVE, B1, A1, BIT(B1) | BIT(B2) | BIT(C1) | BIT(A1) | BIT(A2)},
    {"move_catalog", CATALOG, MOVE, A1, B2, BIT(B1) | BIT(C1) | BIT(A1) | BIT(A2)},
    {"repair", TABLE, REPAIR, B1, B2, BIT(B1) | BIT(B2) | BIT(C1) | BIT(A2)},
};

/* One way for an operation to go. */
struct trial {
    const struct operation *operation;
    size_t victim;
    enum crash crash;
    uint64_t count;

    uint64_t partition;
    struct holding before; /* the victim's */
    struct sim_call *order;
    bool crashed;
    uint64_t restart_ms;
    struct watch watch;
};

/* Takes the cluster to the brink of the operation. */
static void prepare(const struct operation *operation)
{
    scene_create(NODES);
    cluster_set(cluster, "repair_after_s", operation->kind == REPAIR ? "2" : "600");
    cluster_set(cluster, "workers", "2"); /* so that a split's child goes to another worker */
    scene_start();
    fill(10, 2000);
    place(TABLE, A1, B2, C1, operation->leader);
    place(CATALOG, A1, B1, C1, operation->coordinator);
    cluster->workload_options.clients = 2;
    cluster->workload_options.registers = 2;
    cluster->workload_options.pause_ms = 60;
    MUST(cluster_start_workload(cluster));
    run(1000);
    if (operation->kind != REPAIR)
        return;
    machine_crash(machine(A1), CRASH_KILL);
    run(2000);
}

static bool has_left_a1(const char *table)
{
    struct placed placed;
    return cluster_partitions(cluster, table, &placed, 1) && !placed.busy &&
           placed.nodes[0] == A2 && !holding(A1, placed.id).replica;
}

static bool has_ended(const struct operation *operation)
{
    if (operation->kind == SPLIT)
        return partition_count() > 1;
    return has_left_a1(operation->table) && (operation->kind == MOVE || has_left_a1(CATALOG));
}

/* An order that was answered with 200 is never given again: the cluster must finish it. */
static void give_order(struct trial *trial)
{
    const struct sim_call *last = trial->order;
    if (trial->operation->kind == REPAIR || (last && (!last->done || last->http.status == 200)))
        return;
    size_t via = trial->victim == C1 ? B2 : C1;
    trial->order = trial->operation->kind == SPLIT ? order_split(via, trial->partition)
                                                   : order(via, "Move", trial->partition, A2);
}

/* A replica may have been discarded, but it never comes back without its vote. */
static void restart_victim(const struct trial *trial)
{
    restart(trial->victim);
    run(1);
    struct holding after = holding(trial->victim, trial->partition);
    const struct wal_state *before = &trial->before.log;
    if (after.replica == trial->before.replica && after.log.term <= before->term)
        assert_true(after.log.term == before->term && after.log.vote == before->vote);
}

static void step(struct trial *trial)
{
    run(STEP_MS);
    MUST(invariants_watch(cluster, &trial->watch));
    if (machine_is_up(machine(trial->victim)))
        return;
    assert_null(machine_failure(machine(trial->victim)));
    if (!trial->crashed)
        trial->restart_ms = now_ms() + random_mix(trial->count) % LONGEST_OUTAGE_MS;
    trial->crashed = true;
    if (now_ms() >= trial->restart_ms)
        restart_victim(trial);
}

static void play(struct trial *trial)
{
    const struct operation *operation = trial->operation;
    trial->partition = partition_of(operation->table, 0).id;
    trial->before = holding(trial->victim, trial->partition);
    assert_false(has_ended(operation));
    machine_arm_crash(machine(trial->victim), trial->count, trial->crash);
    for (uint64_t deadline_ms = now_ms() + PATIENCE_MS; !has_ended(operation); step(trial)) {
        assert_true(now_ms() < deadline_ms);
        give_order(trial);
    }
    for (uint64_t end_ms = now_ms() + TAIL_MS;
         now_ms() < end_ms || !machine_is_up(machine(trial->victim));)
        step(trial);
    machine_arm_crash(machine(trial->victim), 0, trial->crash);

    MUST(cluster_finish_workload(cluster));
    MUST(invariants_settle(cluster));
    MUST(invariants_watch(cluster, &trial->watch));
    for (size_t node = 0; node < NODES; node++)
        assert_int_equal(machine_is_up(machine(node)), node != A1 || operation->kind != REPAIR);
}

/* The whole world is in memory, so a child process is a copy of it to spoil. */
static int play_in_a_copy(struct trial trial)
{
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        play(&trial);
        _exit(trial.crashed ? EXIT_SUCCESS : EXIT_NO_CRASH);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

static void crash_at_each_disk_operation(struct trial trial)
{
    const char *how = trial.crash == CRASH_KILL ? "is killed" : "loses power";
    int status = EXIT_SUCCESS;
    while (status == EXIT_SUCCESS) {
        trial.count++;
        status = play_in_a_copy(trial);
    }
    if (status != EXIT_NO_CRASH)
        fail_msg("when %s %s in its disk operation %" PRIu64, name(trial.victim), how, trial.count);
    print_message("%s %s in each of %" PRIu64 " disk operations\n", name(trial.victim), how,
                  trial.count - 1);
    assert_true(trial.count > 2);
}

static void ends_whoever_crashes_and_whenever(void **state)
{
    const struct operation *operation = *state;
    prepare(operation);
    for (size_t victim = 0; victim < NODES; victim++)
        for (enum crash crash = 0; operation->victims & BIT(victim) && crash <= CRASH_POWER;
             crash++)
            crash_at_each_disk_operation(
                (struct trial){.operation = operation, .victim = victim, .crash = crash});
}

/* An argument picks operations by name, with * and ? as wildcards. */
int main(int count, char **arguments)
{
    struct CMUnitTest tests[COUNT_OF(operations)];
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        tests[i] = (struct CMUnitTest){operations[i].name, ends_whoever_crashes_and_whenever, NULL,
                                       scene_destroy, (void *)&operations[i]};
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

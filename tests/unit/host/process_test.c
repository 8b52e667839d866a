/* What only the real host does. */
#include "host/file.h"
#include "host/process.h"
#include "stage.h"

#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MORE_THAN_THREADS = 20
};

static struct error error;
static int signals_heard;

static void hear_signal(void *host, int number)
{
    static const int expected[] = {SIGHUP, SIGINT, SIGTERM};
    assert_int_equal(number, expected[signals_heard++]);
    if (number == SIGTERM)
        host_stop(host);
    else
        assert_int_equal(raise(expected[signals_heard]), 0);
}

static void raise_signals(struct host *host)
{
    host_on_signal(host, hear_signal, host);
    assert_int_equal(raise(SIGPIPE), 0);
    assert_int_equal(raise(SIGHUP), 0);
}

static void signals_reach_the_first_worker(void **state)
{
    (void)state;
    stage_run(raise_signals);
    assert_int_equal(signals_heard, 3);
}

static sem_t gate;
static struct job bulk_jobs[MORE_THAN_THREADS], read_job;
static size_t jobs_done;

static void wait_at_gate(struct job *job)
{
    (void)job;
    sem_wait(&gate);
    sem_post(&gate);
}

static void open_gate(struct job *job)
{
    (void)job;
    sem_post(&gate);
}

static void count_done(struct job *job)
{
    if (++jobs_done == MORE_THAN_THREADS + 1)
        host_stop(loop_host(job->loop));
}

static void clog_bulk_lane(struct host *host)
{
    for (size_t i = 0; i < MORE_THAN_THREADS; i++)
        loop_offload(host_loop(host, 0), LANE_BULK, &bulk_jobs[i], wait_at_gate, count_done);
    loop_offload(host_loop(host, 0), LANE_READ, &read_job, open_gate, count_done);
}

static void a_clogged_lane_delays_no_other(void **state)
{
    (void)state;
    assert_int_equal(sem_init(&gate, 0, 0), 0);
    stage_run(clog_bulk_lane);
    assert_int_equal(jobs_done, MORE_THAN_THREADS + 1);
}

static void a_lock_lasts_as_long_as_its_host(void **state)
{
    (void)state;
    struct host *first = host_create("first", 1);
    struct host *second = host_create("second", 1);
    assert_int_equal(directory_lock(first, stage_path("."), &error), 0);
    assert_int_equal(directory_lock(second, stage_path("."), &error), -1);
    assert_non_null(strstr(error.message, "in use by another process"));
    host_destroy(first);
    assert_int_equal(directory_lock(second, stage_path("."), &error), 0);
    host_destroy(second);
}

static void check_modes(struct host *host)
{
    struct stat status;
    umask(0);
    assert_int_equal(directory_create(host, stage_path("data"), &error), 0);
    assert_int_equal(close(creat(stage_path("data/secret.new"), 0666)), 0);
    assert_int_equal(file_store(host, stage_path("data/secret"), BYTES("x"), &error), 0);
    assert_int_equal(stat(stage_path("data"), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
    assert_int_equal(stat(stage_path("data/secret"), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void files_are_private(void **state)
{
    (void)state;
    stage_act(check_modes);
}

static void load_too_much(struct host *host)
{
    SCOPED_BUFFER(contents);
    bool found = false;
    assert_int_equal(file_store(host, stage_path("large"), NO_BYTES, &error), 0);
    assert_int_equal(truncate(stage_path("large"), (off_t)GIB), 0);
    assert_int_equal(file_load(host, stage_path("large"), &contents, &found, &error), -1);
    assert_non_null(strstr(error.message, "larger than 16 MiB"));
}

static void a_large_file_is_not_loaded(void **state)
{
    (void)state;
    stage_act(load_too_much);
}

static void a_failure_is_logged_on_one_line_and_ends_the_process(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        host_fail(host_create("node-1", 1), "%s", "a\nb\033[0m \302\233 \303\251");
    }
    int status = 0;
    char line[200] = {0};
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FAILURE);
    assert_true(read(ends[0], line, sizeof line - 1) > 0);
    assert_string_equal(line + strlen("2000-01-01T00:00:00.000"),
                        "Z node-1 error: a\\x0ab\\x1b[0m \\x9b \303\251\n");
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(signals_reach_the_first_worker),
        STAGE_TEST(a_clogged_lane_delays_no_other),
        STAGE_TEST(a_lock_lasts_as_long_as_its_host),
        STAGE_TEST(files_are_private),
        STAGE_TEST(a_large_file_is_not_loaded),
        STAGE_TEST(a_failure_is_logged_on_one_line_and_ends_the_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

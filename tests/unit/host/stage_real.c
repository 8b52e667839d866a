#include "base/arena.h"
#include "host/process.h"
#include "stage.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static struct arena arena;
static char *directory;

int stage_set_up(void **state)
{
    (void)state;
    directory = mkdtemp(arena_format(&arena, "%s/stator-test-XXXXXX", P_tmpdir));
    return directory ? 0 : -1;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int stage_tear_down(void **state)
{
    (void)state;
    int result = nftw(directory, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    arena_free(&arena);
    return result;
}

const char *stage_path(const char *name)
{
    return arena_format(&arena, "%s/%s", directory, name);
}

const char *stage_address(unsigned port)
{
    return arena_format(&arena, "127.0.0.1:%u", port);
}

unsigned stage_free_port(void)
{
    return 0;
}

void stage_run(void (*start)(struct host *host))
{
    struct host *host = host_create("test", STAGE_WORKERS);
    start(host);
    host_run(host);
    host_destroy(host);
}

void stage_finish(struct host *host)
{
    host_stop(host);
}

void stage_act(void (*act)(struct host *host))
{
    assert_int_equal(fflush(NULL), 0);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1); /* or the child would go on to the next test */
        struct host *host = host_create("test", STAGE_WORKERS);
        act(host);
        host_destroy(host);
        exit(EXIT_SUCCESS);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

void stage_crash(struct host *host)
{
    (void)host;
    _exit(EXIT_SUCCESS);
}

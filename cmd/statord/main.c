/* One node of a Stator cluster. */
#include "host/process.h"
#include "node/node.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

enum {
    EXIT_USAGE = 2,
    FULL_DISK_PAUSE_S = 1,
};

static const char usage[] = "Usage: statord --config FILE\n"
                            "\n"
                            "Runs one node of a Stator cluster, until SIGINT or SIGTERM.\n"
                            "\n"
                            "  --config FILE  The node's settings\n"
                            "  --version      Print the version\n"
                            "  --help         Print this text\n";

/* All that lives as long as the process. */
struct daemon {
    struct arena arena;
    struct config config;
    struct host *host;
    struct node *node;
};

/* Exits unless the arguments name a configuration file. */
static const char *parse_arguments(int count, char **arguments)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'},
        {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *path = NULL;
    int option = 0;
    while ((option = getopt_long(count, arguments, "h", options, NULL)) == 'c')
        path = optarg;
    if (option == 'h' || option == 'v') {
        fputs(option == 'h' ? usage : "statord " STATOR_VERSION "\n", stdout);
        exit(EXIT_SUCCESS);
    }
    if (option != -1 || !path || optind < count) {
        fputs(usage, stderr);
        exit(EXIT_USAGE);
    }
    return path;
}

static void on_signal(void *owner, int number)
{
    struct host *host = owner;
    if (number == SIGHUP) {
        host_log(host, SEVERITY_INFO, "ignoring SIGHUP: restart the node to change its settings");
        return;
    }
    host_log(host, SEVERITY_INFO, "stopping on SIG%s", sigabbrev_np(number));
    host_stop(host);
}

static int start(struct daemon *daemon, const char *path, char **arguments, struct error *error)
{
    /* The file says what kind of host the node needs, so another one reads it. */
    struct host *reader = host_create("statord", 1);
    int result = config_load(reader, path, &daemon->arena, &daemon->config, error);
    host_destroy(reader);
    TRY(result);

    uint64_t workers = daemon->config.workers ? daemon->config.workers : host_core_count();
    daemon->host = host_create(daemon->config.name, (unsigned)MIN(workers, CONFIG_WORKERS_MAX));
    host_allow_restart(daemon->host, arguments);
    host_on_signal(daemon->host, on_signal, daemon->host);
    return node_start(daemon->host, &daemon->config, &daemon->node, error);
}

static _Noreturn void await_space(struct host *host, const struct error *error)
{
    (void)signal(SIGINT, SIG_DFL); /* no loop runs to hear these */
    (void)signal(SIGTERM, SIG_DFL);
    sleep(FULL_DISK_PAUSE_S);
    host_restart(host, error->message);
}

/* A node is crash-only: no exit handler may run beside the threads that it leaves behind. */
int main(int count, char **arguments)
{
    static struct daemon daemon;
    struct error error;
    if (start(&daemon, parse_arguments(count, arguments), arguments, &error) < 0) {
        if (error.type == ERROR_DISK_FULL && daemon.host)
            await_space(daemon.host, &error);
        fprintf(stderr, "statord: %s\n", error.message);
        _exit(EXIT_FAILURE);
    }
    host_run(daemon.host);
#ifdef __SANITIZE_ADDRESS__
    __lsan_do_leak_check();
#endif
    _exit(EXIT_SUCCESS);
}

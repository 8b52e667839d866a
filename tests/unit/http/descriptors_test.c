/* The server on real sockets, in a process that may open few files. */
#include "host/process.h"
#include "http/server.h"
#include "stage.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FILE_LIMIT = 200,
    CLIENT_COUNT = 300,
    SPARE_FILES = 60, /* half of the limit, less the surplus and what the host itself has open */
    HUNG_MS = 20000,
};

/* Ends the process, with a status that says whether files can still be opened. */
static void open_files(void *owner, struct http_request *request)
{
    (void)owner, (void)request;
    for (size_t i = 0; i < SPARE_FILES; i++)
        if (open("/dev/null", O_RDONLY) < 0)
            _exit(1);
    _exit(0);
}

static void serve(unsigned port, int ready)
{
    struct http_server *server = NULL;
    struct error error;
    alarm(2 * HUNG_MS / 1000);
    INVARIANT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FILE_LIMIT, FILE_LIMIT}) == 0);
    struct host *host = host_create("test", STAGE_WORKERS);
    INVARIANT(http_server_open(host, stage_address(port), open_files, NULL, &server, &error) == 0);
    close(ready);
    host_run(host);
}

/* Bound but not listening, so that only a server can share the port. */
static int reserve_port(struct sockaddr_in *address)
{
    int holder = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t size = sizeof *address;
    assert_true(holder >= 0);
    SUCCEEDS(setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)));
    SUCCEEDS(bind(holder, (struct sockaddr *)address, size));
    SUCCEEDS(getsockname(holder, (struct sockaddr *)address, &size));
    return holder;
}

static void idle_connections_leave_the_node_descriptors_for_its_files(void **state)
{
    (void)state;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int holder = reserve_port(&address);
    int ready[2];
    SUCCEEDS(pipe(ready));
    pid_t child = fork();
    if (child == 0)
        serve(ntohs(address.sin_port), ready[1]);
    close(ready[1]);
    SUCCEEDS(read(ready[0], &(char){0}, 1));

    int clients[CLIENT_COUNT];
    for (size_t i = 0; i < CLIENT_COUNT; i++) {
        clients[i] = socket(AF_INET, SOCK_STREAM, 0);
        SUCCEEDS(connect(clients[i], (struct sockaddr *)&address, sizeof address));
    }
    struct pollfd last = {clients[CLIENT_COUNT - 1], POLLIN, 0};
    assert_int_equal(poll(&last, 1, HUNG_MS), 1); /* it has been closed */
    struct bytes request = BYTES("GET / HTTP/1.1\r\n\r\n");
    assert_int_equal(write(clients[0], request.data, request.size), request.size);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);

    for (size_t i = 0; i < CLIENT_COUNT; i++)
        close(clients[i]);
    close(ready[0]);
    close(holder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(idle_connections_leave_the_node_descriptors_for_its_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

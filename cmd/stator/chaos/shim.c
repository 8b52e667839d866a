/* Stands between a node and the C library. Other libraries' constructors may call in before ours
 * has run, so the real work is done by bare system calls. */
#include "shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Gives a function of ours the name of the one that it replaces. */
#define REPLACES(name) __asm__(name)

enum {
    STALL_POLL_US = 2000
};

static struct shim_control idle;
static struct shim_control *control = &idle;
static int (*fast_clock)(clockid_t, struct timespec *);

__attribute__((constructor)) static void attach(void)
{
    const char *path = getenv(SHIM_VARIABLE);
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *block = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (block == MAP_FAILED)
        abort();
    close(file);
    fast_clock = dlsym(RTLD_NEXT, "clock_gettime");
    control = block;
    control->starts++;
}

int shim_clock(clockid_t clock, struct timespec *now) REPLACES("clock_gettime");
int shim_clock(clockid_t clock, struct timespec *now)
{
    int result = fast_clock ? fast_clock(clock, now) : (int)syscall(SYS_clock_gettime, clock, now);
    if (result == 0 && clock == CLOCK_REALTIME)
        now->tv_sec += control->clock_offset_s;
    return result;
}

static int sync_with(long call, int file)
{
    while (control->syncs == SYNCS_STALL)
        usleep(STALL_POLL_US);
    if (control->syncs != SYNCS_FAIL)
        return (int)syscall(call, file);
    control->failed_a_sync = true;
    errno = EIO;
    return -1;
}

int shim_sync(int file) REPLACES("fsync");
int shim_sync(int file)
{
    return sync_with(SYS_fsync, file);
}

int shim_sync_data(int file) REPLACES("fdatasync");
int shim_sync_data(int file)
{
    return sync_with(SYS_fdatasync, file);
}

/* A direct write would reach the image at once, and survive a power cut without a sync. A real
 * drive holds it in a volatile cache, for which the page cache stands in here. */
int shim_control_file(int file, int command, ...) REPLACES("fcntl64");
int shim_control_file(int file, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    long argument = va_arg(arguments, long);
    va_end(arguments);
    return (int)syscall(SYS_fcntl, file, command,
                        command == F_SETFL ? argument & ~O_DIRECT : argument);
}

int shim_connect(int socket, const struct sockaddr_in *address, socklen_t size) REPLACES("connect");
int shim_connect(int socket, const struct sockaddr_in *address, socklen_t size)
{
    if (size == sizeof *address && address->sin_family == AF_INET &&
        address->sin_addr.s_addr == htonl(INADDR_LOOPBACK)) {
        for (size_t i = 0; i < SHIM_DETOURS_MAX; i++) {
            if (control->detours[i].from != ntohs(address->sin_port))
                continue;
            struct sockaddr_in detour = *address;
            detour.sin_port = htons(control->detours[i].to);
            return (int)syscall(SYS_connect, socket, &detour, size);
        }
    }
    return (int)syscall(SYS_connect, socket, address, size);
}

/* How the log and the store stop a node, and tell it first if the reason is damage. */
#pragma once

#include "base/error.h"
#include "host/host.h"

struct alarm {
    /* From any thread, just before the process ends. It may block. */
    void (*damaged)(struct alarm *alarm, const char *cause);
};

/* `alarm` may be NULL. */
static inline _Noreturn void alarm_fail(struct alarm *alarm, struct host *host,
                                        const struct error *error)
{
    if (alarm && error->type == ERROR_DAMAGED)
        alarm->damaged(alarm, error->message);
    host_fail(host, "%s", error->message);
}

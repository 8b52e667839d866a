/* Where a contract suite plays: on the real host, or on a simulated one. Each suite is linked once
 * with each, which holds the twins to the behaviour of what they stand for. */
#pragma once

#include "host/host.h"
#include "unit.h"

enum {
    STAGE_WORKERS = 2
};

#define SUCCEEDS(call) assert_int_equal(call, 0)

/* Each test has an empty directory of its own. */
int stage_set_up(void **state);
int stage_tear_down(void **state);
#define STAGE_TEST(name) cmocka_unit_test_setup_teardown(name, stage_set_up, stage_tear_down)

/* A path in that directory, and an address to listen on. Valid until the test ends. */
const char *stage_path(const char *name);
const char *stage_address(unsigned port);
/* What to pass to stage_address to get a port that is free. */
unsigned stage_free_port(void);

/* Runs `start` in a new host, and then its loops until stage_finish. */
void stage_run(void (*start)(struct host *host));
void stage_finish(struct host *host);

/* Runs `act`, which may block, in a process of its own. It forks, so it is not for a program that
 * has connected a stream: that leaves threads running. */
void stage_act(void (*act)(struct host *host));
/* Ends that process without warning. */
_Noreturn void stage_crash(struct host *host);

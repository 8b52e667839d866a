/* Making routers, and what operators ask of them. See router.h for the rules of calls. */
#pragma once

#include "placement/placement.h"
#include "placement/survey.h"
#include "router/router.h"

/* One for all of a node's routers. */
struct acknowledged *acknowledged_create(void);
struct router *router_create(struct placement *placement, struct acknowledged *acknowledged);
struct placement *router_placement(const struct router *router);

struct order_reply {
    const Pb__Failure *failure;
    const Pb__CoordinatorAnswer *answer; /* if there is no failure */
};

/* Asks the coordinator, and waits until this router's catalog is as new as the answer. */
void router_order(const struct caller *caller, const Pb__CoordinatorRequest *request,
                  struct order_reply *reply);

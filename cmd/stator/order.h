/* An order to the coordinator, and the wait until the status shows that it was carried out. */
#pragma once

#include "stator/endpoint.h"

/* Starts as {.invocation = ...}; the order_add calls fill the request. */
struct order {
    struct invocation *invocation;
    yyjson_mut_doc *request;
    struct endpoint endpoint;
    yyjson_val *answer;
};

#define NO_WAIT_OPTION "no-wait", NULL, "Return once the order is recorded"

void order_add_text(struct order *order, const char *member, const char *text);
/* From the operand PARTITION. */
int order_add_partition(struct order *order, unsigned *partition, struct error *error);
/* A refusal's reason becomes the error. */
int order_send(struct order *order, const char *operation, struct error *error);

struct progress {
    bool done;
    const char *text;
};

/* Judges a status that already shows the order. Fails if it will not be carried out. */
typedef int order_judge(const void *goal, struct arena *arena, yyjson_val *status,
                        struct progress *progress, struct error *error);

/* Prints the progress until it is done, for as long as that takes; with NO_WAIT_OPTION, once. */
int order_await(struct order *order, order_judge *judge, const void *goal, struct error *error);

/* Whether `node`, an element of "nodes", has this name or id. */
bool node_is_called(yyjson_val *node, const char *name);

#include "stator/order.h"

#include "base/buffer.h"
#include "stator/columns.h"
#include "stator/json.h"

#include <limits.h>
#include <unistd.h>

enum {
    SHORTEST_PAUSE_US = 50 * 1000,
    LONGEST_PAUSE_US = 10 * 1000 * 1000,
    PAUSE_FACTOR = 10, /* times what the status took, so that waiting is no load on the node */
    LINE_PAUSE_US = 1000 * 1000,
};

static yyjson_mut_doc *request_of(struct order *order)
{
    if (!order->request)
        order->request = json_new_object(&order->invocation->arena);
    return order->request;
}

void order_add_text(struct order *order, const char *member, const char *text)
{
    yyjson_mut_doc *request = request_of(order);
    yyjson_mut_obj_add_str(request, request->root, member, text);
}

int order_add_partition(struct order *order, unsigned *partition, struct error *error)
{
    TRY(argument_number(order->invocation, "PARTITION", 0, UINT_MAX, partition, error));
    yyjson_mut_doc *request = request_of(order);
    yyjson_mut_obj_add_uint(request, request->root, "Partition", *partition);
    return 0;
}

int order_send(struct order *order, const char *operation, struct error *error)
{
    struct invocation *invocation = order->invocation;
    TRY(endpoint_find(invocation, &order->endpoint, error));
    return endpoint_call(invocation, &order->endpoint, operation,
                         json_write(&invocation->arena, request_of(order)), &order->answer, error);
}

/* Leaves the progress without a text if the node has yet to hear of the order. */
static int look(const struct order *order, struct invocation *poll, order_judge *judge,
                const void *goal, struct progress *progress, struct error *error)
{
    yyjson_val *status = NULL;
    struct error cause;
    if (endpoint_call(poll, &order->endpoint, "Stator.Status", BYTES("{}"), &status, &cause) < 0)
        return error_set(error, cause.type, "the order stands, but cannot be followed: %s",
                         cause.message);
    if (json_number(status, "version") < json_number(order->answer, "Version"))
        return 0;
    return judge(goal, &poll->arena, status, progress, error);
}

int order_await(struct order *order, order_judge *judge, const void *goal, struct error *error)
{
    struct host *host = order->invocation->host;
    bool waits = !argument_text(order->invocation, "no-wait", NULL);
    SCOPED_BUFFER(shown);
    for (uint64_t next_line_us = 0;;) {
        struct invocation poll = {.host = host};
        struct progress progress = {0};
        uint64_t began_us = host_monotonic_us(host);
        int result = look(order, &poll, judge, goal, &progress, error);
        uint64_t now_us = host_monotonic_us(host);
        struct bytes text = progress.text ? bytes_of_text(progress.text) : NO_BYTES;
        if (text.size && !bytes_equal(text, buffer_bytes(&shown)) &&
            (progress.done || now_us >= next_line_us)) {
            puts(printable(&poll.arena, text));
            fflush(stdout);
            buffer_set(&shown, text);
            next_line_us = now_us + LINE_PAUSE_US;
        }
        arena_free(&poll.arena);
        if (result < 0 || progress.done || (!waits && text.size))
            return result;
        usleep((unsigned)MIN(SHORTEST_PAUSE_US + (now_us - began_us) * PAUSE_FACTOR,
                             LONGEST_PAUSE_US));
    }
}

bool node_is_called(yyjson_val *node, const char *name)
{
    return strcmp(json_text(node, "name", ""), name) == 0 ||
           strcmp(json_text(node, "id", ""), name) == 0;
}

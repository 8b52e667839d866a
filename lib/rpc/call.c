/* Requests that wait for an answer on the link that carried them, directly or through a third node.
 */
#include "rpc/internal.h"

#include "base/memory.h"

/* The link that the call now waits on, or NULL if it cannot be sent. */
static struct link *call_begin(struct rpc *rpc, struct call *call, struct flow *flow)
{
    call->answer = NULL;
    call->outcome = CALL_UNSENT;
    struct link *link = peers_link(rpc, call->via ? call->via : call->node, call->group);
    call->crowded =
        link && (call->kind == RPC_PARTITION ? link_is_crowded(link) : link_is_congested(link));
    if (!link || call->crowded)
        return NULL;
    call->id = ++rpc->last_id;
    call->flow = flow;
    flow_hold(flow);
    map_put(&rpc->calls, call->id, call);
    list_push(&link->calls, &call->waiting);
    return link;
}

void rpc_call(struct rpc *rpc, struct call *call, const void *request, struct flow *flow)
{
    struct link *link = call_begin(rpc, call, flow);
    if (!link)
        return;
    if (!call->via) {
        link_send(link, call->kind, call->group, call->id, request);
        return;
    }
    SCOPED_ARENA(arena);
    Pb__Relay relay = PB__RELAY__INIT;
    relay.node = call->node;
    relay.kind = call->kind;
    relay.payload = to_field(message_pack(&arena, request));
    relay.patience_ms = (uint32_t)(MAX(call->deadline_ms, rpc->loop->now_ms) - rpc->loop->now_ms);
    link_send(link, RPC_RELAY, call->group, call->id, &relay);
}

static void call_end(struct rpc *rpc, struct call *call, void *answer)
{
    map_remove(&rpc->calls, call->id);
    list_remove(&call->waiting);
    call->answer = answer;
    call->outcome = answer ? CALL_ANSWERED : CALL_UNKNOWN;
    flow_release(call->flow);
}

void calls_expire(struct link *link, uint64_t now_ms)
{
    LIST_EACH (call, &link->calls, struct call, waiting)
        if (call->deadline_ms <= now_ms)
            call_end(link->rpc, call, NULL);
}

/* A call that is passed on. It has no type of answer: that goes back as it came. */
struct relay {
    struct flow flow;
    struct rpc *rpc;
    struct rpc_sender sender;
    Pb__Relay *request;
    struct call call;
};

static void pass_back(const struct relay *relay, enum rpc_kind kind, struct bytes payload)
{
    struct link *link = map_get(&relay->rpc->links, relay->sender.link);
    if (link && link_is_congested(link)) /* the caller takes it for lost */
        link_send_packed(link, RPC_NO_ANSWER, 0, relay->sender.call, NO_BYTES);
    else if (link)
        link_send_packed(link, kind, 0, relay->sender.call, payload);
}

/* NULL if the call has ended, now or before. */
static struct call *call_awaiting(struct link *link, uint64_t id, size_t answer_bytes)
{
    struct call *call = map_get(&link->rpc->calls, id);
    if (!call || call->waiting.list != &link->calls)
        return NULL;
    if (!call->has_room || call->has_room(call, answer_bytes))
        return call;
    call->crowded = true;
    call_end(link->rpc, call, NULL);
    return NULL;
}

void call_answered(struct link *link, uint64_t id, const struct bytes *payload)
{
    struct call *call = call_awaiting(link, id, payload ? payload->size : 0);
    if (!call)
        return;
    void *answer = NULL;
    if (payload && call->answer_type) {
        answer = message_unpack(call->arena, call->answer_type, *payload);
    } else if (payload) {
        answer = CONTAINER_OF(call, struct relay, call);
        pass_back(answer, RPC_ANSWER, *payload);
    }
    call_end(link->rpc, call, answer);
}

static void free_gift(void *gift)
{
    arena_free(&((struct gift *)gift)->arena);
}

void call_given(struct link *link, uint64_t id, struct gift *gift)
{
    struct call *call = call_awaiting(link, id, gift->bytes);
    if (!call) {
        free_gift(gift);
        return;
    }
    arena_on_free(call->arena, free_gift, gift);
    call_end(link->rpc, call, gift->answer);
}

static int pass_on(struct flow *flow)
{
    struct relay *relay = CONTAINER_OF(flow, struct relay, flow);
    struct call *call = &relay->call;
    struct link *link = call_begin(relay->rpc, call, flow);
    if (link)
        link_send_packed(link, call->kind, call->group, call->id,
                         from_field(relay->request->payload));
    return FLOW_DONE;
}

static const struct flow_step relay_steps[] = {{"pass on", pass_on, BIT(FLOW_DONE)}};

static void relay_done(struct flow *flow)
{
    struct relay *relay = CONTAINER_OF(flow, struct relay, flow);
    if (relay->call.outcome != CALL_ANSWERED)
        pass_back(relay, RPC_NO_ANSWER, NO_BYTES);
    message_free(relay->request);
    memory_free(relay);
}

void call_relay(void *owner, const struct rpc_message *message)
{
    struct rpc *rpc = owner;
    Pb__Relay *request = message_unpack_owned(&pb__relay__descriptor, message->payload);
    if (!request || request->node == rpc_self(rpc) ||
        (request->kind != RPC_PARTITION && request->kind != RPC_COORDINATOR)) {
        message_free(request);
        return;
    }
    struct relay *relay = NEW(struct relay);
    *relay = (struct relay){
        .rpc = rpc,
        .sender = message->sender,
        .request = request,
        .call = {.node = request->node,
                 .group = message->group,
                 .kind = request->kind,
                 .deadline_ms = rpc->loop->now_ms + request->patience_ms},
    };
    flow_start(&relay->flow, rpc->loop, relay_steps, relay_done);
}

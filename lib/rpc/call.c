/* Requests that wait for an answer on the link that carried them. */
#include "rpc/internal.h"

void rpc_call(struct rpc *rpc, struct call *call, const void *request, struct flow *flow)
{
    call->answer = NULL;
    call->outcome = CALL_UNSENT;
    struct link *link = peers_link(rpc, call->node, call->group);
    if (!link || link_is_congested(link))
        return;
    call->id = ++rpc->last_id;
    call->flow = flow;
    flow_hold(flow);
    map_put(&rpc->calls, call->id, call);
    list_push(&link->calls, &call->waiting);
    link_send(link, call->kind, call->group, call->id, request);
}

static void call_end(struct rpc *rpc, struct call *call, void *answer)
{
    map_remove(&rpc->calls, call->id);
    list_remove(&call->waiting);
    call->answer = answer;
    call->outcome = answer ? CALL_ANSWERED : CALL_UNKNOWN;
    flow_release(call->flow);
}

void call_answered(struct link *link, uint64_t id, struct bytes payload)
{
    struct call *call = map_get(&link->rpc->calls, id);
    if (call && call->waiting.list == &link->calls)
        call_end(link->rpc, call, message_unpack(call->arena, call->answer_type, payload));
}

void calls_expire(struct link *link, uint64_t now_ms)
{
    LIST_EACH (call, &link->calls, struct call, waiting)
        if (call->deadline_ms <= now_ms)
            call_end(link->rpc, call, NULL);
}

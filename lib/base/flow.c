#include "base/flow.h"

static void run_steps(struct task *task)
{
    struct flow *flow = CONTAINER_OF(task, struct flow, task);
    while (flow->next != FLOW_DONE && flow->next != FLOW_FAILED) {
        const struct flow_step *step = &flow->steps[flow->next];
        flow->holds++; /* an operation that completes at once must not schedule us again */
        flow->next = step->run(flow);
        INVARIANT(flow->next == FLOW_FAILED || (step->successors & BIT(flow->next)));
        if (--flow->holds)
            return;
    }
    flow->done(flow);
}

void flow_start(struct flow *flow, struct loop *loop, const struct flow_step *steps,
                void (*done)(struct flow *))
{
    *flow = (struct flow){.loop = loop, .steps = steps, .done = done};
    loop_defer(loop, LOOP_SOON, &flow->task, run_steps);
}

void flow_hold(struct flow *flow)
{
    flow->holds++;
}

void flow_release(struct flow *flow)
{
    INVARIANT(flow->holds > 0);
    if (--flow->holds == 0)
        loop_defer(flow->loop, LOOP_SOON, &flow->task, run_steps);
}

static void sleep_ended(struct timer *timer)
{
    flow_release(CONTAINER_OF(timer, struct flow, timer));
}

void flow_sleep(struct flow *flow, uint64_t delay_ms)
{
    INVARIANT(!timer_is_running(&flow->timer));
    flow_hold(flow);
    timer_start(flow->loop, &flow->timer, delay_ms, sleep_ended);
}

void flow_wake(struct flow *flow)
{
    if (!timer_is_running(&flow->timer))
        return;
    timer_stop(flow->loop, &flow->timer);
    flow_release(flow);
}

void flow_cancel(struct flow *flow)
{
    flow->cancelled = true;
    flow_wake(flow);
}

#include "stream/pump.h"

static void post_batch(struct pump *pump)
{
    pump_hold_up(pump, 1000, "not written yet");
}

const struct sink trigger_sink = {post_batch, .reads_stream = true};

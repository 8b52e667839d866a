/* POSTs a partition's stream to a trigger's target, one batch at a time, and the same records again
 * until the target takes them or they are trimmed. Writers never wait for it. */
#include "stream/pump.h"

#include "base/memory.h"
#include "http/url.h"
#include "item/key.h"
#include "stream/label.h"
#include "stream/record.h"
#include "stream/trigger_answer.h"

enum {
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 30000,
    PAYLOAD_BYTES_MAX = 6000000, /* Lambda's, each way */
};

#define EVENT_END "]}"

/* The pump's memory. A trigger's definition never changes. */
struct target {
    struct arena arena;
    struct http_url url;
    struct http_client *client;
    const char *table;
    Pb__Trigger *trigger;
    Pb__Position next; /* of a row that has been delivered in part */
    uint64_t pause_ms; /* after the latest failure; 0 after a success */
    uint64_t retry_ms; /* on the loop's clock */
};

struct batch {
    struct http_call call;
    Pb__Position *positions; /* of its records, and then of the one after them */
    size_t count;
};

static const Pb__Trigger *trigger_in(const Pb__Schema *schema, uint64_t id)
{
    size_t place = 0;
    while (schema->triggers[place]->id != id) /* a trigger's feed goes when it does */
        place++;
    return schema->triggers[place];
}

/* NULL if the pump has been held up. */
static struct target *target_create(struct pump *pump)
{
    const Pb__ReplicaState *state = replica_state(post_replica(pump->post));
    const Pb__Trigger *trigger = trigger_in(state->schema, pump->feed);
    const Pb__Table *table =
        post_table(pump->post, key_table_id(from_field(state->start)), &pump->arena);
    struct target made = {0};
    struct error error;
    if (!table) {
        pump_hold_up(pump, FIRST_PAUSE_MS, "this node's catalog does not have the table");
    } else if (http_url_parse(&made.arena, bytes_of_text(trigger->url), &made.url, &error) < 0) {
        pump_hold_up(pump, LONGEST_PAUSE_MS, "%.160s", error.message); /* a newer node took it */
        arena_free(&made.arena);
    } else {
        made.client = http_client_create(pump->flow.loop, made.url.address, NULL);
        http_client_secure(made.client, made.url.tls);
        made.table = arena_text(&made.arena, bytes_of_text(table->name));
        made.trigger = message_copy(&made.arena, trigger);
        pump->row_limit = trigger->batch_size;
        *(struct target *)(pump->memory = NEW(struct target)) = made;
    }
    return pump->memory;
}

static void forget(struct pump *pump)
{
    struct target *target = pump->memory;
    if (!target)
        return;
    http_client_destroy(target->client);
    arena_free(&target->arena);
    memory_free(target);
}

/* Returns false once the batch is full. A batch has the records of one stream and one shard. */
static bool add_row(struct pump *pump, struct batch *batch, const struct row *row,
                    struct record_origin *origin, struct buffer *event)
{
    const struct target *target = pump->memory;
    SCOPED_ARENA(arena);
    const Pb__Changes *changes = message_unpack(&arena, &pb__changes__descriptor, row->value);
    struct lane_place place = lane_place_of(row->key);
    Pb__Position position = sequence_lowest(place.shard_ms);
    position.index = place.index;
    position.offset = place.index == target->next.index ? target->next.offset : 0;
    for (; position.offset < changes->n_changes; position.offset++) {
        const Pb__Change *change = changes->changes[position.offset];
        batch->positions[batch->count] = position;
        if (batch->count == target->trigger->batch_size ||
            place.shard_ms != batch->positions[0].shard_ms)
            return false;
        size_t size = event->size;
        if (batch->count) {
            buffer_add_byte(event, ',');
        } else {
            pump->note.oldest_ms = change->time_ms;
            origin->event_source_arn =
                stream_arn(&pump->arena, pump->post->readers->options->arn_prefix, target->table,
                           change->stream_ms);
        }
        record_write_json(event, origin, &position, change);
        if (batch->count && event->size + strlen(EVENT_END) > PAYLOAD_BYTES_MAX) {
            event->size = size;
            return false;
        }
        batch->count++;
    }
    position.index++;
    position.offset = 0;
    batch->positions[batch->count] = position;
    return true;
}

static void post_batch(struct pump *pump)
{
    const struct target *target = pump->memory ? pump->memory : target_create(pump);
    uint64_t now_ms = pump->flow.loop->now_ms;
    if (!target)
        return;
    if (now_ms < target->retry_ms) { /* the pump woke in order to commit */
        pump->pause_ms = target->retry_ms - now_ms;
        return;
    }
    struct batch *batch = pump->delivery = ARENA_NEW(&pump->arena, struct batch);
    batch->positions =
        arena_take(&pump->arena, ((size_t)target->trigger->batch_size + 1) * sizeof(Pb__Position));
    struct record_origin origin = {pump->post->readers->options->region, pump->post->partition,
                                   NULL};
    SCOPED_BUFFER(event);
    buffer_add(&event, BYTES("{\"Records\":["));
    for (size_t i = 0; i < pump->run.count; i++)
        if (!add_row(pump, batch, &pump->run.rows[i], &origin, &event))
            break;
    buffer_add(&event, BYTES(EVENT_END));
    batch->call = (struct http_call){.path = target->url.path,
                                     .body = buffer_bytes(&event),
                                     .timeout_ms = target->trigger->timeout_s * UINT64_C(1000),
                                     .answer_bytes_max = PAYLOAD_BYTES_MAX};
    http_client_call(target->client, &pump->flow, &pump->arena, &batch->call);
}

static void conclude(struct pump *pump)
{
    const struct batch *batch = pump->delivery;
    struct target *target = pump->memory;
    if (!batch)
        return;
    struct judgement judgement =
        trigger_judge(&pump->arena, &batch->call, batch->positions, batch->count);
    target->next = batch->positions[judgement.accepted];
    while (pump->delivered < pump->run.count &&
           lane_place_of(pump->run.rows[pump->delivered].key).index < target->next.index)
        pump->delivered++;
    if (judgement.accepted) {
        target->pause_ms = 0;
        pump->note.error[0] = '\0';
    }
    if (!judgement.reason)
        return;
    struct loop *loop = pump->flow.loop;
    target->pause_ms = MIN(MAX(2 * target->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    /* At random, so that a target that is back is not met by all partitions at once. */
    pump_hold_up(pump, random_between(&loop->random, target->pause_ms / 2, target->pause_ms), "%s",
                 judgement.reason);
    target->retry_ms = loop->now_ms + pump->pause_ms;
}

const struct sink trigger_sink = {post_batch, conclude, forget, .reads_stream = true};

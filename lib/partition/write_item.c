/* A put, update or delete of one item, with all that follows from it. */
#include "partition/write.h"

#include "item/key.h"
#include "partition/effects.h"
#include "partition/evaluate.h"

struct item_write {
    struct write write;
    struct touch touches[2]; /* the item, and with a local index, the size of its collection */
    struct write_outcome outcome;
};

static void fail(struct item_write *job, enum error_type type, const char *message)
{
    Pb__WriteResult *result = &job->outcome.result;
    result->failure = message_new(&job->write.visit->arena, &pb__failure__descriptor);
    result->failure->type = type;
    result->failure->message = (char *)message;
    result->item = to_field(NO_BYTES);
    job->outcome.changes = false;
}

static uint64_t collection_bytes(const struct item_write *job)
{
    struct bytes stored = job->touches[1].value;
    return job->write.touch_count > 1 && stored.size
               ? load_big_endian(stored.data, sizeof(uint64_t))
               : 0;
}

static void add_effects(struct replica *replica, struct item_write *job)
{
    struct arena *arena = &job->write.visit->arena;
    struct item_change change = {job->touches[0].key, job->touches[0].value, job->outcome.item,
                                 host_wall_ms(loop_host(replica->replicas->loop)),
                                 job->write.visit->request->write->expired_by_s != 0};
    struct effects effects;
    effects_of(arena, replica->state->schema, &change, &effects);
    bool sized = job->write.touch_count > 1;
    uint64_t bytes = collection_bytes(job) + (uint64_t)effects.collection_bytes_change;
    if (sized && effects.collection_bytes_change > 0 &&
        bytes > replica->replicas->storage->limits.collection_bytes) {
        fail(job, ERROR_COLLECTION_TOO_LARGE, "Collection size exceeded.");
        return;
    }
    if (protobuf_c_message_get_packed_size(&effects.entry.base) + job->outcome.item.size +
            job->outcome.result.item.len >
        WRITE_BYTES_MAX) {
        fail(job, ERROR_VALIDATION,
             "The item and its copies in the table's indexes are too large for one write");
        return;
    }
    write_add(&job->write, &effects.entry);
    job->outcome.result.indexes = effects.units;
    job->outcome.result.n_indexes = effects.unit_count;
    if (sized) {
        uint8_t *size = arena_take(arena, sizeof bytes);
        store_big_endian(size, bytes, sizeof bytes);
        touch_change(&job->touches[1], bytes ? bytes_of(size, sizeof bytes) : NO_BYTES);
    }
}

static Pb__PartitionAnswer__Status evaluate(struct replica *replica, struct write *write)
{
    struct item_write *job = CONTAINER_OF(write, struct item_write, write);
    struct visit *visit = write->visit;
    const Pb__Write *request = visit->request->write;
    const Pb__Schema *schema = replica->state->schema;
    struct touch *item = &job->touches[0];
    if (replica->state->progress->backlog_bytes > replica->replicas->storage->limits.backlog_bytes)
        return PB__PARTITION_ANSWER__STATUS__BEHIND;
    struct write_outcome *outcome = &job->outcome;
    evaluate_write(&visit->arena, schema, request, item->value, outcome);
    if (request->expired_by_s && !expiry_is_due(schema->expiry, item->value, request->expired_by_s))
        outcome->changes = false;
    if (outcome->changes && effects_exist(schema))
        add_effects(replica, job);
    /* The item that it saw may belong to an earlier write, which is answered and freed first. */
    if (outcome->result.item.len)
        outcome->result.item =
            to_field(arena_copy(&visit->arena, from_field(outcome->result.item)));
    if (outcome->changes)
        touch_change(item, outcome->item);
    outcome->result.collection_bytes = collection_bytes(job);
    load_count(replica, &replica->write_units, outcome->result.write_units, item->key);
    visit->answer.write = &outcome->result;
    return PB__PARTITION_ANSWER__STATUS__DONE;
}

void write_item_start(struct visit *visit)
{
    const Pb__Write *request = visit->request->write;
    struct bytes key = from_field(request->key);
    const struct replica *replica = visit_holder(visit, key, false);
    if (!replica) {
        visit_answer(visit);
        return;
    }
    struct item_write *job = ARENA_NEW(&visit->arena, struct item_write);
    job->write = (struct write){visit,
                                job->touches,
                                1,
                                {key, key},
                                request->kind != PB__WRITE__KIND__DELETE,
                                .evaluate = evaluate};
    job->touches[0].key = key;
    if (schema_has_local_index(replica->state->schema))
        job->touches[job->write.touch_count++].key = space_key(
            &visit->arena, SPACE_COLLECTIONS, key_collection(replica->state->schema->key, key));
    write_submit(&job->write);
}

/* A partition's part in transactions. Each phase is one write in the leader's pipeline, so it is
 * atomic, and ordered with all other writes.
 *
 * An attempt commits only by COMMIT at its primary, and only while it started after the partition's
 * floor. Whoever wants to cancel it there raises the floor. So a mark is taken off without a commit
 * only by its own router, or once a commit has become impossible; and no clock has to be right. */
#include "partition/slot.h"

#include "item/capacity.h"
#include "item/item.h"
#include "item/sites.h"
#include "partition/archives.h"

struct phase {
    struct write write;
    const Pb__Transact *request;
    struct slot *slots;
    size_t count;
    size_t got_bytes, condition_work;
    struct touch *receipt;
    Pb__TransactResult result;
};

static struct phase *phase_of(struct write *write)
{
    return CONTAINER_OF(write, struct phase, write);
}

static struct arena *arena_of(const struct phase *phase)
{
    return &phase->write.visit->arena;
}

static Pb__PartitionAnswer__Status conclude(struct phase *phase,
                                            Pb__TransactResult__Verdict verdict)
{
    phase->result.verdict = verdict;
    phase->write.visit->answer.transact = &phase->result;
    return PB__PARTITION_ANSWER__STATUS__DONE;
}

static Pb__Receipt *stored_receipt(const struct phase *phase, const struct touch *touch)
{
    return touch->value.size
               ? message_unpack(arena_of(phase), &pb__receipt__descriptor, touch->value)
               : NULL;
}

static void store_receipt(const struct replica *replica, struct phase *phase, Pb__Receipt receipt)
{
    receipt.index = replica->state->progress->applied_index;
    touch_change(phase->receipt, message_pack(arena_of(phase), &receipt));
}

static uint64_t floor_of(const struct replica *replica)
{
    return MAX(replica->state->floor_ms, replica->writes.floor_ms);
}

static bool is_own(const Pb__Mark *mark, const Pb__Attempt *attempt)
{
    return mark && bytes_equal(from_field(mark->attempt->id), from_field(attempt->id));
}

static void take_mark_off(struct replica *replica, struct slot *slot, const Pb__Mark *mark)
{
    marks_count_off(&replica->writes.marks, mark);
    touch_change(slot->mark, NO_BYTES);
}

/* The earlier waits and the later gives way, so that nobody waits in a circle, or for ever. */
static Pb__ActionResult__Conflict conflict_with(const Pb__Mark *mark, const Pb__Attempt *attempt)
{
    if (!mark || is_own(mark, attempt))
        return PB__ACTION_RESULT__CONFLICT__NONE;
    if (bytes_equal(from_field(mark->attempt->receipt_key), from_field(attempt->receipt_key)))
        return PB__ACTION_RESULT__CONFLICT__SAME_TOKEN;
    return attempt->priority < mark->attempt->priority ? PB__ACTION_RESULT__CONFLICT__WAIT
                                                       : PB__ACTION_RESULT__CONFLICT__GIVE_WAY;
}

/* Returns how many bytes the action would add to the entry. */
static size_t evaluate_action(struct replica *replica, struct phase *phase, size_t place)
{
    struct arena *arena = arena_of(phase);
    struct slot *slot = &phase->slots[place];
    const Pb__Action *action = phase->request->actions[place];
    Pb__ActionResult *result = phase->result.results[place] =
        message_new(arena, &pb__action_result__descriptor);
    result->conflict = conflict_with(slot_mark(slot), phase->request->attempt);
    slot->outcome = (struct write_outcome){.result = PB__WRITE_RESULT__INIT};
    if (result->conflict)
        return 0;
    result->write = &slot->outcome.result;
    if (action->get) {
        result->get = ARENA_NEW(arena, Pb__GetResult);
        if (!evaluate_get(arena, action->get, slot->item->value, result->get,
                          &replicas_turn(replica->replicas)->read_work))
            slot_fail(slot, ERROR_INTERNAL, "The stored item is in an unknown format");
        /* Past the limit only sizes are sent, from which the router refuses the whole. */
        phase->got_bytes += result->get->item_bytes;
        struct bytes item =
            phase->got_bytes <= TRANSACTION_SIZE_MAX ? from_field(result->get->item) : NO_BYTES;
        result->get->item = to_field(arena_copy(arena, item));
        uint64_t halves = 2 * (uint64_t)capacity_read_halves(result->get->item_bytes, true);
        load_count(replica, &(struct served){.halves = halves, .key = slot->item->key});
        return result->get->item.len;
    }
    evaluate_write(arena, replica->state->schema, action->write, slot->item->value, &slot->outcome);
    phase->condition_work += slot->outcome.condition_work;
    size_t bytes = slot_plan(slot, replica, true, false);
    if (bytes > WRITE_BYTES_MAX) {
        slot_fail(slot, ERROR_VALIDATION, TOO_LARGE_TO_WRITE);
        bytes = 0;
    }
    slot_settle(slot, replica);
    return bytes;
}

/* Evaluates as many as fit in an entry, and in a turn. Returns whether they all passed. */
static bool evaluate_actions(struct replica *replica, struct phase *phase)
{
    Pb__TransactResult *result = &phase->result;
    result->results = ARENA_ARRAY(arena_of(phase), Pb__ActionResult *, phase->count);
    bool passed = true;
    for (size_t bytes = 0; result->taken < phase->count && phase->condition_work <= TURN_WORK_MAX;
         result->n_results = ++result->taken) {
        bytes += evaluate_action(replica, phase, result->taken);
        if (result->taken && bytes > WRITE_BYTES_MAX)
            break;
        passed &= !result->results[result->taken]->conflict &&
                  !phase->slots[result->taken].outcome.result.failure;
    }
    return passed;
}

/* A transaction has a stamp if any of its partitions is archived: one for all its changes, above
 * that of each mark. So a cut has all of them or none. */
static uint64_t stamp_above(struct replica *replica, uint64_t stamp)
{
    return stamp || archives_exist(replica->state) ? writes_stamp(replica, stamp) : 0;
}

/* Items that are free are marked even if others are not, so that a wide transaction gets its turn.
 */
static Pb__PartitionAnswer__Status evaluate_prepare(struct replica *replica, struct write *write)
{
    struct phase *phase = phase_of(write);
    if (sites_is_closed(replica->state->schema))
        return PB__PARTITION_ANSWER__STATUS__DROPPED;
    if (writes_are_behind(replica))
        return PB__PARTITION_ANSWER__STATUS__BEHIND;
    bool passed = evaluate_actions(replica, phase);
    phase->result.stamp = stamp_above(replica, 0);
    for (size_t i = 0; i < phase->result.taken; i++) {
        struct slot *slot = &phase->slots[i];
        if (phase->result.results[i]->conflict || slot->outcome.result.failure ||
            slot->mark->value.size)
            continue;
        Pb__Mark mark = PB__MARK__INIT;
        mark.attempt = phase->request->attempt;
        mark.stamp = phase->result.stamp;
        mark.writes = slot->outcome.writes;
        mark.changes = slot->outcome.changes;
        mark.item = to_field(mark.changes ? slot->outcome.item : NO_BYTES);
        marks_count_on(&replica->writes.marks, &mark);
        touch_change(slot->mark, message_pack(arena_of(phase), &mark));
    }
    return conclude(phase, passed ? PB__TRANSACT_RESULT__VERDICT__DONE
                                  : PB__TRANSACT_RESULT__VERDICT__REFUSED);
}

static Pb__PartitionAnswer__Status evaluate_commit(struct replica *replica, struct write *write)
{
    struct phase *phase = phase_of(write);
    const Pb__Transact *request = phase->request;
    bool tries = request->phase == PB__TRANSACT__PHASE__TRY;
    if (replica->writes.marks.closing_index)
        return PB__PARTITION_ANSWER__STATUS__LATER;
    phase->result.receipt = stored_receipt(phase, phase->receipt);
    phase->result.floor_ms = floor_of(replica);
    if (phase->result.receipt)
        return conclude(phase, PB__TRANSACT_RESULT__VERDICT__REPEATED);
    if (sites_is_closed(replica->state->schema))
        return PB__PARTITION_ANSWER__STATUS__DROPPED;
    if (!tries && request->attempt->started_ms <= floor_of(replica))
        return conclude(phase, PB__TRANSACT_RESULT__VERDICT__TOO_OLD);
    if (!tries && writes_are_behind(replica))
        return PB__PARTITION_ANSWER__STATUS__BEHIND;
    bool passed = evaluate_actions(replica, phase);
    if (phase->result.taken < request->n_actions)
        return conclude(phase, PB__TRANSACT_RESULT__VERDICT__TOO_WIDE);
    if (!passed || tries)
        return conclude(phase, passed ? PB__TRANSACT_RESULT__VERDICT__DONE
                                      : PB__TRANSACT_RESULT__VERDICT__REFUSED);
    phase->result.stamp = stamp_above(replica, request->stamp);
    for (struct slot *slot = phase->slots; slot < phase->slots + phase->count; slot++) {
        const Pb__Mark *mark = slot_mark(slot);
        slot_apply(slot, replica, phase->result.stamp);
        if (mark)
            take_mark_off(replica, slot, mark);
    }
    /* A read leaves nothing that a repeat could do twice, and its marks go the same way in any
     * case. */
    if (request->actions[0]->write) {
        Pb__Receipt receipt = PB__RECEIPT__INIT;
        receipt.attempt = request->attempt->id;
        receipt.digest = request->digest;
        receipt.stamp = phase->result.stamp;
        receipt.marked_keys = request->keys;
        receipt.n_marked_keys = request->n_keys;
        store_receipt(replica, phase, receipt);
    }
    return conclude(phase, PB__TRANSACT_RESULT__VERDICT__DONE);
}

static Pb__PartitionAnswer__Status evaluate_finish(struct replica *replica, struct write *write)
{
    struct phase *phase = phase_of(write);
    replica->writes.clock = MAX(replica->writes.clock, phase->request->stamp);
    for (size_t bytes = 0; phase->result.taken < phase->count; phase->result.taken++) {
        struct slot *slot = &phase->slots[phase->result.taken];
        const Pb__Mark *mark = slot_mark(slot);
        if (!is_own(mark, phase->request->attempt))
            continue;
        bool commits = phase->request->commits;
        slot->outcome =
            (struct write_outcome){commits && mark->writes, commits && mark->changes,
                                   mark->changes ? from_field(mark->item) : slot->item->value,
                                   .result = PB__WRITE_RESULT__INIT};
        bytes += slot_plan(slot, replica, false, false);
        if (phase->result.taken && bytes > WRITE_BYTES_MAX)
            break;
        /* No base begins while a mark from before the archive is left, so any new stamp will do. */
        slot_apply(slot, replica, mark->stamp ? phase->request->stamp : 0);
        take_mark_off(replica, slot, mark);
    }
    return conclude(phase, PB__TRANSACT_RESULT__VERDICT__DONE);
}

static Pb__PartitionAnswer__Status evaluate_inquiry(struct replica *replica, struct write *write)
{
    struct phase *phase = phase_of(write);
    const Pb__Attempt *attempt = phase->request->attempt;
    const Pb__Receipt *receipt = stored_receipt(phase, phase->receipt);
    if (receipt && bytes_equal(from_field(receipt->attempt), from_field(attempt->id))) {
        phase->result.stamp = receipt->stamp;
        return conclude(phase, PB__TRANSACT_RESULT__VERDICT__DONE);
    }
    if (attempt->started_ms > floor_of(replica)) {
        replica->writes.floor_ms = attempt->started_ms;
        Pb__Entry entry = PB__ENTRY__INIT;
        entry.floors_ms = &replica->writes.floor_ms;
        entry.n_floors_ms = 1;
        write_add(write, &entry);
    }
    return conclude(phase, PB__TRANSACT_RESULT__VERDICT__REFUSED);
}

static Pb__PartitionAnswer__Status evaluate_claim(struct replica *replica, struct write *write)
{
    struct phase *phase = phase_of(write);
    const Pb__Receipt *claimed = stored_receipt(phase, phase->receipt);
    load_count(replica, &(struct served){.writes = true, .halves = 2, .key = write->keys.start});
    if (claimed && !bytes_equal(from_field(claimed->digest), from_field(phase->request->digest)))
        return conclude(phase, PB__TRANSACT_RESULT__VERDICT__REFUSED);
    Pb__Receipt claim = PB__RECEIPT__INIT;
    claim.digest = phase->request->digest;
    if (!claimed)
        store_receipt(replica, phase, claim);
    return conclude(phase, PB__TRANSACT_RESULT__VERDICT__DONE);
}

static Pb__PartitionAnswer__Status evaluate_forget(struct replica *replica, struct write *write)
{
    (void)replica;
    struct phase *phase = phase_of(write);
    for (; phase->result.taken < write->touch_count; phase->result.taken++) {
        struct touch *touch = &write->touches[phase->result.taken];
        const Pb__Receipt *receipt = stored_receipt(phase, touch);
        if (receipt && receipt->index < phase->request->before_index)
            touch_change(touch, NO_BYTES);
    }
    return conclude(phase, PB__TRANSACT_RESULT__VERDICT__DONE);
}

static const struct {
    Pb__PartitionAnswer__Status (*evaluate)(struct replica *replica, struct write *write);
    bool on_actions, on_keys, on_receipt;
} phases[] = {
    [PB__TRANSACT__PHASE__CLAIM] = {evaluate_claim, .on_receipt = true},
    [PB__TRANSACT__PHASE__PREPARE] = {evaluate_prepare, .on_actions = true},
    [PB__TRANSACT__PHASE__COMMIT] = {evaluate_commit, .on_actions = true, .on_receipt = true},
    [PB__TRANSACT__PHASE__TRY] = {evaluate_commit, .on_actions = true, .on_receipt = true},
    [PB__TRANSACT__PHASE__FINISH] = {evaluate_finish, .on_keys = true},
    [PB__TRANSACT__PHASE__INQUIRE] = {evaluate_inquiry, .on_receipt = true},
    [PB__TRANSACT__PHASE__FORGET] = {evaluate_forget, .on_keys = true},
};

static size_t key_count(const Pb__Transact *request)
{
    return phases[request->phase].on_actions ? request->n_actions
           : phases[request->phase].on_keys  ? request->n_keys
                                             : 0;
}

static struct bytes key_at(const Pb__Transact *request, size_t place)
{
    return phases[request->phase].on_actions ? action_key(request->actions[place])
                                             : from_field(request->keys[place]);
}

static bool is_sound(const Pb__Transact *request)
{
    if ((size_t)request->phase >= COUNT_OF(phases) || !request->attempt)
        return false;
    for (size_t i = 0; i < key_count(request); i++)
        if (!key_at(request, i).size ||
            (i && bytes_compare(key_at(request, i - 1), key_at(request, i)) >= 0))
            return false;
    bool has_keys = phases[request->phase].on_actions || phases[request->phase].on_keys;
    return (!has_keys || key_count(request)) &&
           (!phases[request->phase].on_receipt || request->attempt->receipt_key.len);
}

/* The first write of a transaction in this partition says that it has marks and receipts from now
 * on. */
static Pb__PartitionAnswer__Status evaluate(struct replica *replica, struct write *write)
{
    const struct phase *phase = phase_of(write);
    if (phase->count && slot_is_stale(phase->slots, replica))
        return PB__PARTITION_ANSWER__STATUS__LATER;
    struct turn *turn = replicas_turn(replica->replicas);
    if (phases[phase->request->phase].on_actions && turn->condition_work > TURN_WORK_MAX)
        return PB__PARTITION_ANSWER__STATUS__OVERLOADED;
    Pb__PartitionAnswer__Status status = phases[phase->request->phase].evaluate(replica, write);
    turn->condition_work += phase->condition_work;
    if (status == PB__PARTITION_ANSWER__STATUS__DONE && !replica->state->transacts) {
        Pb__Entry entry = PB__ENTRY__INIT;
        entry.transacts = true;
        write_add(write, &entry);
    }
    return status;
}

static void open_rows(struct phase *phase, const struct replica *replica)
{
    const Pb__Transact *request = phase->request;
    struct write *write = &phase->write;
    struct range own = state_range(replica->state);
    for (size_t i = 0; i < key_count(request) && range_holds(own, key_at(request, i)); i++) {
        if (request->phase == PB__TRANSACT__PHASE__FORGET) {
            write->keys.end = key_at(request, i);
            write_touch(write, space_key(arena_of(phase), SPACE_RECEIPTS, write->keys.end));
        } else {
            slot_open(&phase->slots[i], write, replica, key_at(request, i),
                      i ? &phase->slots[i - 1] : NULL);
            phase->count++;
        }
    }
    if (!phases[request->phase].on_receipt)
        return;
    struct bytes receipt_key = from_field(request->attempt->receipt_key);
    phase->receipt = write_touch(write, space_key(arena_of(phase), SPACE_RECEIPTS, receipt_key));
    if (bytes_compare(receipt_key, write->keys.end) > 0)
        write->keys.end = receipt_key;
}

void transact_start(struct visit *visit)
{
    const Pb__Transact *request = visit->request->transact;
    if (!is_sound(request)) {
        visit_end(visit, PB__PARTITION_ANSWER__STATUS__UNREADABLE);
        return;
    }
    struct bytes first =
        key_count(request) ? key_at(request, 0) : from_field(request->attempt->receipt_key);
    struct replica *replica = visit_holder(visit, first, false);
    if (!replica) {
        visit_answer(visit);
        return;
    }
    replica->writes.transacts |= replica_reign(replica) != 0;
    struct phase *phase = ARENA_NEW(&visit->arena, struct phase);
    phase->request = request;
    phase->result = (Pb__TransactResult)PB__TRANSACT_RESULT__INIT;
    phase->slots = ARENA_ARRAY(&visit->arena, struct slot, key_count(request));
    phase->write = (struct write){
        visit,
        ARENA_ARRAY(&visit->arena, struct touch, TOUCHES_A_SLOT * key_count(request) + 1),
        .keys = {first, first},
        .grows = phases[request->phase].on_actions && request->actions[0]->write,
        .repeatable = phases[request->phase].on_actions && !request->actions[0]->write,
        .evaluate = evaluate,
    };
    open_rows(phase, replica);
    write_submit(&phase->write);
}

/* Applying entries to a store, and the table of who may use which keys. */
#include "partition/state.h"

#include "base/memory.h"
#include "consensus/consensus.h"
#include "sim/world/world.h"
#include "unit.h"

#define RANGE(start, end) ((struct range){BYTES(start), BYTES(end)})

/* Partition 5, from "b" to "y", inside a simulated process, whose end frees everything. */
static struct {
    struct arena arena;
    struct kv *kv;
    struct kv_batch *batch;
    Pb__ReplicaState *state;
} replica;

static void open_replica(struct host *host)
{
    struct error error;
    replica.arena = (struct arena){0};
    assert_int_equal(
        kv_open(host, "store", &(struct kv_options){MIB, MIB, NULL}, &replica.kv, &error), 0);
    replica.batch = kv_batch_create();
    Pb__ReplicaState state = PB__REPLICA_STATE__INIT;
    state.partition = 5;
    state.replica = 2;
    state.start = to_field(BYTES("b"));
    state.end = to_field(BYTES("y"));
    state.lowest_term = 3;
    state.membership = message_new(&replica.arena, &pb__membership__descriptor);
    state.progress = message_new(&replica.arena, &pb__progress__descriptor);
    replica.state = message_copy_owned(&state);
    state_put(replica.batch, &state);
}

static void run_story(struct host *host, void *story)
{
    open_replica(host);
    (*(void (**)(void))story)();
}

static void inside_a_process(void **story)
{
    struct world *world = world_create(1);
    assert_true(machine_start(machine_create(world, "node"), 1, run_story, *story));
    world_destroy(world);
}

static Pb__ReplicaState **load_states(size_t expected_count)
{
    assert_int_equal(kv_write(replica.kv, replica.batch, KV_DISK), KV_OK);
    Pb__ReplicaState **states = NULL;
    size_t count = 0;
    struct error error;
    assert_int_equal(state_load_all(replica.kv, &states, &count, &error), 0);
    assert_int_equal(count, expected_count);
    return states;
}

/* Applies the next entry, of term 4, and checks that a restart would find the same state. */
static Pb__ReplicaState **apply(enum entry_type type, const void *message, size_t state_count)
{
    struct arena *arena = &replica.arena;
    struct bytes data = message ? message_pack(arena, message) : NO_BYTES;
    struct transition transition;
    state_apply(arena, replica.batch, replica.state, replica.state->progress->applied_index + 1,
                &(struct wal_entry){4, (uint8_t)type, data.size, data.data}, (struct hold_back){0},
                &transition);
    state_advance(&replica.state, &transition);
    Pb__ReplicaState **states = load_states(state_count);
    assert_true(bytes_equal(message_pack(arena, states[0]), message_pack(arena, replica.state)));
    return states;
}

static void write_row(const char *key, const char *value, int64_t count_change,
                      int64_t bytes_change)
{
    Pb__Row row = PB__ROW__INIT;
    row.key = to_field(bytes_of_text(key));
    row.value = to_field(bytes_of_text(value));
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.n_rows = 1;
    entry.rows = (Pb__Row *[]){&row};
    entry.count_change = count_change;
    entry.bytes_change = bytes_change;
    apply(ENTRY_COMMAND, &entry, 1);
}

static const char *stored(const char *key)
{
    struct bytes value;
    return kv_get(replica.kv, NULL, KV_DISK, bytes_of_text(key), &replica.arena, &value) == KV_OK
               ? arena_text(&replica.arena, value)
               : "absent";
}

static void assert_progress(const Pb__ReplicaState *state, uint64_t index, uint64_t term,
                            uint64_t item_count, uint64_t item_bytes)
{
    assert_int_equal(state->progress->applied_index, index);
    assert_int_equal(state->progress->applied_term, term);
    assert_int_equal(state->progress->item_count, item_count);
    assert_int_equal(state->progress->item_bytes, item_bytes);
}

static void rows_and_totals_follow_the_entries(void)
{
    write_row("c", "one", 1, 30);
    write_row("d", "two", 1, 50);
    write_row("c", "", -1, -30);
    apply(ENTRY_BARRIER, NULL, 1);
    assert_string_equal(stored("c"), "absent");
    assert_string_equal(stored("d"), "two");
    assert_progress(replica.state, 4, 4, 1, 50);
}

static void a_split_shares_out_the_range_and_the_totals_and_moves_no_row(void)
{
    write_row("c", "one", 1, 30);
    write_row("p", "two", 1, 50);
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.split = message_new(&replica.arena, &pb__split__descriptor);
    *entry.split = (Pb__Split){entry.split->base, 8, to_field(BYTES("m")), 1, .item_bytes = 50};
    const Pb__ReplicaState *child = apply(ENTRY_COMMAND, &entry, 2)[1];

    assert_true(bytes_equal(from_field(replica.state->end), BYTES("m")));
    assert_int_equal(replica.state->last_child, 8);
    assert_progress(replica.state, 3, 4, 1, 30);
    assert_int_equal(child->partition, 8);
    assert_true(bytes_equal(from_field(child->start), BYTES("m")));
    assert_true(bytes_equal(from_field(child->end), BYTES("y")));
    assert_progress(child, 3, 1, 1, 50);
    assert_int_equal(child->membership_index, 3);
    assert_int_equal(child->lowest_term, 0);
    assert_string_equal(stored("p"), "two");
}

static void a_membership_and_a_drop_are_kept_through_later_entries(void)
{
    Pb__Membership membership = PB__MEMBERSHIP__INIT;
    membership.generation = 9;
    apply(ENTRY_BARRIER, NULL, 1);
    apply(ENTRY_MEMBERSHIP, &membership, 1);
    Pb__Entry entry = PB__ENTRY__INIT;
    entry.drop = true;
    apply(ENTRY_COMMAND, &entry, 1);
    apply(ENTRY_BARRIER, NULL, 1);
    assert_int_equal(replica.state->membership->generation, 9);
    assert_int_equal(replica.state->membership_index, 2);
    assert_true(replica.state->dropped);
}

static void a_removal_leaves_a_marker_and_then_nothing_but_the_neighbours(void)
{
    write_row("b", "own", 1, 30);
    kv_batch_put(replica.batch, BYTES("y"), BYTES("next"));
    state_mark_removed(replica.batch, replica.state);
    assert_true(load_states(1)[0]->removed);
    assert_string_equal(stored("b"), "own"); /* a range that may come back is not discarded */
    replica.state->dropped = true;
    state_mark_removed(replica.batch, replica.state);
    assert_true(load_states(1)[0]->removed);
    assert_string_equal(stored("b"), "absent");
    assert_string_equal(stored("y"), "next");
    state_delete_marker(replica.batch, replica.state);
    load_states(0);
}

static void a_damaged_state_is_refused(void)
{
    kv_batch_put(replica.batch, state_key(&replica.arena, 6), BYTES("\xff\xff"));
    assert_int_equal(kv_write(replica.kv, replica.batch, KV_DISK), KV_OK);
    Pb__ReplicaState **states = NULL;
    size_t count = 0;
    struct error error;
    assert_true(state_load_all(replica.kv, &states, &count, &error) < 0);
}

static void reservations_may_touch_but_never_overlap(void)
{
    const struct {
        struct range range;
        bool vacant;
    } cases[] = {
        {RANGE("a", "d"), true},  {RANGE("g", "m"), true},   {RANGE("p", "z"), true},
        {RANGE("d", "g"), false}, {RANGE("a", "da"), false}, {RANGE("fz", "h"), false},
        {RANGE("e", "f"), false}, {RANGE("a", "z"), false},  {RANGE("h", "n"), false},
    };
    struct storage storage = {.lock = PTHREAD_MUTEX_INITIALIZER};
    assert_true(storage_reserve(&storage, RANGE("m", "p")));
    assert_true(storage_reserve(&storage, RANGE("d", "g")));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(storage_reserve(&storage, cases[i].range), cases[i].vacant);
        if (cases[i].vacant)
            storage_release(&storage, cases[i].range);
    }
}

static void the_halves_of_a_divided_reservation_are_released_apart(void)
{
    struct storage storage = {.lock = PTHREAD_MUTEX_INITIALIZER};
    assert_true(storage_reserve(&storage, RANGE("a", "z")));
    storage_divide(&storage, BYTES("m"));
    assert_false(storage_reserve(&storage, RANGE("m", "n")));
    storage_release(&storage, RANGE("a", "m"));
    assert_false(storage_reserve(&storage, RANGE("a", "ma")));
    assert_true(storage_reserve(&storage, RANGE("a", "m")));
    storage_release(&storage, RANGE("m", "z"));
    assert_true(storage_reserve(&storage, RANGE("m", "n")));
}

#define STORY(story)                                                                               \
    {                                                                                              \
        #story, inside_a_process, .initial_state = (void (*[])(void))                              \
        {                                                                                          \
            story                                                                                  \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(rows_and_totals_follow_the_entries),
        STORY(a_split_shares_out_the_range_and_the_totals_and_moves_no_row),
        STORY(a_membership_and_a_drop_are_kept_through_later_entries),
        STORY(a_removal_leaves_a_marker_and_then_nothing_but_the_neighbours),
        STORY(a_damaged_state_is_refused),
        STORY(reservations_may_touch_but_never_overlap),
        STORY(the_halves_of_a_divided_reservation_are_released_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

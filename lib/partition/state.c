/* The rows are `table id 0 (8) | partition (8) | 's' for the state or 't' for the progress`. */
#include "partition/state.h"

#include "base/memory.h"
#include "consensus/consensus.h"

enum {
    PARTITION_AT = 8,
    KIND_AT = 16,
    KEY_SIZE = 17,
    STATE_ROW = 's',
    PROGRESS_ROW = 't',
};

const Pb__Member *membership_find(const Pb__Membership *membership, uint64_t node)
{
    for (size_t i = 0; membership && i < membership->n_members; i++)
        if (membership->members[i]->node == node)
            return membership->members[i];
    return NULL;
}

static struct bytes row_key(uint8_t key[KEY_SIZE], uint64_t partition, uint8_t kind)
{
    store_big_endian(key, 0, PARTITION_AT);
    store_big_endian(key + PARTITION_AT, partition, KIND_AT - PARTITION_AT);
    key[KIND_AT] = kind;
    return bytes_of(key, KEY_SIZE);
}

struct bytes state_key(struct arena *arena, uint64_t partition)
{
    return row_key(arena_take(arena, KEY_SIZE), partition, STATE_ROW);
}

void state_put(struct kv_batch *batch, const Pb__ReplicaState *state)
{
    SCOPED_ARENA(arena);
    kv_batch_put(batch, state_key(&arena, state->partition), message_pack(&arena, state));
}

void state_mark_removed(struct kv_batch *batch, const Pb__ReplicaState *state)
{
    uint8_t key[KEY_SIZE];
    Pb__ReplicaState marker = *state;
    marker.removed = true;
    state_put(batch, &marker);
    kv_batch_delete(batch, row_key(key, state->partition, PROGRESS_ROW));
    if (state->dropped)
        kv_batch_discard(batch, state_range(state));
}

void state_delete_marker(struct kv_batch *batch, const Pb__ReplicaState *state)
{
    uint8_t key[KEY_SIZE];
    kv_batch_delete(batch, row_key(key, state->partition, STATE_ROW));
}

struct loader {
    struct buffer states; /* of pointers */
    Pb__ReplicaState *last;
    bool damaged;
};

static bool load_row(void *context, struct bytes key, struct bytes value)
{
    struct loader *loader = context;
    if (key.size == KEY_SIZE && key.data[KIND_AT] == STATE_ROW) {
        loader->last = message_unpack_owned(&pb__replica_state__descriptor, value);
        loader->damaged = !loader->last || !loader->last->progress || !loader->last->membership;
        buffer_add(&loader->states, bytes_of(&loader->last, sizeof(Pb__ReplicaState *)));
        return !loader->damaged;
    }
    SCOPED_ARENA(arena);
    const Pb__Progress *progress = message_unpack(&arena, &pb__progress__descriptor, value);
    loader->damaged = key.size != KEY_SIZE || !progress || !loader->last ||
                      loader->last->partition != load_big_endian(key.data + PARTITION_AT, 8);
    if (!loader->damaged && progress->applied_index > loader->last->progress->applied_index)
        state_advance(&loader->last, &(struct transition){.progress = *progress});
    return !loader->damaged;
}

int state_load_all(struct kv *kv, Pb__ReplicaState ***states, size_t *count, struct error *error)
{
    uint8_t first[KEY_SIZE];
    uint8_t last[KEY_SIZE];
    struct loader loader = {0};
    kv_scan(kv, &(struct kv_scan){.reach = KV_BULK,
                                  .range = {row_key(first, 0, 0), row_key(last, UINT64_MAX, 0)},
                                  .visit = load_row,
                                  .context = &loader});
    if (loader.damaged)
        return error_set(error, ERROR_INTERNAL, "the store's record of a replica is damaged");
    *states = (Pb__ReplicaState **)loader.states.data;
    *count = loader.states.size / sizeof(Pb__ReplicaState *);
    return 0;
}

static Pb__ReplicaState *change_state(struct arena *arena, const Pb__ReplicaState *state,
                                      struct transition *transition)
{
    Pb__ReplicaState *changed = ARENA_NEW(arena, Pb__ReplicaState);
    *changed = *state;
    changed->progress = &transition->progress;
    transition->state = changed;
    return changed;
}

/* The child's log starts at the split's index, in a first term of its own. */
static void apply_split(struct arena *arena, const Pb__ReplicaState *state, const Pb__Split *split,
                        struct transition *transition)
{
    INVARIANT(range_holds(state_range(state), from_field(split->key)));
    Pb__ReplicaState *parent = change_state(arena, state, transition);
    parent->end = split->key;
    parent->last_child = split->child;
    parent->progress->item_count -= split->item_count;
    parent->progress->item_bytes -= split->item_bytes;

    Pb__ReplicaState *child = ARENA_NEW(arena, Pb__ReplicaState);
    *child = *state;
    child->partition = split->child;
    child->start = split->key;
    child->lowest_term = child->last_child = 0;
    child->membership_index = transition->progress.applied_index;
    child->progress = message_new(arena, &pb__progress__descriptor);
    child->progress->applied_index = transition->progress.applied_index;
    child->progress->applied_term = 1;
    child->progress->item_count = split->item_count;
    child->progress->item_bytes = split->item_bytes;
    transition->child = child;
}

static void apply_command(struct arena *arena, struct kv_batch *batch,
                          const Pb__ReplicaState *state, const Pb__Entry *entry,
                          struct transition *transition)
{
    INVARIANT(entry != NULL);
    for (size_t i = 0; i < entry->n_rows; i++) {
        const Pb__Row *row = entry->rows[i];
        INVARIANT(range_holds(state_range(state), from_field(row->key)));
        if (row->value.len)
            kv_batch_put(batch, from_field(row->key), from_field(row->value));
        else
            kv_batch_delete(batch, from_field(row->key));
    }
    transition->progress.item_count += (uint64_t)entry->count_change;
    transition->progress.item_bytes += (uint64_t)entry->bytes_change;
    transition->checks = entry->checks;
    if (entry->split)
        apply_split(arena, state, entry->split, transition);
    else if (entry->drop)
        change_state(arena, state, transition)->dropped = true;
}

void state_apply(struct arena *arena, struct kv_batch *batch, const Pb__ReplicaState *state,
                 uint64_t index, const struct wal_entry *entry, struct transition *transition)
{
    INVARIANT(index == state->progress->applied_index + 1);
    *transition = (struct transition){.progress = *state->progress};
    transition->progress.applied_index = index;
    transition->progress.applied_term = entry->term;
    struct bytes data = bytes_of(entry->data, entry->size);
    if (entry->type == ENTRY_COMMAND) {
        apply_command(arena, batch, state, message_unpack(arena, &pb__entry__descriptor, data),
                      transition);
    } else if (entry->type == ENTRY_MEMBERSHIP) {
        Pb__ReplicaState *changed = change_state(arena, state, transition);
        changed->membership = message_unpack(arena, &pb__membership__descriptor, data);
        changed->membership_index = index;
    }
    uint8_t key[KEY_SIZE];
    kv_batch_put(batch, row_key(key, state->partition, PROGRESS_ROW),
                 message_pack(arena, &transition->progress));
    if (transition->state)
        state_put(batch, transition->state);
    if (transition->child)
        state_put(batch, transition->child);
}

void state_advance(Pb__ReplicaState **state, const struct transition *transition)
{
    Pb__ReplicaState *earlier = *state;
    if (transition->state) {
        *state = message_copy_owned(transition->state);
        message_free(earlier);
        return;
    }
    ProtobufCMessage owned = earlier->progress->base;
    *earlier->progress = transition->progress;
    earlier->progress->base = owned;
}

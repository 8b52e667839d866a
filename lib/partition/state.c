/* The rows are `table id 0 (8) | partition (8) | kind (1)`: 's' for the state, 't' for the
 * progress, and 'u' and a further partition (8) for a source. */
#include "partition/state.h"

#include "base/memory.h"
#include "consensus/consensus.h"
#include "partition/archives.h"
#include "partition/feeds.h"
#include "partition/links.h"
#include "partition/tally.h"

enum {
    PARTITION_AT = 8,
    KIND_AT = 16,
    KEY_SIZE = 17,
    STATE_ROW = 's',
    PROGRESS_ROW = 't',
    SOURCE_ROW = 'u',
    SOURCE_KEY_SIZE = KEY_SIZE + 8,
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

static struct bytes source_key(uint8_t key[SOURCE_KEY_SIZE], uint64_t partition,
                               const Pb__Source *source)
{
    row_key(key, partition, SOURCE_ROW);
    store_big_endian(key + KEY_SIZE, source->partition, 8);
    return bytes_of(key, SOURCE_KEY_SIZE);
}

/* The sources are sorted by partition. */
static size_t source_place(const Pb__ReplicaState *state, uint64_t partition)
{
    size_t low = 0;
    for (size_t high = state->n_sources; low < high;) {
        size_t middle = (low + high) / 2;
        if (state->sources[middle]->partition < partition)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Pb__Source *state_source(const Pb__ReplicaState *state, uint64_t partition)
{
    size_t place = source_place(state, partition);
    return place < state->n_sources && state->sources[place]->partition == partition
               ? state->sources[place]
               : NULL;
}

/* In an owned state. */
static void raise_source(Pb__ReplicaState *state, const Pb__Source *source)
{
    size_t place = source_place(state, source->partition);
    if (state_source(state, source->partition)) {
        state->sources[place]->index = MAX(state->sources[place]->index, source->index);
        return;
    }
    state->sources = memory_resize(state->sources, (state->n_sources + 1) * sizeof(Pb__Source *));
    memmove(state->sources + place + 1, state->sources + place,
            (state->n_sources++ - place) * sizeof(Pb__Source *));
    state->sources[place] = message_copy_owned(source);
}

Pb__ReplicaState *state_first(struct arena *arena, const Pb__Membership *membership,
                              uint64_t partition, struct range range)
{
    Pb__ReplicaState *state = message_new(arena, &pb__replica_state__descriptor);
    state->partition = partition;
    state->start = to_field(range.start);
    state->end = to_field(range.end);
    state->membership = (Pb__Membership *)membership;
    state->progress = message_new(arena, &pb__progress__descriptor);
    state->membership_index = state->progress->applied_index = state->progress->applied_term = 1;
    return state;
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

void state_put_progress(struct kv_batch *batch, uint64_t partition, Pb__Progress progress,
                        uint64_t held_index)
{
    SCOPED_ARENA(arena);
    uint8_t key[KEY_SIZE];
    progress.held_index = held_index;
    kv_batch_put(batch, row_key(key, partition, PROGRESS_ROW), message_pack(&arena, &progress));
}

void state_mark_removed(struct kv_batch *batch, const Pb__ReplicaState *state)
{
    uint8_t key[SOURCE_KEY_SIZE];
    Pb__ReplicaState marker = *state;
    marker.removed = true;
    state_put(batch, &marker);
    kv_batch_delete(batch, row_key(key, state->partition, PROGRESS_ROW));
    for (size_t i = 0; i < state->n_sources; i++)
        kv_batch_delete(batch, source_key(key, state->partition, state->sources[i]));
    SCOPED_ARENA(arena);
    struct spans spans = state_spans(&arena, state);
    for (size_t i = 0; state->dropped && i < spans.count; i++)
        kv_batch_discard(batch, spans.ranges[i]);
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
    bool is_source = key.size == SOURCE_KEY_SIZE;
    void *message = message_unpack(
        &arena, is_source ? &pb__source__descriptor : &pb__progress__descriptor, value);
    loader->damaged = (key.size != KEY_SIZE && !is_source) || !message || !loader->last ||
                      loader->last->partition != load_big_endian(key.data + PARTITION_AT, 8);
    const Pb__Progress *progress = message;
    if (!loader->damaged && is_source)
        raise_source(loader->last, message);
    /* A progress that is behind its state is from before a snapshot. */
    else if (!loader->damaged && progress->applied_index >= loader->last->progress->applied_index)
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
    if (transition->state)
        return (Pb__ReplicaState *)transition->state;
    Pb__ReplicaState *changed = ARENA_NEW(arena, Pb__ReplicaState);
    *changed = *state;
    changed->progress = &transition->progress;
    transition->state = changed;
    return changed;
}

static void change_tallies(struct arena *arena, Pb__Progress *progress, Pb__Tally *const *changes,
                           size_t count, int sign)
{
    if (!count)
        return;
    struct tallies sum = {0};
    tallies_add(&sum, progress->tallies, progress->n_tallies, 1);
    tallies_add(&sum, changes, count, sign);
    tallies_list(arena, &sum, &progress->tallies, &progress->n_tallies);
}

/* The child's log starts at the split's index, in a first term of its own. */
static void apply_split(struct arena *arena, const Pb__ReplicaState *state, const Pb__Split *split,
                        struct transition *transition)
{
    INVARIANT(range_holds(state_range(state), from_field(split->key)));
    Pb__ReplicaState *parent = change_state(arena, state, transition);
    parent->end = split->key;
    parent->last_child = split->child;
    parent->last_split_index = transition->progress.applied_index;
    parent->shard_ms = split->shard_ms;
    parent->progress->item_count -= split->item_count;
    parent->progress->item_bytes -= split->item_bytes;
    change_tallies(arena, parent->progress, split->tallies, split->n_tallies, -1);

    Pb__ReplicaState *child = ARENA_NEW(arena, Pb__ReplicaState);
    *child = *state;
    child->partition = split->child;
    child->start = split->key;
    child->lowest_term = child->last_child = 0;
    child->membership_index = transition->progress.applied_index;
    child->progress = message_new(arena, &pb__progress__descriptor);
    child->progress->applied_index = transition->progress.applied_index;
    child->progress->applied_term = 1;
    child->progress->latest_stamp = transition->progress.latest_stamp;
    child->progress->clock = transition->progress.clock;
    child->progress->item_count = split->item_count;
    child->progress->item_bytes = split->item_bytes;
    change_tallies(arena, child->progress, split->tallies, split->n_tallies, 1);
    child->last_split_index = 0;
    child->shard_ms = split->shard_ms;
    feeds_inherit(arena, child, state->partition);
    transition->child = child;
}

/* Joins the entry's pieces for a lane. Returns the last of them, or NULL. */
static const Pb__Lane *join_pieces(const Pb__Entry *entry, uint64_t lane, struct buffer *row)
{
    const Pb__Lane *last = NULL;
    row->size = 0;
    for (size_t i = 0; i < entry->n_lanes; i++)
        if (entry->lanes[i]->feed == lane)
            buffer_add(row, from_field((last = entry->lanes[i])->data));
    return last;
}

static void put_in_lane(struct arena *arena, struct kv_batch *batch, const Pb__ReplicaState *state,
                        uint64_t lane, struct bytes row, struct transition *transition)
{
    struct lane_place place = {lane == STREAM_LANE ? state->shard_ms : 0,
                               transition->progress.applied_index};
    kv_batch_put(batch, lane_key(arena, state->partition, lane, place), row);
    transition->adds_to_lanes = true;
}

/* Each lane gets one row, of all its pieces. */
static void add_to_lanes(struct arena *arena, struct kv_batch *batch, const Pb__ReplicaState *state,
                         const Pb__Entry *entry, struct transition *transition)
{
    SCOPED_BUFFER(row);
    for (size_t i = 0; i < state->n_feeds; i++) {
        uint64_t lane = state->feeds[i]->id;
        if (!join_pieces(entry, lane, &row))
            continue;
        put_in_lane(arena, batch, state, lane, buffer_bytes(&row), transition);
        transition->progress.backlog_bytes += lane == STREAM_LANE ? 0 : row.size;
    }
    const Pb__Lane *archived = join_pieces(entry, ARCHIVES_LANE, &row);
    transition->progress.archived_bytes += row.size;
    for (size_t i = 0; archived && i < state->n_feeds; i++)
        if (state->feeds[i]->kind == PB__FEED__KIND__ARCHIVE)
            put_in_lane(arena, batch, state, state->feeds[i]->id, buffer_bytes(&row), transition);
    const Pb__Lane *exported = join_pieces(entry, LINKS_LANE, &row);
    transition->progress.exported_bytes += row.size;
    for (size_t i = 0; exported && i < state->n_feeds; i++) {
        const Pb__Feed *feed = state->feeds[i];
        if (feed->kind != PB__FEED__KIND__LINK || feed->lapsed_bytes)
            continue;
        put_in_lane(arena, batch, state, feed->id, buffer_bytes(&row), transition);
        if (link_backlog(&transition->progress, feed) > exported->bound_bytes)
            feeds_lapse(arena, change_state(arena, state, transition), feed->id);
    }
}

static void apply_settlement(Pb__ReplicaState *state, const Pb__Settlement *settlement)
{
    bool drains = settlement->drained_version == state->schema->version;
    if (settlement->seal > state->seal || drains)
        state->seal_index = state->progress->applied_index;
    state->drained |= drains;
    state->seal = MAX(state->seal, settlement->seal);
    state->horizon = MAX(state->horizon, settlement->horizon);
}

static void put_row(struct kv_batch *batch, const Pb__Row *row)
{
    if (row->value.len)
        kv_batch_put(batch, from_field(row->key), from_field(row->value));
    else
        kv_batch_delete(batch, from_field(row->key));
}

void state_redo_items(struct kv_batch *batch, const struct wal_entry *entry)
{
    if (entry->type != ENTRY_COMMAND)
        return;
    SCOPED_ARENA(arena);
    const Pb__Entry *command =
        message_unpack(&arena, &pb__entry__descriptor, bytes_of(entry->data, entry->size));
    INVARIANT(command && !command->split);
    for (size_t i = 0; i < command->n_rows; i++)
        if (is_item_key(from_field(command->rows[i]->key)))
            put_row(batch, command->rows[i]);
}

static void apply_command(struct arena *arena, struct kv_batch *batch,
                          const Pb__ReplicaState *state, const Pb__Entry *entry, bool may_hold,
                          struct transition *transition)
{
    INVARIANT(entry != NULL);
    if (entry->transacts && !state->transacts)
        change_state(arena, state, transition)->transacts = true;
    for (size_t i = 0; i < entry->n_floors_ms; i++) /* they rise */
        change_state(arena, state, transition)->floor_ms = entry->floors_ms[i];
    struct spans spans = state_spans(arena, transition->state ? transition->state : state);
    for (size_t i = 0; i < entry->n_rows; i++) {
        const Pb__Row *row = entry->rows[i];
        INVARIANT(spans_hold(&spans, from_field(row->key)));
        INVARIANT(!row->replaces || (row->value.len && is_item_key(from_field(row->key))));
        if (row->replaces && may_hold)
            transition->holds_rows = true;
        else
            put_row(batch, row);
        if (row->key.data[0] == SPACE_VERSIONS)
            transition->progress.latest_stamp =
                MAX(transition->progress.latest_stamp, version_stamp(from_field(row->value)));
    }
    transition->progress.clock = MAX(transition->progress.clock, entry->clock);
    transition->progress.item_count += (uint64_t)entry->count_change;
    transition->progress.item_bytes += (uint64_t)entry->bytes_change;
    change_tallies(arena, &transition->progress, entry->tally_changes, entry->n_tally_changes, 1);
    transition->rows = entry->rows;
    transition->row_count = entry->n_rows;
    transition->checks = entry->checks;
    transition->writes_back = entry->writes_back;
    if (entry->n_lanes)
        add_to_lanes(arena, batch, state, entry, transition);
    transition->sources = entry->sources;
    transition->source_count = entry->n_sources;
    uint8_t key[SOURCE_KEY_SIZE];
    for (size_t i = 0; i < entry->n_sources; i++)
        kv_batch_put(batch, source_key(key, state->partition, entry->sources[i]),
                     message_pack(arena, entry->sources[i]));
    for (size_t i = 0; i < entry->n_fills; i++)
        feeds_fill(arena, change_state(arena, state, transition), entry->fills[i]);
    if (entry->advance)
        feeds_advance(arena, change_state(arena, state, transition), entry->advance);
    if (entry->cut && feeds_need_cut(state, entry->cut))
        feeds_cut(arena, change_state(arena, state, transition), entry->cut);
    if (entry->settlement && state->schema)
        apply_settlement(change_state(arena, state, transition), entry->settlement);
    if (entry->schema && state->schema && entry->schema->version > state->schema->version)
        feeds_set_schema(arena, change_state(arena, state, transition), entry->schema);
    if (entry->split)
        apply_split(arena, state, entry->split, transition);
    else if (entry->drop)
        change_state(arena, state, transition)->dropped = true;
}

void state_apply(struct arena *arena, struct kv_batch *batch, const Pb__ReplicaState *state,
                 uint64_t index, const struct wal_entry *entry, struct hold_back held,
                 struct transition *transition)
{
    INVARIANT(index == state->progress->applied_index + 1);
    *transition = (struct transition){.progress = *state->progress};
    transition->progress.applied_index = index;
    transition->progress.applied_term = entry->term;
    struct bytes data = bytes_of(entry->data, entry->size);
    if (entry->type == ENTRY_COMMAND) {
        apply_command(arena, batch, state, message_unpack(arena, &pb__entry__descriptor, data),
                      held.takes_more, transition);
    } else if (entry->type == ENTRY_MEMBERSHIP) {
        Pb__ReplicaState *changed = change_state(arena, state, transition);
        changed->membership = message_unpack(arena, &pb__membership__descriptor, data);
        changed->membership_index = index;
    }
    if (transition->holds_rows && !held.first_index)
        held.first_index = index;
    state_put_progress(batch, state->partition, transition->progress, held.first_index);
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
    } else if (transition->progress.tallies != earlier->progress->tallies) {
        Pb__Progress *replaced = earlier->progress;
        earlier->progress = message_copy_owned(&transition->progress);
        message_free(replaced);
    } else {
        ProtobufCMessage owned = earlier->progress->base;
        *earlier->progress = transition->progress;
        earlier->progress->base = owned;
    }
    for (size_t i = 0; i < transition->source_count; i++)
        raise_source(*state, transition->sources[i]);
}

/* store/kv.h, simulated: one store a machine, in memory, which forgets what was not flushed. */
#include "base/memory.h"
#include "host/file.h"
#include "sim/world/disk.h"
#include "sim/world/tree.h"

enum {
    DAMAGE_FOUND_ONE_IN = 3
};

enum change_kind {
    CHANGE_PUT,
    CHANGE_DELETE,
    CHANGE_DELETE_RANGE,
    CHANGE_END_OF_WRITE,
};

/* In a buffer, each is followed by its two runs of bytes. */
struct change {
    size_t kind, first_size, second_size;
};

struct kv_batch {
    struct buffer changes;
};

struct kv_view {
    struct list_node node;
    struct tree *tree;
};

struct kv_import {
    struct kv *kv;
    struct arena arena;
    struct spans spans;
    struct buffer last_key;
    bool has_rows, failed;
    struct kv_batch batch;
};

/* A scan that gives up after some rows. */
struct rationed_scan {
    const struct kv_scan *scan;
    uint64_t visits_left;
    enum kv_result result;
};

static void add_change(struct buffer *changes, enum change_kind kind, struct bytes first,
                       struct bytes second)
{
    struct change change = {kind, first.size, second.size};
    buffer_add(changes, bytes_of(&change, sizeof change));
    buffer_add(changes, first);
    buffer_add(changes, second);
}

/* Applies the changes of the first write, and returns the rest. */
static struct bytes apply_write(struct tree **tree, struct bytes changes)
{
    while (changes.size) {
        struct change change;
        memcpy(&change, changes.data, sizeof change);
        struct bytes first = bytes_of(changes.data + sizeof change, change.first_size);
        struct bytes second = bytes_of(first.data + first.size, change.second_size);
        changes = bytes_skip(changes, sizeof change + first.size + second.size);
        if (change.kind == CHANGE_PUT)
            tree_put(tree, first, second);
        else if (change.kind == CHANGE_DELETE)
            tree_delete(tree, first);
        else if (change.kind == CHANGE_DELETE_RANGE)
            tree_delete_range(tree, (struct range){first, second});
        else
            break;
    }
    return changes;
}

static void make_durable(struct kv *kv)
{
    tree_release(kv->flushed);
    kv->flushed = tree_share(kv->live);
    kv->unflushed.size = 0;
}

static bool lacks_space(const struct kv *kv)
{
    return kv->unflushed.size &&
           tree_bytes(kv->live) >= tree_bytes(kv->flushed) + disk_free_bytes(kv->host->machine);
}

static void flush_or_fail(struct kv *kv)
{
    if (kv->unflushed.size && kv->host->machine->disk.failing)
        host_fail(kv->host, "the store cannot flush: Input/output error");
    make_durable(kv);
}

/* Whether a call must give KV_WOULD_BLOCK. */
static bool would_block(struct kv *kv, enum kv_reach reach)
{
    struct world *world = world_of(kv->host);
    if (reach != KV_MEMORY)
        process_block(kv->host);
    return reach == KV_MEMORY && world_chance(world, world->conditions.would_block_one_in);
}

static int check_sums(struct kv *kv, struct host *host, struct error *error)
{
    if (kv->damaged && world_chance(world_of(host), DAMAGE_FOUND_ONE_IN))
        return error_set(error, ERROR_DAMAGED, "the store has a block checksum mismatch");
    return 0;
}

static bool read_would_block(struct kv *kv, enum kv_reach reach)
{
    struct error error;
    if (reach != KV_MEMORY && check_sums(kv, kv->host, &error) < 0)
        alarm_fail(kv->alarm, kv->host, &error);
    return would_block(kv, reach);
}

void machine_damage_store(struct machine *machine)
{
    world_log(machine->world, "%s: the store is damaged", machine->name);
    machine->kv.damaged = true;
}

void machine_lend_store(struct machine *owner, struct machine *borrower)
{
    if (owner->kv.host)
        owner->kv.host = borrower->host;
}

int kv_open(struct host *host, const char *directory, const struct kv_options *options,
            struct kv **kv, struct error *error)
{
    struct kv *opened = &host->machine->kv;
    if (opened->host)
        return error_set(error, ERROR_INTERNAL, "cannot open the store in %s: it is open",
                         directory);
    TRY(directory_create(host, directory, error));
    const struct inode *inode = disk_find(&host->machine->disk, directory);
    if (opened->directory != inode)
        kv_clear(opened);
    opened->directory = inode;
    TRY(check_sums(opened, host, error));
    opened->host = host;
    opened->alarm = options->alarm;
    opened->memtable_bytes = options->memtable_bytes;
    *kv = opened;
    return 0;
}

void kv_close(struct kv *kv)
{
    INVARIANT(kv->views.count == 0);
    kv_flush(kv);
    kv->host = NULL;
}

void kv_process_ended(struct machine *machine)
{
    struct kv *kv = &machine->kv;
    LIST_EACH (view, &kv->views, struct kv_view, node)
        kv_view_release(kv, view);
    struct bytes rest = buffer_bytes(&kv->unflushed);
    size_t lost = world_chance(machine->world, 2)
                      ? rest.size
                      : random_between(&machine->world->random, 0, rest.size);
    tree_release(kv->live);
    kv->live = tree_share(kv->flushed);
    while (rest.size > lost)
        rest = apply_write(&kv->live, rest);
    make_durable(kv);
    kv->host = NULL;
}

void kv_clear(struct kv *kv)
{
    tree_release(kv->live);
    tree_release(kv->flushed);
    buffer_free(&kv->unflushed);
    *kv = (struct kv){0};
}

struct kv_view *kv_view_take(struct kv *kv)
{
    struct kv_view *view = NEW(struct kv_view);
    view->tree = tree_share(kv->live);
    list_push(&kv->views, &view->node);
    return view;
}

void kv_view_release(struct kv *kv, struct kv_view *view)
{
    if (!view)
        return;
    INVARIANT(view->node.list == &kv->views);
    list_remove(&view->node);
    tree_release(view->tree);
    memory_free(view);
}

enum kv_result kv_get(struct kv *kv, const struct kv_view *view, enum kv_reach reach,
                      struct bytes key, struct arena *arena, struct bytes *value)
{
    struct bytes found = NO_BYTES;
    if (read_would_block(kv, reach))
        return KV_WOULD_BLOCK;
    if (!tree_get(view ? view->tree : kv->live, key, &found))
        return KV_ABSENT;
    *value = arena_copy(arena, found);
    return KV_OK;
}

/* Passes copies, so that a sanitizer sees any use of them after the visit. */
static bool visit_rationed(void *context, struct bytes key, struct bytes value)
{
    struct rationed_scan *rationed = context;
    if (rationed->visits_left-- == 0)
        return false;
    uint8_t *copy = memory_resize(NULL, key.size + value.size);
    bytes_copy_to(copy, key);
    bytes_copy_to(copy + key.size, value);
    bool goes_on = rationed->scan->visit(rationed->scan->context, bytes_of(copy, key.size),
                                         bytes_of(copy + key.size, value.size));
    memory_free(copy);
    if (!goes_on)
        rationed->result = KV_OK;
    return goes_on;
}

enum kv_result kv_scan(struct kv *kv, const struct kv_scan *scan)
{
    struct rationed_scan rationed = {scan, UINT64_MAX, KV_OK};
    if (read_would_block(kv, scan->reach))
        rationed = (struct rationed_scan){scan, random_between(&world_of(kv->host)->random, 0, 4),
                                          KV_WOULD_BLOCK};
    struct kv_view *now = kv_view_take(kv); /* the visitor may write */
    tree_scan((scan->view ? scan->view : now)->tree, &(struct kv_scan){.range = scan->range,
                                                                       .reverse = scan->reverse,
                                                                       .visit = visit_rationed,
                                                                       .context = &rationed});
    kv_view_release(kv, now);
    return rationed.result;
}

struct kv_batch *kv_batch_create(void)
{
    return NEW(struct kv_batch);
}

void kv_batch_destroy(struct kv_batch *batch)
{
    buffer_free(&batch->changes);
    memory_free(batch);
}

void kv_batch_clear(struct kv_batch *batch)
{
    batch->changes.size = 0;
}

void kv_batch_put(struct kv_batch *batch, struct bytes key, struct bytes value)
{
    add_change(&batch->changes, CHANGE_PUT, key, value);
}

void kv_batch_delete(struct kv_batch *batch, struct bytes key)
{
    add_change(&batch->changes, CHANGE_DELETE, key, NO_BYTES);
}

void kv_batch_discard(struct kv_batch *batch, struct range range)
{
    add_change(&batch->changes, CHANGE_DELETE_RANGE, range.start, range.end);
}

enum kv_result kv_write(struct kv *kv, struct kv_batch *batch, enum kv_reach reach)
{
    struct bytes changes = buffer_bytes(&batch->changes);
    kv_batch_clear(batch);
    if (would_block(kv, reach) ||
        (reach == KV_MEMORY && kv->unflushed.size > kv->memtable_bytes && lacks_space(kv)))
        return KV_WOULD_BLOCK;
    WORLD_OUTSIDE();
    world_note_bytes(world_of(kv->host), changes);
    apply_write(&kv->live, changes);
    buffer_add(&kv->unflushed, changes);
    add_change(&kv->unflushed, CHANGE_END_OF_WRITE, NO_BYTES, NO_BYTES);
    if (kv->unflushed.size > kv->memtable_bytes && !lacks_space(kv))
        flush_or_fail(kv);
    return KV_OK;
}

struct kv_figures kv_figures(struct kv *kv)
{
    return (struct kv_figures){.file_bytes = tree_bytes(kv->flushed),
                               .memtable_bytes = kv->unflushed.size};
}

void kv_flush(struct kv *kv)
{
    if (lacks_space(kv))
        job_await_space(kv->host);
    disk_operation_begin(kv->host);
    flush_or_fail(kv);
    disk_operation_end(kv->host);
}

/* Deleted rows take no space here. */
void kv_compact(struct kv *kv, struct range range)
{
    (void)range;
    process_block(kv->host);
}

struct kv_import *kv_import_begin(struct kv *kv, const struct spans *spans)
{
    process_block(kv->host);
    INVARIANT(spans->count > 0);
    struct kv_import *import = NEW(struct kv_import);
    import->kv = kv;
    import->spans = arena_copy_spans(&import->arena, spans);
    for (size_t i = 0; i < spans->count; i++)
        kv_batch_discard(&import->batch, spans->ranges[i]);
    return import;
}

static bool has_room(struct kv_import *import)
{
    import->failed |= import->batch.changes.size > disk_free_bytes(import->kv->host->machine);
    return !import->failed;
}

bool kv_import_add(struct kv_import *import, struct bytes key, struct bytes value)
{
    process_block(import->kv->host);
    INVARIANT(spans_hold(&import->spans, key));
    INVARIANT(!import->has_rows || bytes_compare(buffer_bytes(&import->last_key), key) < 0);
    import->has_rows = true;
    buffer_set(&import->last_key, key);
    kv_batch_put(&import->batch, key, value);
    return has_room(import);
}

bool kv_import_commit(struct kv_import *import, struct bytes key, struct bytes value)
{
    struct kv *kv = import->kv;
    INVARIANT(bytes_compare(key, import->spans.ranges[0].start) < 0);
    if (!has_room(import)) {
        kv_import_abandon(import);
        return false;
    }
    kv_flush(kv);
    kv_batch_put(&import->batch, key, value);
    disk_operation_begin(kv->host);
    kv_write(kv, &import->batch, KV_DISK);
    flush_or_fail(kv);
    disk_operation_end(kv->host);
    kv_import_abandon(import);
    return true;
}

void kv_import_abandon(struct kv_import *import)
{
    process_block(import->kv->host);
    buffer_free(&import->batch.changes);
    buffer_free(&import->last_key);
    arena_free(&import->arena);
    memory_free(import);
}

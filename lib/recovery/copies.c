/* Opens what is left of the old nodes. */
#include "recovery/internal.h"

#include "base/memory.h"
#include "node/identity.h"
#include "node/names.h"
#include "partition/salvage.h"

struct recovery *recovery_create(const struct config *config)
{
    struct recovery *recovery = NEW(struct recovery);
    recovery->config = *config;
    return recovery;
}

static int identify(struct copy *copy, struct host *host, const char *path, struct arena *arena,
                    struct error *error)
{
    struct names names;
    Pb__Identity *identity = NULL;
    TRY(names_list(host, path, arena, &names, error));
    TRY(identity_read(host, path, arena, &identity, error));
    if (!identity || !names_have(&names, STORE_FOLDER))
        return error_set(
            error, ERROR_VALIDATION,
            "it is no node's data directory: that has a file identity and a folder " STORE_FOLDER);
    SCOPED_BUFFER(contents);
    bool found = false;
    TRY(file_load(host, arena_format(arena, "%s/" PEERS_FILE, path), &contents, &found, error));
    copy->identity = identity;
    copy->directory = message_unpack(arena, &pb__directory__descriptor, buffer_bytes(&contents));
    if (!directory_is_valid(copy->directory) || !copy->directory->n_founders)
        return error_set(error, ERROR_VALIDATION,
                         "its file " PEERS_FILE
                         " names no cluster: take that file from another copy");
    return 0;
}

static int compare_with_others(const struct recovery *recovery, struct copy *copy,
                               struct error *error)
{
    LIST_EACH (other, &recovery->copies, struct copy, in_recovery) {
        if (!directory_same_cluster(copy->directory, other->directory))
            return error_set(error, ERROR_VALIDATION,
                             "it belongs to another cluster than the copies before it");
        if (copy->identity->node == other->identity->node)
            return error_set(error, ERROR_VALIDATION,
                             "it is of the same node as a copy before it: give only the later one");
        copy->ordinal += strcmp(copy->identity->zone, other->identity->zone) == 0;
    }
    return 0;
}

/* A write is acknowledged before its followers hear that it is committed, so the end of a log may
 * be all that is left of it. */
static int gather_remnants(struct recovery *recovery, const struct copy *copy, struct error *error)
{
    SCOPED_ARENA(arena);
    struct storage *storage = copy->storage;
    size_t confirmed_count = storage->state_count;
    struct log_end *ends = ARENA_ARRAY(&arena, struct log_end, confirmed_count);
    TRY(storage_apply_log_ends(storage, ends, error));
    for (size_t i = 0, child = confirmed_count; i < confirmed_count; i++) {
        const Pb__ReplicaState *state = storage->states[i];
        struct remnant remnant = {copy, state, state, ends[i].entries};
        if (!state->removed)
            buffer_add(&recovery->remnants, bytes_of(&remnant, sizeof remnant));
        for (size_t left = ends[i].children; left; left--) {
            remnant = (struct remnant){copy, storage->states[child++], state, 0};
            buffer_add(&recovery->remnants, bytes_of(&remnant, sizeof remnant));
        }
    }
    return 0;
}

int recovery_open_copy(struct recovery *recovery, struct host *host, const char *path,
                       struct error *error)
{
    struct copy *copy = ARENA_NEW(&recovery->arena, struct copy);
    TRY(identify(copy, host, path, &recovery->arena, error));
    TRY(compare_with_others(recovery, copy, error));
    list_push(&recovery->copies, &copy->in_recovery);
    recovery->config.data_dir = path;
    TRY(data_open(&copy->data, host, &recovery->config, NULL, error));
    TRY(storage_salvage(copy->data.kv, copy->data.wal, &copy->storage, error));
    recovery->report.logless_copies +=
        copy->storage->state_count && !wal_recovered_count(copy->data.wal);
    return gather_remnants(recovery, copy, error);
}

void recovery_close(struct recovery *recovery)
{
    LIST_EACH (copy, &recovery->copies, struct copy, in_recovery) {
        if (copy->storage)
            storage_free(copy->storage);
        data_close(&copy->data);
    }
    catalog_free(&recovery->old);
    buffer_free(&recovery->remnants);
    arena_free(&recovery->arena);
    memory_free(recovery);
}

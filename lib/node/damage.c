#include "node/damage.h"

#include "node/identity.h"
#include "node/names.h"
#include "rpc/rpc.h"

#define MARKER_FILE "damage"

enum {
    LONGEST_CAUSE = 400 /* it travels in the list of nodes */
};

static const char *path_of(struct arena *arena, const struct config *config, const char *name)
{
    return arena_format(arena, "%s/%s", config->data_dir, name);
}

/* RocksDB's messages may quote the damaged bytes. */
static char *plain_text(struct arena *arena, const char *cause)
{
    char *text = arena_format(arena, "%.*s", LONGEST_CAUSE, cause);
    for (uint8_t *at = (uint8_t *)text; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    return text;
}

static void write_marker(struct alarm *base, const char *cause)
{
    struct damage_alarm *alarm = CONTAINER_OF(base, struct damage_alarm, alarm);
    pthread_mutex_lock(&alarm->lock); /* for good: a second thread must not end the process first */
    SCOPED_ARENA(arena);
    Pb__Damage damage = PB__DAMAGE__INIT;
    damage.node = alarm->node;
    damage.found_ms = host_wall_ms(alarm->host);
    damage.cause = plain_text(&arena, cause);
    struct error error;
    if (file_store(alarm->host, path_of(&arena, alarm->config, MARKER_FILE),
                   message_pack(&arena, &damage), &error) < 0)
        host_log(alarm->host, SEVERITY_ERROR, "the damage cannot be recorded: %s", error.message);
    else
        host_log(alarm->host, SEVERITY_ERROR,
                 "this node's data is damaged; start it again, and the other nodes rebuild it");
}

void damage_alarm_init(struct damage_alarm *alarm, struct host *host, const struct config *config,
                       uint64_t node)
{
    *alarm = (struct damage_alarm){{write_marker}, host, config, node, PTHREAD_MUTEX_INITIALIZER};
}

/* If the folder is aside already, what has its name now is the new node's, and empty. */
static int move_aside(struct host *host, const struct config *config, const char *folder,
                      const char *prefix, struct error *error)
{
    SCOPED_ARENA(arena);
    const char *aside = arena_format(&arena, "%s%s", prefix, folder);
    struct names names;
    TRY(names_list(host, config->data_dir, &arena, &names, error));
    if (names_have(&names, aside) || !names_have(&names, folder))
        return 0;
    return file_rename(host, path_of(&arena, config, folder), path_of(&arena, config, aside),
                       error);
}

int damage_set_aside(struct host *host, const struct config *config, uint64_t node,
                     struct arena *arena, Pb__Damage **damage, struct error *error)
{
    SCOPED_BUFFER(contents);
    bool found = false;
    const char *path = path_of(arena, config, MARKER_FILE);
    TRY(file_load(host, path, &contents, &found, error));
    Pb__Damage *marker = message_unpack(arena, &pb__damage__descriptor, buffer_bytes(&contents));
    if (found && (!marker || !marker->node))
        return error_set(error, ERROR_VALIDATION, "%s is damaged", path);
    if (marker->node != node)
        return 0;
    const char *prefix = arena_format(arena, "damaged-" NODE_ID_FORMAT "-", node);
    TRY(directory_sync(host, config->data_dir, error)); /* the marker may not be durable yet */
    TRY(move_aside(host, config, STORE_FOLDER, prefix, error));
    TRY(move_aside(host, config, LOG_FOLDER, prefix, error));
    TRY(directory_sync(host, config->data_dir, error));
    host_log(host, SEVERITY_WARNING,
             "joining as a new node, because %s. The old data is in %s/%s{" STORE_FOLDER
             "," LOG_FOLDER "}, and can be deleted once the cluster is whole",
             marker->cause, config->data_dir, prefix);
    *damage = marker;
    return 0;
}

int damage_remove_marker(struct host *host, const struct config *config, struct error *error)
{
    SCOPED_ARENA(arena);
    struct names names;
    TRY(names_list(host, config->data_dir, &arena, &names, error));
    return names_have(&names, MARKER_FILE)
               ? file_remove(host, path_of(&arena, config, MARKER_FILE), error)
               : 0;
}

#include "node/config.h"

#include "host/file.h"
#include "http/text.h"

#include <ctype.h>
#include <ini.h>
#include <inttypes.h>

#define COMMENT_MARKS "#;"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    NAME_SIZE_MAX = 63,
    HOST_SIZE_MAX = 253,
    LINE_SIZE_MAX = 16384,
};

struct setting {
    const struct key *key;
    const char *value; /* in the arena */
    void *field;
    struct arena *arena;
};

struct key {
    const char *name;
    int (*parse)(struct setting setting, struct error *error);
    size_t offset;
    uint64_t low, high; /* of a number, or of a text's length */
    const char *remedy; /* if the key must be set: what to set it to */
};

/* Never quotes the value, which may be a secret. */
static int parse_text(struct setting setting, struct error *error)
{
    size_t size = strlen(setting.value);
    if (size < setting.key->low || size > setting.key->high)
        return error_set(error, ERROR_VALIDATION,
                         "%s must have from %" PRIu64 " to %" PRIu64 " characters",
                         setting.key->name, setting.key->low, setting.key->high);
    *(const char **)setting.field = setting.value;
    return 0;
}

static bool is_made_of(struct bytes text, const char *punctuation)
{
    for (size_t i = 0; i < text.size; i++)
        if (!isalnum(text.data[i]) && !strchr(punctuation, text.data[i]))
            return false;
    return text.size > 0;
}

static int parse_name(struct setting setting, struct error *error)
{
    if (!is_made_of(bytes_of_text(setting.value), "-_.") || !isalnum((uint8_t)setting.value[0]))
        return error_set(error, ERROR_VALIDATION,
                         "%s must be a letter or digit followed by letters, digits, '-', '_' or "
                         "'.', not '%s'",
                         setting.key->name, setting.value);
    return parse_text(setting, error);
}

/* Takes the digits off the front of `text`. False if there are none, or too many. */
static bool take_integer(const char **text, uint64_t *number)
{
    const char *digits = *text;
    size_t count = strspn(digits, "0123456789");
    *number = 0;
    for (size_t i = 0; i < count; i++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, digits[i] - '0', number))
            return false;
    *text += count;
    return count > 0;
}

static int store_number(struct setting setting, uint64_t number, struct error *error)
{
    if (number < setting.key->low || number > setting.key->high)
        return error_set(error, ERROR_VALIDATION,
                         "%s must be from %" PRIu64 " to %" PRIu64 ", not %s", setting.key->name,
                         setting.key->low, setting.key->high, setting.value);
    *(uint64_t *)setting.field = number;
    return 0;
}

static int parse_count(struct setting setting, struct error *error)
{
    const char *rest = setting.value;
    uint64_t count = 0;
    if (!take_integer(&rest, &count) || *rest)
        return error_set(error, ERROR_VALIDATION, "%s must be a whole number, not '%s'",
                         setting.key->name, setting.value);
    return store_number(setting, count, error);
}

static int parse_size(struct setting setting, struct error *error)
{
    static const struct {
        const char *name;
        uint64_t bytes;
    } units[] = {
        {"B", 1},     {"KiB", BIT(10)}, {"MiB", BIT(20)},   {"GiB", BIT(30)},      {"TiB", BIT(40)},
        {"kB", 1000}, {"MB", 1000000},  {"GB", 1000000000}, {"TB", 1000000000000},
    };
    const char *rest = setting.value;
    uint64_t size = 0;
    bool has_number = take_integer(&rest, &size);
    uint64_t unit = *rest ? 0 : 1;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_is_word(text_trim(bytes_of_text(rest)), units[i].name))
            unit = units[i].bytes;
    if (!has_number || !unit || __builtin_mul_overflow(size, unit, &size))
        return error_set(error, ERROR_VALIDATION,
                         "%s must be a whole number of bytes, KiB, MiB, GiB, TiB, kB, MB, GB or "
                         "TB, such as 64MiB, not '%s'",
                         setting.key->name, setting.value);
    return store_number(setting, size, error);
}

bool config_is_address(const char *text)
{
    const char *colon = strrchr(text, ':');
    if (!colon)
        return false;
    struct bytes host = bytes_of(text, (size_t)(colon - text));
    const char *rest = colon + 1;
    uint64_t port = 0;
    if (!take_integer(&rest, &port) || *rest || port < 1 || port > UINT16_MAX ||
        host.size > HOST_SIZE_MAX)
        return false;
    if (host.size > 2 && text[0] == '[' && colon[-1] == ']')
        return is_made_of(bytes_of(text + 1, host.size - 2), ":.%");
    return is_made_of(host, "-_.");
}

static int parse_address(struct setting setting, struct error *error)
{
    if (!config_is_address(setting.value))
        return error_set(error, ERROR_VALIDATION,
                         "%s needs HOST:PORT, such as 10.0.0.1:8001 or [fd00::1]:8001, not '%s'",
                         setting.key->name, setting.value);
    *(const char **)setting.field = setting.value;
    return 0;
}

static int parse_seeds(struct setting setting, struct error *error)
{
    const char **seeds = ARENA_ARRAY(setting.arena, const char *, setting.key->high);
    size_t count = 0;
    for (struct bytes rest = bytes_of_text(setting.value); rest.size; count++) {
        if (count == setting.key->high)
            return error_set(error, ERROR_VALIDATION, "seeds may list at most %zu addresses",
                             count);
        const char *seed = arena_text(setting.arena, text_trim(text_cut(&rest, ',')));
        for (size_t i = 0; i < count; i++)
            if (strcmp(seeds[i], seed) == 0)
                return error_set(error, ERROR_VALIDATION, "seeds lists %s twice: remove one", seed);
        TRY(parse_address((struct setting){setting.key, seed, (void *)&seeds[count], NULL}, error));
    }
    struct config *config = CONTAINER_OF(setting.field, struct config, seeds);
    config->seeds = seeds;
    config->seed_count = count;
    return 0;
}

static int parse_auth(struct setting setting, struct error *error)
{
    if (strcmp(setting.value, "sigv4") != 0 && strcmp(setting.value, "off") != 0)
        return error_set(error, ERROR_VALIDATION, "%s must be sigv4 or off, not '%s'",
                         setting.key->name, setting.value);
    *(enum auth *)setting.field = strcmp(setting.value, "off") == 0 ? AUTH_OFF : AUTH_SIGV4;
    return 0;
}

static int parse_limits(struct setting setting, struct error *error)
{
    if (strcmp(setting.value, "none") == 0)
        return 0;
    return error_set(error, ERROR_VALIDATION,
                     "%s must be none, not '%s': capacity limits are not supported yet",
                     setting.key->name, setting.value);
}

static int parse_roles(struct setting setting, struct error *error)
{
    unsigned roles = 0;
    for (struct bytes rest = bytes_of_text(setting.value); rest.size;) {
        struct bytes role = text_trim(text_cut(&rest, ','));
        if (!text_is_word(role, "router") && !text_is_word(role, "storage"))
            return error_set(error, ERROR_VALIDATION,
                             "%s must be router, storage, or both with a comma between, not '%s'",
                             setting.key->name, setting.value);
        roles |= text_is_word(role, "router") ? ROLE_ROUTER : ROLE_STORAGE;
    }
    *(unsigned *)setting.field = roles;
    return 0;
}

#define FIELD(field, parser)                                                                       \
    .name = #field, .parse = (parser), .offset = offsetof(struct config, field)

static const struct key keys[] = {
    {FIELD(name, parse_name), 1, NAME_SIZE_MAX, "a name that no other node has"},
    {FIELD(region, parse_name), 1, NAME_SIZE_MAX},
    {FIELD(zone, parse_name), 1, NAME_SIZE_MAX, "the node's zone, such as a"},
    {FIELD(data_dir, parse_text), 1, 2048, "a folder for the node's data"},
    {FIELD(roles, parse_roles)},
    {FIELD(listen, parse_address)},
    {FIELD(peer_listen, parse_address)},
    {FIELD(peer_advertise, parse_address)},
    {FIELD(seeds, parse_seeds), 1, 32, "three nodes' peer addresses, with commas between"},
    {FIELD(cluster_secret, parse_text), 16, 1024,
     "the same random text on every node, such as `openssl rand -hex 32` prints"},
    {FIELD(auth, parse_auth)},
    {FIELD(access_key, parse_name), 1, 128},
    {FIELD(secret_key, parse_text), 1, 1024},
    {FIELD(workers, parse_count), 0, CONFIG_WORKERS_MAX},
    {FIELD(initial_partitions, parse_count), 1, 10000},
    {FIELD(cache_bytes, parse_size), MIB, 4096 * GIB},
    {FIELD(memtable_bytes, parse_size), 64 * KIB, 64 * GIB},
    {FIELD(log_bytes, parse_size), 64 * KIB, 1024 * GIB},
    {FIELD(log_segment_bytes, parse_size), 64 * KIB, GIB},
    {.name = "limits", .parse = parse_limits},
    {FIELD(split_bytes, parse_size), KIB, 10 * GIB},
    {FIELD(split_read_units, parse_count), 1, 1000000000},
    {FIELD(split_write_units, parse_count), 1, 1000000000},
    {FIELD(split_after_s, parse_count), 0, 86400},
    {FIELD(repair_after_s, parse_count), 1, 31536000},
    {FIELD(check_every_s, parse_count), 1, 31536000},
    {FIELD(stream_retention_s, parse_count), 1, 31536000},
    {FIELD(token_retention_s, parse_count), 1, 86400},
    {FIELD(collection_bytes, parse_size), KIB, 10 * GIB},
    {FIELD(index_backlog_bytes, parse_size), 8 * MIB, 1024 * GIB},
    {FIELD(move_bytes_per_s, parse_size), MIB, 64 * GIB},
};

void config_defaults(struct config *config)
{
    *config = (struct config){
        .region = CONFIG_DEFAULT_REGION,
        .listen = "127.0.0.1:8000",
        .peer_listen = "127.0.0.1:8001",
        .auth = AUTH_SIGV4,
        .roles = ROLE_ROUTER | ROLE_STORAGE,
        .initial_partitions = 1,
        .split_bytes = 2 * GIB,
        .split_read_units = 30000,
        .split_write_units = 30000,
        .split_after_s = 30,
        .repair_after_s = 600,
        .check_every_s = 86400,
        .stream_retention_s = 86400,
        .token_retention_s = 600,
        .collection_bytes = 10 * GIB,
        .index_backlog_bytes = 256 * MIB,
        .move_bytes_per_s = 64 * MIB,
        .cache_bytes = 256 * MIB,
        .memtable_bytes = 64 * MIB,
        .log_bytes = 256 * MIB,
        .log_segment_bytes = 16 * MIB,
    };
}

static int find_key(const char *name, const struct key **key, struct error *error)
{
    SCOPED_BUFFER(names);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcmp(keys[i].name, name) == 0) {
            *key = &keys[i];
            return 0;
        }
        buffer_format(&names, "%s%s", i ? ", " : "", keys[i].name);
    }
    return error_set(error, ERROR_VALIDATION, "unknown setting '%.64s'; the settings are %.*s",
                     name, BYTES_FORMAT(buffer_bytes(&names)));
}

/* A value is accepted only if a file could hold it, and would give it back unchanged. */
static int check_value(const char *key, struct bytes value, struct error *error)
{
    if (!value.size)
        return error_set(error, ERROR_VALIDATION, "%s has no value: give one, or remove it", key);
    if (strchr("\"'", value.data[0]))
        return error_set(error, ERROR_VALIDATION, "%s is in quotes: remove them", key);
    if (memmem(value.data, value.size, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
        return error_set(error, ERROR_VALIDATION, "%s has a no-break space: type it again", key);
    for (size_t i = 0; i < value.size; i++) {
        uint8_t byte = value.data[i];
        if (iscntrl(byte) && byte != '\t')
            return error_set(error, ERROR_VALIDATION, "%s has a control character: remove it", key);
        if (strchr(COMMENT_MARKS, byte) && (i == 0 || text_is_blank(value.data[i - 1])))
            return error_set(error, ERROR_VALIDATION,
                             "%s has a word that starts with '%c', which "
                             "begins a comment: change it",
                             key, byte);
    }
    return 0;
}

int config_set(struct config *config, struct arena *arena, const char *key, const char *value,
               struct error *error)
{
    const struct key *found = NULL;
    struct bytes trimmed = text_trim(bytes_of_text(value));
    TRY(find_key(key, &found, error));
    TRY(check_value(key, trimmed, error));
    void *field = (char *)config + found->offset;
    return found->parse((struct setting){found, arena_text(arena, trimmed), field, arena}, error);
}

int config_complete(struct config *config, struct error *error)
{
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++)
        if (key->remedy && !*(void **)((char *)config + key->offset))
            return error_set(error, ERROR_VALIDATION, "%s is missing: set it to %s", key->name,
                             key->remedy);
    if (config->auth == AUTH_SIGV4 && (!config->access_key || !config->secret_key))
        return error_set(error, ERROR_VALIDATION,
                         "%s is missing: set access_key and secret_key to what clients sign with",
                         config->access_key ? "secret_key" : "access_key");
    if (strcmp(config->listen, config->peer_listen) == 0)
        return error_set(error, ERROR_VALIDATION,
                         "listen and peer_listen are both %s: give each its own port",
                         config->listen);
    const char *advertised = config->peer_advertise ? config->peer_advertise : config->peer_listen;
    if (strncmp(advertised, "0.0.0.0:", 8) == 0 || strncmp(advertised, "[::]:", 5) == 0)
        return error_set(error, ERROR_VALIDATION,
                         "other nodes cannot reach %s: set peer_advertise to this host's address",
                         advertised);
    config->peer_advertise = advertised;
    return 0;
}

struct reading {
    struct config *config;
    struct arena *arena;
    struct error error;
    size_t line;
    size_t line_of_key[COUNT_OF(keys)];
};

static int read_setting(struct reading *reading, const char *name, const char *value)
{
    const struct key *key = NULL;
    if (strpbrk(name, " \t"))
        return -1; /* the '=' was left out, and one inside the value, maybe a secret, was found */
    TRY(find_key(name, &key, &reading->error));
    size_t *line = &reading->line_of_key[key - keys];
    if (*line)
        return error_set(&reading->error, ERROR_VALIDATION,
                         "%s is already set on line %zu: remove one of the two", name, *line);
    *line = reading->line;
    return config_set(reading->config, reading->arena, name, value, &reading->error);
}

static int on_setting(void *reading, const char *section, const char *name, const char *value)
{
    (void)section;
    return read_setting(reading, name, value) == 0;
}

/* inih gets one line at a time, so that it takes no indented line for part of the one before. */
static int read_line(struct reading *reading, struct bytes line)
{
    struct error *error = &reading->error;
    line = text_trim(line);
    if (line.size > LINE_SIZE_MAX)
        return error_set(error, ERROR_VALIDATION, "the line is longer than %d bytes: shorten it",
                         LINE_SIZE_MAX);
    const char *text = arena_text(reading->arena, line);
    if (strlen(text) != line.size)
        return error_set(error, ERROR_VALIDATION, "this is not plain text: save the file as UTF-8");
    const char *line_end = text + strcspn(text, "\r");
    if (line_end[strspn(line_end, "\r")])
        return error_set(error, ERROR_VALIDATION, "a line ends in CR alone: save with LF or CRLF");
    if (text[0] == '[')
        return error_set(error, ERROR_VALIDATION, "the file has no sections: remove this line");
    error_format(error, ERROR_VALIDATION, "expected KEY = VALUE, or a comment that starts with #");
    return ini_parse_string(text, on_setting, reading) == 0 ? 0 : -1;
}

int config_parse(const char *path, struct bytes text, struct arena *arena, struct config *config,
                 struct error *error)
{
    ini_max_line = LINE_SIZE_MAX + sizeof "\r\n";
    ini_inline_comment_prefixes = COMMENT_MARKS;

    struct config parsed;
    struct reading reading = {.config = &parsed, .arena = arena};
    config_defaults(&parsed);
    for (reading.line = 1; text.size; reading.line++)
        if (read_line(&reading, text_cut(&text, '\n')) < 0)
            return error_set(error, ERROR_VALIDATION, "%s:%zu: %s", path, reading.line,
                             reading.error.message);
    if (config_complete(&parsed, &reading.error) < 0)
        return error_set(error, ERROR_VALIDATION, "%s: %s", path, reading.error.message);
    const char *slash = strrchr(path, '/');
    if (slash && parsed.data_dir[0] != '/')
        parsed.data_dir =
            arena_format(arena, "%.*s/%s", (int)(slash - path), path, parsed.data_dir);
    *config = parsed;
    return 0;
}

int config_load(struct host *host, const char *path, struct arena *arena, struct config *config,
                struct error *error)
{
    SCOPED_BUFFER(text);
    bool found = false;
    TRY(file_load(host, path, &text, &found, error));
    if (!found)
        return error_set(error, ERROR_VALIDATION, "%s: there is no such file", path);
    return config_parse(path, buffer_bytes(&text), arena, config, error);
}

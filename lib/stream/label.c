#include "stream/label.h"

#include <time.h>

#define SECONDS_FORMAT "%Y-%m-%dT%H:%M:%S."

const char *stream_label(struct arena *arena, uint64_t created_ms)
{
    time_t seconds = (time_t)(created_ms / 1000);
    struct tm fields;
    char text[64];
    int size = (int)strftime(text, sizeof text, SECONDS_FORMAT, gmtime_r(&seconds, &fields));
    return arena_format(arena, "%.*s%03u", size, text, (unsigned)(created_ms % 1000));
}

bool stream_label_parse(struct bytes text, uint64_t *created_ms)
{
    SCOPED_ARENA(arena);
    struct tm fields = {0};
    const char *rest = strptime(arena_text(&arena, text), SECONDS_FORMAT, &fields);
    if (!rest || fields.tm_year < 70)
        return false;
    uint64_t time_ms = (uint64_t)timegm(&fields);
    for (size_t i = 0; i < 3 && rest[i]; i++)
        time_ms = 10 * time_ms + (uint8_t)(rest[i] - '0');
    /* This refuses all that strptime forgives, such as the 31st of February. */
    if (!bytes_equal(text, bytes_of_text(stream_label(&arena, time_ms))))
        return false;
    *created_ms = time_ms;
    return true;
}

const char *stream_arn(struct arena *arena, const char *arn_prefix, const char *table_name,
                       uint64_t created_ms)
{
    return arena_format(arena, "%s%s" STREAM_ARN_MARK "%s", arn_prefix, table_name,
                        stream_label(arena, created_ms));
}

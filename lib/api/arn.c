#include "api/arn.h"

/* A cluster has one account. The Kinesis adapter wants it to have twelve digits. */
#define ACCOUNT "000000000000"
#define TABLE_MARK ":table/"

const char *arn_table_prefix(struct arena *arena, const char *region)
{
    return arena_format(arena, "arn:aws:dynamodb:%s:" ACCOUNT TABLE_MARK, region);
}

struct bytes arn_table_name(struct bytes given)
{
    if (!bytes_start_with(given, BYTES("arn:")))
        return given;
    struct bytes mark = BYTES(TABLE_MARK);
    const uint8_t *found = memmem(given.data, given.size, mark.data, mark.size);
    return found ? bytes_skip(given, (size_t)(found - given.data) + mark.size) : given;
}

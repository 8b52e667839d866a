/* What RocksDB's failures mean. Its C interface gives them only as text. */
#include "store/kv_rocksdb.h"

/* The first that a failure contains decides. RocksDB says "Corruption" also of a file that it
 * cannot read, and of a format that is newer than itself. */
static const struct {
    const char *words;
    enum error_type type;
} meanings[] = {
    {"checksum mismatch", ERROR_DAMAGED},
    {"nsupported", ERROR_INTERNAL},
    {"unknown tag", ERROR_INTERNAL},
    {"newer version", ERROR_INTERNAL},
    {"Corruption: IO error: No such file", ERROR_DAMAGED},
    {"IO error", ERROR_INTERNAL},
    {"Corruption: ", ERROR_DAMAGED},
};

enum error_type kv_failure_type(const char *failure)
{
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (strstr(failure, meanings[i].words))
            return meanings[i].type;
    return ERROR_INTERNAL;
}

void kv_check(struct kv *kv, const char *verb, const char *failure)
{
    if (!failure)
        return;
    struct error error;
    error_format(&error, kv_failure_type(failure), "the store cannot %s: %s", verb, failure);
    alarm_fail(kv->alarm, kv->host, &error);
}

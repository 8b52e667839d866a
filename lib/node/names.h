/* The names in a directory, to ask which are there. */
#pragma once

#include "host/file.h"

struct names {
    char **all;
    size_t count;
};

static inline int names_list(struct host *host, const char *path, struct arena *arena,
                             struct names *names, struct error *error)
{
    return directory_list(host, path, arena, &names->all, &names->count, error);
}

static inline bool names_have(const struct names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->all[i], name) == 0)
            return true;
    return false;
}

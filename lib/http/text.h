/* The small scanning steps that HTTP's headers need. */
#pragma once

#include "base/bytes.h"

#include <strings.h>

static inline bool text_is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

static inline struct bytes text_trim(struct bytes run)
{
    while (run.size && text_is_blank(run.data[0]))
        run = bytes_skip(run, 1);
    while (run.size && text_is_blank(run.data[run.size - 1]))
        run.size--;
    return run;
}

/* Returns what comes before the first `separator`, or all, and leaves in `rest` what follows. */
static inline struct bytes text_cut(struct bytes *rest, uint8_t separator)
{
    const uint8_t *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    struct bytes before = bytes_of(rest->data, found ? (size_t)(found - rest->data) : rest->size);
    *rest = bytes_skip(*rest, before.size + (found != NULL));
    return before;
}

/* Ignoring case. `word` is not empty. */
static inline bool text_is_word(struct bytes run, const char *word)
{
    return run.size && run.size == strlen(word) &&
           strncasecmp((const char *)run.data, word, run.size) == 0;
}

/* The printable ASCII that `run` starts with, of a length fit to quote in a message. */
static inline struct bytes text_quotable(struct bytes run)
{
    size_t size = 0;
    while (size < MIN(run.size, 256) && run.data[size] >= ' ' && run.data[size] <= '~')
        size++;
    return bytes_of(run.data, size);
}

/* The files of the Raft log. Every call that takes an error blocks.
 *
 * A file's name holds its number and a random salt, which together seed its checksums. So renaming
 * a file empties it, and no stored value can be made to look like a frame. Names change one at a
 * time, each durably, so the numbers on disk have no gaps. */
#pragma once

#include "host/file.h"

#include <stdatomic.h>

struct segment {
    uint64_t number;
    uint64_t salt;
    uint64_t size; /* in whole blocks; it grows only while the segment is being written */
    struct file *file;
    _Atomic(struct segment *) next;
};

struct segment_directory {
    struct host *host;
    const char *path;
};

/* Opens them all, as a chain by rising number; `*oldest` is NULL if there is none. On failure too
 * the chain is the caller's to close. */
int segments_open(const struct segment_directory *directory, struct segment **oldest,
                  struct error *error);
void segments_close(struct segment *oldest);

/* Fills a draft file with zeros, so that a later sync has no metadata to write. A failure leaves
 * nothing behind. */
int segment_draft(const struct segment_directory *directory, uint64_t size, struct error *error);
/* Makes a new, empty segment of `old`, which it frees, or of the draft if that is NULL. */
int segment_make(const struct segment_directory *directory, struct segment *old, uint64_t number,
                 struct segment **segment, struct error *error);
/* Also frees it. */
int segment_remove(const struct segment_directory *directory, struct segment *segment,
                   struct error *error);

static inline uint64_t whole_blocks(uint64_t size)
{
    return (size + FILE_BLOCK_SIZE - 1) / FILE_BLOCK_SIZE * FILE_BLOCK_SIZE;
}

/* Room for `size` bytes inside an empty `buffer`, aligned for a segment's file. */
uint8_t *block_buffer(struct buffer *buffer, size_t size);
int segment_write_zeros(struct file *file, uint64_t offset, uint64_t size, struct error *error);

/* The part of a segment that was read last. A zeroed struct holds none. */
struct window {
    struct buffer buffer;
    const struct segment *segment;
    uint64_t offset;
    struct bytes contents;
};

static inline bool window_holds(const struct window *window, const struct segment *segment,
                                uint64_t offset, uint64_t end)
{
    return window->contents.data && window->segment == segment && window->offset <= offset &&
           end <= window->offset + window->contents.size;
}

/* Reads the blocks that hold the bytes from `offset` to `end`. */
int window_move(struct window *window, const struct segment *segment, uint64_t offset, uint64_t end,
                struct error *error);

static inline const uint8_t *window_at(const struct window *window, uint64_t offset)
{
    return window->contents.data + (offset - window->offset);
}

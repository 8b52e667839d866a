#include "store/wal_segment.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

#define NAME_FORMAT "%016" PRIx64 "-%016" PRIx64

enum {
    ZEROS_SIZE = 1024 * 1024
};

static const char *path_of(const struct segment_directory *directory, const struct segment *segment,
                           struct arena *arena)
{
    if (!segment)
        return arena_format(arena, "%s/draft", directory->path);
    return arena_format(arena, "%s/" NAME_FORMAT, directory->path, segment->number, segment->salt);
}

static bool parse_name(const char *name, struct segment *segment)
{
    SCOPED_ARENA(arena);
    char *end = NULL;
    segment->number = strtoull(name, &end, 16);
    segment->salt = *end ? strtoull(end + 1, NULL, 16) : 0;
    return strcmp(name, arena_format(&arena, NAME_FORMAT, segment->number, segment->salt)) == 0;
}

/* `named` has only its number and salt. */
static int open_one(const struct segment_directory *directory, const struct segment *named,
                    struct segment **segment, struct error *error)
{
    SCOPED_ARENA(arena);
    struct file *file = NULL;
    uint64_t size = 0;
    TRY(file_open_direct(directory->host, path_of(directory, named, &arena), &file, error));
    if (file_size(file, &size, error) < 0) {
        file_close(file);
        return -1;
    }
    *segment = NEW(struct segment);
    **segment =
        (struct segment){named->number, named->salt, size - size % FILE_BLOCK_SIZE, file, NULL};
    return 0;
}

static void close_one(struct segment *segment)
{
    file_close(segment->file);
    memory_free(segment);
}

int segments_open(const struct segment_directory *directory, struct segment **oldest,
                  struct error *error)
{
    SCOPED_ARENA(arena);
    char **names = NULL;
    size_t count = 0;
    *oldest = NULL;
    TRY(directory_list(directory->host, directory->path, &arena, &names, &count, error));
    while (count--) {
        struct segment named = {0};
        struct segment *later = *oldest;
        if (!parse_name(names[count], &named))
            continue;
        TRY(open_one(directory, &named, oldest, error));
        (*oldest)->next = later;
    }
    return 0;
}

void segments_close(struct segment *oldest)
{
    for (struct segment *next = NULL; oldest; oldest = next) {
        next = oldest->next;
        close_one(oldest);
    }
}

uint8_t *block_buffer(struct buffer *buffer, size_t size)
{
    if (buffer->capacity < size + FILE_BLOCK_SIZE)
        buffer_free(buffer); /* nothing in it is worth a copy */
    uint8_t *room = buffer_reserve(buffer, size + FILE_BLOCK_SIZE);
    return room + (whole_blocks((uintptr_t)room) - (uintptr_t)room);
}

int segment_write_zeros(struct file *file, uint64_t offset, uint64_t size, struct error *error)
{
    SCOPED_BUFFER(buffer);
    size_t step = MIN(size, ZEROS_SIZE);
    const uint8_t *zeros = memset(block_buffer(&buffer, step), 0, step);
    for (uint64_t done = 0; done < size; done += step)
        TRY(file_write(file, offset + done, bytes_of(zeros, MIN(step, size - done)), error));
    return file_sync(file, error);
}

int segment_draft(const struct segment_directory *directory, uint64_t size, struct error *error)
{
    SCOPED_ARENA(arena);
    const char *path = path_of(directory, NULL, &arena);
    struct file *file = NULL;
    TRY(file_open_direct(directory->host, path, &file, error));
    int result = segment_write_zeros(file, 0, size, error);
    file_close(file);
    if (result < 0)
        TRY(file_remove(directory->host, path, error));
    return result;
}

int segment_make(const struct segment_directory *directory, struct segment *old, uint64_t number,
                 struct segment **segment, struct error *error)
{
    SCOPED_ARENA(arena);
    const char *from = path_of(directory, old, &arena);
    if (old)
        close_one(old);
    struct segment named = {.number = number};
    host_secure_random(directory->host, &named.salt, sizeof named.salt);
    TRY(file_rename(directory->host, from, path_of(directory, &named, &arena), error));
    TRY(directory_sync(directory->host, directory->path, error));
    return open_one(directory, &named, segment, error);
}

int segment_remove(const struct segment_directory *directory, struct segment *segment,
                   struct error *error)
{
    SCOPED_ARENA(arena);
    const char *path = path_of(directory, segment, &arena);
    close_one(segment);
    TRY(file_remove(directory->host, path, error));
    return directory_sync(directory->host, directory->path, error);
}

int window_move(struct window *window, const struct segment *segment, uint64_t offset, uint64_t end,
                struct error *error)
{
    offset -= offset % FILE_BLOCK_SIZE;
    size_t size = whole_blocks(end) - offset;
    uint8_t *contents = block_buffer(&window->buffer, size);
    window->contents = NO_BYTES;
    TRY(file_read(segment->file, offset, contents, size, error));
    *window = (struct window){window->buffer, segment, offset, bytes_of(contents, size)};
    return 0;
}

#include "host/file.h"

#include "base/memory.h"
#include "host/system.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    FILE_MODE = 0600,
    LOAD_STEP = 16 * 1024,
    LARGEST_LOADED_MIB = 16,
};

struct file {
    int descriptor;
    char path[];
};

static int open_with(const char *path, int flags, struct file **file, struct error *error)
{
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | flags, FILE_MODE);
    if (descriptor < 0)
        return system_error(error, "open", path);
    size_t path_size = strlen(path) + 1;
    *file = memory_new(sizeof **file + path_size);
    (*file)->descriptor = descriptor;
    memcpy((*file)->path, path, path_size);
    return 0;
}

int file_open(struct host *host, const char *path, struct file **file, struct error *error)
{
    (void)host;
    return open_with(path, 0, file, error);
}

int file_open_direct(struct host *host, const char *path, struct file **file, struct error *error)
{
    TRY(file_open(host, path, file, error));
    (void)fcntl((*file)->descriptor, F_SETFL, O_DIRECT); /* only a saving: syncs work without */
    return 0;
}

void file_close(struct file *file)
{
    close(file->descriptor);
    memory_free(file);
}

int file_size(struct file *file, uint64_t *size, struct error *error)
{
    struct stat status;
    if (fstat(file->descriptor, &status) < 0)
        return system_error(error, "measure", file->path);
    *size = (uint64_t)status.st_size;
    return 0;
}

int file_read(struct file *file, uint64_t offset, void *target, size_t size, struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(file->descriptor, (char *)target + done, size - done, (off_t)(offset + done)));
        if (count < 0)
            return system_error(error, "read", file->path);
        if (count == 0)
            return error_set(error, ERROR_INTERNAL, "cannot read %s: it is too short", file->path);
        done += (size_t)count;
    }
    return 0;
}

int file_write(struct file *file, uint64_t offset, struct bytes data, struct error *error)
{
    for (size_t done = 0; done < data.size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pwrite(file->descriptor, data.data + done, data.size - done, (off_t)(offset + done)));
        if (count < 0)
            return system_error(error, "write", file->path);
        done += (size_t)count;
    }
    return 0;
}

int file_sync(struct file *file, struct error *error)
{
    return fdatasync(file->descriptor) < 0 ? system_error(error, "sync", file->path) : 0;
}

static int read_to_end(int descriptor, const char *path, struct buffer *contents,
                       struct error *error)
{
    while (contents->size <= LARGEST_LOADED_MIB * MIB) {
        ssize_t count =
            TEMP_FAILURE_RETRY(read(descriptor, buffer_reserve(contents, LOAD_STEP), LOAD_STEP));
        if (count <= 0)
            return count < 0 ? system_error(error, "read", path) : 0;
        contents->size += (size_t)count;
    }
    return error_set(error, ERROR_INTERNAL, "cannot read %s: it is larger than %d MiB", path,
                     LARGEST_LOADED_MIB);
}

int file_load(struct host *host, const char *path, struct buffer *contents, bool *found,
              struct error *error)
{
    (void)host;
    SCOPED_DESCRIPTOR(descriptor) = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 && errno != ENOENT)
        return system_error(error, "open", path);
    if (descriptor >= 0) {
        SCOPED_BUFFER(loaded);
        TRY(read_to_end(descriptor, path, &loaded, error));
        buffer_set(contents, buffer_bytes(&loaded));
    }
    *found = descriptor >= 0;
    return 0;
}

int file_store(struct host *host, const char *path, struct bytes contents, struct error *error)
{
    SCOPED_ARENA(arena);
    const char *draft_path = arena_format(&arena, "%s.new", path);
    (void)unlink(draft_path); /* one that is left over may have another mode, or be a link */
    struct file *draft = NULL;
    TRY(open_with(draft_path, O_EXCL, &draft, error));
    bool failed = file_write(draft, 0, contents, error) < 0 || file_sync(draft, error) < 0 ||
                  file_rename(host, draft_path, path, error) < 0;
    file_close(draft);
    if (!failed)
        return directory_sync_parent(host, path, error);
    (void)unlink(draft_path);
    return -1;
}

int file_rename(struct host *host, const char *from, const char *to, struct error *error)
{
    (void)host;
    return rename(from, to) < 0 ? system_error(error, "rename", from) : 0;
}

int file_remove(struct host *host, const char *path, struct error *error)
{
    (void)host;
    return unlink(path) < 0 ? system_error(error, "remove", path) : 0;
}

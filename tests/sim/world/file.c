/* host/file.h, simulated. Paths are compared as they are written. */
#include "host/file.h"

#include "base/memory.h"
#include "sim/world/disk.h"

#include <stdlib.h>

#define NO_SPACE "No space left on device"

struct file {
    struct host *host;
    struct inode *inode;
    bool direct;
};

static struct disk *disk_of(struct host *host)
{
    process_block(host);
    return &host->machine->disk;
}

static int refuse(struct error *error, const char *verb, const char *path, const char *cause)
{
    return error_set(error, strcmp(cause, NO_SPACE) == 0 ? ERROR_DISK_FULL : ERROR_INTERNAL,
                     "cannot %s %s: %s", verb, path ? path : "a removed file", cause);
}

static int refuse_absent(struct error *error, const char *verb, const char *path)
{
    return refuse(error, verb, path, "No such file or directory");
}

/* The top of the disk is always there, under any of its names. */
static bool is_directory(struct host *host, struct bytes path)
{
    SCOPED_ARENA(arena);
    const struct inode *inode = disk_find(disk_of(host), arena_text(&arena, path));
    return inode ? inode->is_directory
                 : !path.size || bytes_equal(path, BYTES(".")) || bytes_equal(path, BYTES("/"));
}

static int create_file(struct host *host, const char *path, struct inode **inode,
                       struct error *error)
{
    if (!is_directory(host, path_parent(path)))
        return refuse_absent(error, "open", path);
    disk_operation_begin(host);
    *inode = disk_create(disk_of(host), path, false);
    disk_operation_end(host);
    return 0;
}

int file_open(struct host *host, const char *path, struct file **file, struct error *error)
{
    struct inode *inode = disk_find(disk_of(host), path);
    if (!inode)
        TRY(create_file(host, path, &inode, error));
    if (inode->is_directory)
        return refuse(error, "open", path, "Is a directory");
    inode->handles++;
    *file = NEW(struct file);
    **file = (struct file){host, inode, false};
    return 0;
}

int file_open_direct(struct host *host, const char *path, struct file **file, struct error *error)
{
    TRY(file_open(host, path, file, error));
    (*file)->direct = true;
    return 0;
}

void file_close(struct file *file)
{
    file->inode->handles--;
    memory_free(file);
}

int file_size(struct file *file, uint64_t *size, struct error *error)
{
    (void)error;
    process_block(file->host);
    *size = file->inode->size;
    return 0;
}

static void check_access(const struct file *file, uint64_t offset, const void *memory, size_t size)
{
    process_block(file->host);
    INVARIANT(!file->direct || (offset | (uintptr_t)memory | size) % FILE_BLOCK_SIZE == 0);
}

int file_read(struct file *file, uint64_t offset, void *target, size_t size, struct error *error)
{
    check_access(file, offset, target, size);
    if (offset + size > file->inode->size)
        return refuse(error, "read", file->inode->path, "it is too short");
    inode_read(file->inode, offset, target, size);
    return 0;
}

int file_write(struct file *file, uint64_t offset, struct bytes data, struct error *error)
{
    struct host *host = file->host;
    struct inode *inode = file->inode;
    check_access(file, offset, data.data, data.size);
    uint64_t end = offset + data.size;
    if (end > inode->size && end - inode->size > disk_free_bytes(host->machine)) {
        if (offset < inode->size) /* the part that needs no space */
            inode_write(inode, offset, bytes_of(data.data, inode->size - offset));
        return refuse(error, "write", inode->path, NO_SPACE);
    }
    if (disk_operation_begin(host) && world_chance(world_of(host), 2))
        data.size =
            random_between(&world_of(host)->random, 0, data.size / SECTOR_SIZE) * SECTOR_SIZE;
    world_note_bytes(world_of(host), data);
    inode_write(inode, offset, data);
    disk_operation_end(host);
    return 0;
}

/* Syncs the file, or else the directory. */
static int sync_either(struct host *host, struct inode *file, const char *path, struct error *error)
{
    struct disk *disk = disk_of(host);
    if (disk->failing)
        return refuse(error, "sync", path, "Input/output error");
    disk_operation_begin(host);
    if (file)
        inode_sync(file);
    else
        disk_sync_directory(disk, bytes_of_text(path));
    disk_operation_end(host);
    return 0;
}

int file_sync(struct file *file, struct error *error)
{
    return sync_either(file->host, file->inode, file->inode->path, error);
}

int file_load(struct host *host, const char *path, struct buffer *contents, bool *found,
              struct error *error)
{
    const struct inode *inode = disk_find(disk_of(host), path);
    if (inode && inode->is_directory)
        return refuse(error, "read", path, "Is a directory");
    *found = inode != NULL;
    if (inode) {
        contents->size = 0;
        inode_read(inode, 0, buffer_extend(contents, inode->size), inode->size);
    }
    return 0;
}

int file_store(struct host *host, const char *path, struct bytes contents, struct error *error)
{
    SCOPED_ARENA(arena);
    struct file draft = {.host = host};
    TRY(create_file(host, arena_format(&arena, "%s.new", path), &draft.inode, error));
    if (file_write(&draft, 0, contents, error) < 0 || file_sync(&draft, error) < 0) {
        disk_rename(disk_of(host), draft.inode, NULL);
        return -1;
    }
    TRY(file_rename(host, draft.inode->path, path, error));
    return sync_either(host, NULL, arena_text(&arena, path_parent(path)), error);
}

/* `to` is NULL for a removal. */
static int change_name(struct host *host, const char *from, const char *to, struct error *error)
{
    struct inode *inode = disk_find(disk_of(host), from);
    if (!inode || (to ? !is_directory(host, path_parent(to)) : inode->is_directory))
        return refuse_absent(error, to ? "rename" : "remove", from);
    if (inode->is_directory && disk_find(disk_of(host), to))
        return refuse(error, "rename", from, "Directory not empty");
    disk_operation_begin(host);
    if (inode->is_directory)
        disk_move_directory(disk_of(host), from, to);
    else
        disk_rename(disk_of(host), inode, to);
    disk_operation_end(host);
    return 0;
}

int file_rename(struct host *host, const char *from, const char *to, struct error *error)
{
    return change_name(host, from, to, error);
}

int file_remove(struct host *host, const char *path, struct error *error)
{
    return change_name(host, path, NULL, error);
}

int directory_create(struct host *host, const char *path, struct error *error)
{
    SCOPED_ARENA(arena);
    for (size_t end = 1, size = strlen(path); end <= size; end++) {
        if ((end < size && path[end] != '/') || is_directory(host, bytes_of(path, end)))
            continue;
        const char *prefix = arena_text(&arena, bytes_of(path, end));
        if (disk_find(disk_of(host), prefix))
            return refuse(error, "create the directory", prefix, "File exists");
        disk_operation_begin(host);
        disk_create(disk_of(host), prefix, true);
        disk_operation_end(host);
    }
    return 0;
}

static int check_directory(struct host *host, const char *verb, const char *path,
                           struct error *error)
{
    return is_directory(host, bytes_of_text(path)) ? 0 : refuse_absent(error, verb, path);
}

int directory_sync(struct host *host, const char *path, struct error *error)
{
    TRY(check_directory(host, "sync", path, error));
    return sync_either(host, NULL, path, error);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int directory_list(struct host *host, const char *path, struct arena *arena, char ***names,
                   size_t *count, struct error *error)
{
    TRY(check_directory(host, "list", path, error));
    const struct list *inodes = &disk_of(host)->inodes;
    *names = ARENA_ARRAY(arena, char *, inodes->count);
    *count = 0;
    LIST_EACH (inode, inodes, struct inode, node)
        if (inode->path && bytes_equal(path_parent(inode->path), bytes_of_text(path)))
            (*names)[(*count)++] = arena_text(arena, bytes_of_text(inode->path + strlen(path) + 1));
    qsort(*names, *count, sizeof **names, compare_names);
    return 0;
}

/* A machine runs one process at a time. */
int directory_lock(struct host *host, const char *path, struct error *error)
{
    return check_directory(host, "lock", path, error);
}

int directory_free_bytes(struct host *host, const char *path, uint64_t *bytes, struct error *error)
{
    TRY(check_directory(host, "measure", path, error));
    *bytes = disk_free_bytes(host->machine);
    return 0;
}

/* Files. Every call blocks: make it at start-up or from a job, never on a running loop.
 * A call that fails for lack of space gives ERROR_DISK_FULL.
 *
 * After a power loss a file holds what was synced, and any subset of the sectors written since. A
 * name that was created, renamed or removed is certain only once its directory has been synced. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "host/host.h"

struct file;

enum {
    FILE_BLOCK_SIZE = 4096
};

/* Opens for reading and writing, creating it with mode 0600 if it is absent. */
int file_open(struct host *host, const char *path, struct file **file, struct error *error);
/* The same, past the page cache where the file system allows it. Every offset, size and address in
 * its reads and writes is a multiple of FILE_BLOCK_SIZE. */
int file_open_direct(struct host *host, const char *path, struct file **file, struct error *error);
void file_close(struct file *file);
int file_size(struct file *file, uint64_t *size, struct error *error);
/* Reads exactly `size` bytes. May run beside a write to another part of the file. */
int file_read(struct file *file, uint64_t offset, void *target, size_t size, struct error *error);
int file_write(struct file *file, uint64_t offset, struct bytes data, struct error *error);
int file_sync(struct file *file, struct error *error);

/* A whole file of up to 16 MiB, in place of `contents`; `*found` is false if there is none. */
int file_load(struct host *host, const char *path, struct buffer *contents, bool *found,
              struct error *error);
/* Replaces a whole file, atomically and durably, with mode 0600. */
int file_store(struct host *host, const char *path, struct bytes contents, struct error *error);
int file_rename(struct host *host, const char *from, const char *to, struct error *error);
int file_remove(struct host *host, const char *path, struct error *error);

/* Creates it and its parents, durably, with mode 0700, unless it is there. */
int directory_create(struct host *host, const char *path, struct error *error);
int directory_sync(struct host *host, const char *path, struct error *error);
/* The names in it, sorted. */
int directory_list(struct host *host, const char *path, struct arena *arena, char ***names,
                   size_t *count, struct error *error);
/* Keeps other processes from locking it for as long as this one lives. */
int directory_lock(struct host *host, const char *path, struct error *error);
int directory_free_bytes(struct host *host, const char *path, uint64_t *bytes, struct error *error);

/* A simulated disk's files: what a process sees of them, and what would outlast a power cut. */
#pragma once

#include "sim/world/internal.h"

enum {
    SECTOR_SIZE = 512
};

struct inode {
    struct list_node node;
    const char *path, *durable_path; /* NULL for none */
    bool is_directory;
    unsigned handles;
    uint64_t size, durable_size;
    struct map durable, unsynced; /* sectors by number; one that is in neither holds zeros */
};

struct inode *disk_find(const struct disk *disk, const char *path);
/* A directory is durable at once. */
struct inode *disk_create(struct disk *disk, const char *path, bool is_directory);
/* Replaces whatever has that path. NULL removes the name. */
void disk_rename(struct disk *disk, struct inode *inode, const char *path);
/* With all that is in it, durably. */
void disk_move_directory(struct disk *disk, const char *from, const char *to);
void disk_sync_directory(struct disk *disk, struct bytes directory);
/* Empty for a path at the top. */
struct bytes path_parent(const char *path);

void inode_read(const struct inode *inode, uint64_t offset, uint8_t *target, size_t size);
void inode_write(struct inode *inode, uint64_t offset, struct bytes data);
void inode_sync(struct inode *inode);

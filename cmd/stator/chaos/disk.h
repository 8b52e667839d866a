/* A disk that can lose power and be filled: ext4 on a loop device over an image file. Needs root.
 *
 * Safety:   stopping or filling a file system acts on whichever one holds the descriptor. So each
 *           such call follows disk_prove on that very descriptor.
 * Lifetime: mounts are private to this process and its children, and the loop device clears itself.
 *           However the process ends, only the image is left.
 * Threads:  every call blocks. One thread may use a disk at a time. */
#pragma once

#include "base/error.h"

struct disk {
    const char *image_path, *mount_path;
    int image, device;
    int filler; /* a file without a name, or -1 */
    char device_path[32];
};

/* Enters a private mount namespace, or says why this process can have no disks. Call it before any
 * other thread starts. */
int disks_prepare(struct error *error);

/* Creates the image, which must not exist, and mounts it on an existing directory. The paths must
 * outlive the disk. */
int disk_create(struct disk *disk, const char *image_path, const char *mount_path, uint64_t bytes,
                struct error *error);
/* Unmounts it, and leaves the image. */
void disk_close(struct disk *disk);

/* Fails unless `descriptor` is a file on the loop device whose backing file is this disk's image.
 */
int disk_prove(const struct disk *disk, int descriptor, struct error *error);

/* Drops all that was not synced, and mounts the disk again. Nobody may have a file open on it. */
int disk_cut_power(struct disk *disk, struct error *error);
/* Takes all the free space but `spared_bytes`, until disk_release. */
int disk_fill(struct disk *disk, uint64_t spared_bytes, struct error *error);
void disk_release(struct disk *disk);

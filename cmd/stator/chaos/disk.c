#include "stator/chaos/disk.h"

#include "host/system.h"

#include <fcntl.h>
#include <linux/loop.h>
#include <linux/major.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#define LOOP_CONTROL "/dev/loop-control"
#define MKFS "/sbin/mkfs.ext4"
#define EXT4_SHUTDOWN _IOR('X', 125, uint32_t)

enum {
    SHUTDOWN_WITHOUT_FLUSH = 2,
    ATTACH_TRIES = 100, /* another process may take a free device first */
};

int disks_prepare(struct error *error)
{
    if (geteuid() != 0)
        return error_set(error, ERROR_ACCESS_DENIED, "root is needed");
    SCOPED_DESCRIPTOR(control) = open(LOOP_CONTROL, O_RDWR | O_CLOEXEC);
    if (control < 0)
        return system_error(error, "open", LOOP_CONTROL);
    if (access(MKFS, X_OK) < 0)
        return system_error(error, "run", MKFS);
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return system_error(error, "enter", "a private mount namespace");
    return 0;
}

/* Through the descriptor, so that no path can have come to mean another file. */
static int format(const struct disk *disk, struct error *error)
{
    char *arguments[] = {
        MKFS, "-qF", "-m0", "-b4096", "-Elazy_itable_init,lazy_journal_init", "/proc/self/fd/0",
        NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, disk->image, STDIN_FILENO);
    pid_t child = 0;
    errno = posix_spawn(&child, MKFS, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    if (!child || waitpid(child, &status, 0) < 0)
        return system_error(error, "run", MKFS);
    return status ? error_set(error, ERROR_INTERNAL, "cannot format %s", disk->image_path) : 0;
}

static int attach(struct disk *disk, struct error *error)
{
    SCOPED_DESCRIPTOR(control) = open(LOOP_CONTROL, O_RDWR | O_CLOEXEC);
    struct loop_config config = {.fd = (uint32_t)disk->image, .info.lo_flags = LO_FLAGS_AUTOCLEAR};
    for (unsigned tries = 0; tries < ATTACH_TRIES; tries++) {
        int number = ioctl(control, LOOP_CTL_GET_FREE);
        if (number < 0)
            break;
        (void)snprintf(disk->device_path, sizeof disk->device_path, "/dev/loop%d", number);
        int device = open(disk->device_path, O_RDWR | O_CLOEXEC);
        if (device < 0)
            break;
        if (ioctl(device, LOOP_CONFIGURE, &config) == 0) {
            disk->device = device;
            return 0;
        }
        close(device);
    }
    return system_error(error, "get a loop device for", disk->image_path);
}

static int mount_disk(const struct disk *disk, struct error *error)
{
    if (mount(disk->device_path, disk->mount_path, "ext4", MS_NODEV | MS_NOSUID | MS_NOEXEC,
              "noinit_itable") < 0)
        return system_error(error, "mount", disk->image_path);
    return 0;
}

static int build(struct disk *disk, uint64_t bytes, struct error *error)
{
    disk->image = open(disk->image_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (disk->image < 0 || ftruncate(disk->image, (off_t)bytes) < 0)
        return system_error(error, "create", disk->image_path);
    TRY(format(disk, error));
    TRY(attach(disk, error));
    return mount_disk(disk, error);
}

int disk_create(struct disk *disk, const char *image_path, const char *mount_path, uint64_t bytes,
                struct error *error)
{
    *disk = (struct disk){image_path, mount_path, .image = -1, .device = -1, .filler = -1};
    if (build(disk, bytes, error) == 0)
        return 0;
    descriptor_close(&disk->device);
    descriptor_close(&disk->image);
    return -1;
}

void disk_close(struct disk *disk)
{
    disk_release(disk);
    (void)umount2(disk->mount_path, MNT_DETACH | UMOUNT_NOFOLLOW); /* or it ends with us */
    close(disk->device);
    close(disk->image);
}

int disk_prove(const struct disk *disk, int descriptor, struct error *error)
{
    struct stat file, device, image;
    struct loop_info64 backing;
    if (fstat(descriptor, &file) == 0 && fstat(disk->device, &device) == 0 &&
        fstat(disk->image, &image) == 0 && S_ISBLK(device.st_mode) &&
        major(device.st_rdev) == LOOP_MAJOR && file.st_dev == device.st_rdev &&
        ioctl(disk->device, LOOP_GET_STATUS64, &backing) == 0 &&
        backing.lo_device == image.st_dev && backing.lo_inode == image.st_ino)
        return 0;
    return error_set(error, ERROR_INTERNAL, "refusing to harm %s: it is not on the image %s",
                     disk->mount_path, disk->image_path);
}

static int shut_down(const struct disk *disk, struct error *error)
{
    SCOPED_DESCRIPTOR(root) = open(disk->mount_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    uint32_t manner = SHUTDOWN_WITHOUT_FLUSH;
    TRY(disk_prove(disk, root, error));
    return ioctl(root, EXT4_SHUTDOWN, &manner) < 0 ? system_error(error, "stop", disk->mount_path)
                                                   : 0;
}

int disk_cut_power(struct disk *disk, struct error *error)
{
    TRY(shut_down(disk, error));
    if (umount2(disk->mount_path, UMOUNT_NOFOLLOW) < 0)
        return system_error(error, "unmount", disk->mount_path);
    return mount_disk(disk, error);
}

int disk_fill(struct disk *disk, uint64_t spared_bytes, struct error *error)
{
    INVARIANT(disk->filler < 0);
    disk->filler = open(disk->mount_path, O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
    struct statvfs space;
    if (disk->filler < 0 || fstatvfs(disk->filler, &space) < 0)
        return system_error(error, "fill", disk->mount_path);
    uint64_t free_bytes = (uint64_t)space.f_bavail * space.f_frsize;
    TRY(disk_prove(disk, disk->filler, error));
    /* If the node takes some meanwhile, the file keeps what it got. */
    if (free_bytes > spared_bytes &&
        fallocate(disk->filler, 0, 0, (off_t)(free_bytes - spared_bytes)) < 0 && errno != ENOSPC)
        return system_error(error, "fill", disk->mount_path);
    return 0;
}

void disk_release(struct disk *disk)
{
    descriptor_close(&disk->filler);
    disk->filler = -1;
}

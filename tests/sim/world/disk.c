#include "sim/world/disk.h"

#include "base/memory.h"
#include "sim/world/tree.h"

struct sector {
    uint64_t number;
    uint8_t data[SECTOR_SIZE];
};

struct name_change {
    struct list_node node;
    struct inode *inode;
    const char *path;
    struct bytes directory; /* whose sync makes it durable */
};

static const uint8_t zeros[SECTOR_SIZE];

static const uint8_t *sector_contents(const struct inode *inode, uint64_t number)
{
    const struct sector *sector = map_get(&inode->unsynced, number);
    if (!sector)
        sector = map_get(&inode->durable, number);
    return sector ? sector->data : zeros;
}

void inode_read(const struct inode *inode, uint64_t offset, uint8_t *target, size_t size)
{
    for (size_t done = 0, step = 0; done < size; done += step, offset += step) {
        step = MIN(size - done, SECTOR_SIZE - offset % SECTOR_SIZE);
        memcpy(target + done, sector_contents(inode, offset / SECTOR_SIZE) + offset % SECTOR_SIZE,
               step);
    }
}

static void write_in_sector(struct inode *inode, uint64_t offset, struct bytes data)
{
    uint64_t number = offset / SECTOR_SIZE;
    const uint8_t *old = sector_contents(inode, number);
    if (memcmp(old + offset % SECTOR_SIZE, data.data, data.size) == 0)
        return;
    struct sector *sector = map_get(&inode->unsynced, number);
    if (!sector) {
        sector = memory_resize(NULL, sizeof *sector);
        sector->number = number;
        memcpy(sector->data, old, SECTOR_SIZE);
        map_put(&inode->unsynced, number, sector);
    }
    bytes_copy_to(sector->data + offset % SECTOR_SIZE, data);
}

void inode_write(struct inode *inode, uint64_t offset, struct bytes data)
{
    WORLD_OUTSIDE();
    inode->size = MAX(inode->size, offset + data.size);
    for (size_t step = 0; data.size; data = bytes_skip(data, step), offset += step) {
        step = MIN(data.size, SECTOR_SIZE - offset % SECTOR_SIZE);
        write_in_sector(inode, offset, bytes_of(data.data, step));
    }
}

static void keep_sector(struct inode *inode, struct sector *sector)
{
    memory_free(map_remove(&inode->durable, sector->number));
    if (memcmp(sector->data, zeros, SECTOR_SIZE) == 0)
        memory_free(sector);
    else
        map_put(&inode->durable, sector->number, sector);
}

void inode_sync(struct inode *inode)
{
    WORLD_OUTSIDE();
    MAP_EACH (sector, &inode->unsynced, struct sector)
        keep_sector(inode, sector);
    map_free(&inode->unsynced);
    inode->durable_size = inode->size;
}

/* A power cut keeps each thing that was not synced with the same odds, out of this many. */
enum {
    ODDS = 8
};

static bool survives(struct random *random, uint64_t odds)
{
    return random_next(random) % ODDS < odds;
}

static void cut_power_to_file(struct inode *inode, struct random *random)
{
    uint64_t odds = random_between(random, 0, ODDS);
    if (!survives(random, odds))
        inode->size = inode->durable_size;
    MAP_EACH (sector, &inode->unsynced, struct sector) {
        uint64_t start = sector->number * SECTOR_SIZE;
        if (start >= inode->size || !survives(random, odds)) {
            memory_free(sector);
            continue;
        }
        size_t kept = MIN(inode->size - start, SECTOR_SIZE);
        memset(sector->data + kept, 0, SECTOR_SIZE - kept);
        keep_sector(inode, sector);
    }
    map_free(&inode->unsynced);
    inode->durable_size = inode->size;
}

static void free_sectors(struct map *sectors)
{
    MAP_EACH (sector, sectors, struct sector)
        memory_free(sector);
    map_free(sectors);
}

static void inode_free(struct inode *inode)
{
    free_sectors(&inode->durable);
    free_sectors(&inode->unsynced);
    list_remove(&inode->node);
    memory_free(inode);
}

static void free_nameless_inodes(struct disk *disk)
{
    if (disk->changes.count)
        return;
    LIST_EACH (inode, &disk->inodes, struct inode, node)
        if (!inode->path && !inode->handles)
            inode_free(inode);
}

struct bytes path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    return bytes_of(path, slash ? (size_t)(slash - path) : 0);
}

struct inode *disk_find(const struct disk *disk, const char *path)
{
    LIST_EACH (inode, &disk->inodes, struct inode, node)
        if (inode->path && strcmp(inode->path, path) == 0)
            return inode;
    return NULL;
}

void disk_rename(struct disk *disk, struct inode *inode, const char *path)
{
    WORLD_OUTSIDE();
    struct inode *replaced = path ? disk_find(disk, path) : NULL;
    struct name_change *change = NEW(struct name_change);
    change->inode = inode;
    change->path = path ? arena_text(&disk->names, bytes_of_text(path)) : NULL;
    change->directory = path_parent(path ? change->path : inode->path);
    list_push(&disk->changes, &change->node);
    if (replaced)
        replaced->path = NULL;
    inode->path = change->path;
}

static void settle_change(struct disk *disk, struct name_change *change, bool kept)
{
    if (kept) {
        LIST_EACH (inode, &disk->inodes, struct inode, node)
            if (change->path && inode->durable_path &&
                strcmp(inode->durable_path, change->path) == 0)
                inode->durable_path = NULL;
        change->inode->durable_path = change->path;
    }
    list_remove(&change->node);
    memory_free(change);
}

struct inode *disk_create(struct disk *disk, const char *path, bool is_directory)
{
    WORLD_OUTSIDE();
    struct inode *inode = NEW(struct inode);
    inode->is_directory = is_directory;
    list_push(&disk->inodes, &inode->node);
    disk_rename(disk, inode, path);
    if (is_directory)
        settle_change(disk, LIST_ITEM(disk->changes.last, struct name_change, node), true);
    return inode;
}

static const char *moved_path(struct disk *disk, const char *path, struct bytes from,
                              const char *to)
{
    if (!path || !bytes_start_with(bytes_of_text(path), from) ||
        (path[from.size] && path[from.size] != '/'))
        return path;
    return arena_format(&disk->names, "%s%s", to, path + from.size);
}

void disk_move_directory(struct disk *disk, const char *from, const char *to)
{
    WORLD_OUTSIDE();
    disk_sync_directory(disk, bytes_of_text(from));
    LIST_EACH (inode, &disk->inodes, struct inode, node) {
        inode->path = moved_path(disk, inode->path, bytes_of_text(from), to);
        inode->durable_path = moved_path(disk, inode->durable_path, bytes_of_text(from), to);
    }
}

void disk_sync_directory(struct disk *disk, struct bytes directory)
{
    LIST_EACH (change, &disk->changes, struct name_change, node)
        if (bytes_equal(change->directory, directory))
            settle_change(disk, change, true);
    free_nameless_inodes(disk);
}

void disk_process_ended(struct machine *machine, enum crash crash)
{
    struct disk *disk = &machine->disk;
    struct random *random = &machine->world->random;
    LIST_EACH (inode, &disk->inodes, struct inode, node)
        inode->handles = 0;
    if (crash == CRASH_POWER) {
        uint64_t odds = random_between(random, 0, ODDS);
        LIST_EACH (change, &disk->changes, struct name_change, node)
            settle_change(disk, change, survives(random, odds));
        LIST_EACH (inode, &disk->inodes, struct inode, node) {
            inode->path = inode->durable_path;
            cut_power_to_file(inode, random);
        }
    }
    free_nameless_inodes(disk);
}

void disk_clear(struct disk *disk)
{
    LIST_EACH (change, &disk->changes, struct name_change, node)
        settle_change(disk, change, false);
    LIST_EACH (inode, &disk->inodes, struct inode, node)
        inode_free(inode);
    arena_free(&disk->names);
}

bool disk_operation_begin(struct host *host)
{
    struct disk *disk = &host->machine->disk;
    process_block(host);
    if (++disk->operations != disk->crash_at)
        return false;
    if (world_chance(world_of(host), 2))
        disk_operation_end(host);
    return true;
}

void disk_operation_end(struct host *host)
{
    struct disk *disk = &host->machine->disk;
    if (disk->operations != disk->crash_at)
        return;
    disk->crash_at = 0;
    process_die(host, disk->crash);
}

void machine_arm_crash(struct machine *machine, uint64_t count, enum crash crash)
{
    machine->disk.crash_at = count ? machine->disk.operations + count : 0;
    machine->disk.crash = crash;
}

uint64_t machine_disk_operations(const struct machine *machine)
{
    return machine->disk.operations;
}

static uint64_t used_bytes(const struct machine *machine)
{
    uint64_t used = tree_bytes(machine->kv.flushed);
    LIST_EACH (inode, &machine->disk.inodes, struct inode, node)
        used += inode->path ? inode->size : 0;
    return used;
}

uint64_t disk_free_bytes(const struct machine *machine)
{
    uint64_t used = used_bytes(machine);
    return MAX(machine->disk.capacity, used) - used;
}

void machine_set_free_bytes(struct machine *machine, uint64_t bytes)
{
    world_log(machine->world, "%s: %zu bytes are free", machine->name, (size_t)bytes);
    machine->disk.capacity = used_bytes(machine) + bytes;
}

void machine_fail_syncs(struct machine *machine, bool failing)
{
    world_log(machine->world, "%s: syncs %s", machine->name, failing ? "fail" : "work");
    machine->disk.failing = failing;
}

bool machine_flip_bit(struct machine *machine, const char *path, uint64_t bit)
{
    struct inode *inode = disk_find(&machine->disk, path);
    uint8_t byte = 0;
    if (!inode || bit / 8 >= inode->size)
        return false;
    world_log(machine->world, "%s: a bit flips in byte %zu of %s", machine->name, (size_t)(bit / 8),
              path);
    inode_read(inode, bit / 8, &byte, 1);
    byte ^= BIT(bit % 8);
    inode_write(inode, bit / 8, bytes_of(&byte, 1));
    WORLD_OUTSIDE();
    keep_sector(inode, map_remove(&inode->unsynced, bit / 8 / SECTOR_SIZE));
    return true;
}

/* The Raft log's records, its frames, and recovery from them. */
#include "fuzz/fuzz.h"
#include "sim/world/world.h"
#include "store/wal_format.h"
#include "store/wal_segment.h"

#include <xxhash.h>

#define SEGMENT_PATH "/log/0000000000000001-0000000000000000"

enum {
    CHECKSUM_SIZE = 4,
    DAMAGE_SIZE = 3,
    FRAMES_MAX = 8,
    RECORDS_A_FRAME = 2,
    /* Recovery trusts an index whose checksum is right, and takes memory in proportion. */
    INDEX_MAX = 4096,
};

static bool run_record(struct arena *arena, struct bytes input)
{
    struct frame frame;
    INVARIANT(input.size < FRAME_HEADER_SIZE || !frame_parse(input.data, 1, &frame) ||
              !frame_parse(input.data, 2, &frame));
    struct record record;
    struct bytes rest = input;
    if (!record_take(&rest, &record))
        return false;
    size_t size = record_size(&record);
    INVARIANT(size == input.size - rest.size);
    uint8_t *header = arena_take(arena, FRAME_HEADER_SIZE + size);
    uint8_t *copy = header + FRAME_HEADER_SIZE;
    record_write(copy, &record);
    INVARIANT(bytes_start_with(bytes_skip(input, CHECKSUM_SIZE),
                               bytes_skip(bytes_of(copy, size), CHECKSUM_SIZE)));
    frame_seal(header, (struct frame){.records_size = size}, 1);
    INVARIANT(!frame_parse(header, 2, &frame) && frame_parse(header, 1, &frame));
    INVARIANT(frame_matches(&frame, copy, 1) && record_is_intact(bytes_of(copy, size)));
    copy[record.group % size] ^= 1;
    INVARIANT(!frame_matches(&frame, copy, 1));
    return true;
}

static const struct record samples[] = {
    {RECORD_STATE, 1, .state = {.replica = 1, .term = 2, .base_index = 4, .last_index = 4}},
    {RECORD_ENTRY, 1, .index = 5, .term = 2, .type = 1, .data = {(const uint8_t *)"five", 4}},
    {RECORD_ENTRY, 1, .index = 6, .term = 2, .commit_index = 5},
    {RECORD_STATE, 2, .state = {.replica = 3, .vote = 3}},
    {RECORD_CARRIED, 1, .index = 5, .term = 2, .data = {(const uint8_t *)"five", 4}},
    {RECORD_REMOVAL, 2, .index = 0},
    {RECORD_ENTRY, 1, .index = 6, .term = 3},
};

static const struct record impossible[] = {
    {RECORD_STATE, 1, .state = {.base_index = 5, .last_index = 4}},
    {RECORD_ENTRY, 1, .index = 0},
};

static void sow_records(struct seeds *seeds, bool taken, struct bytes prefix,
                        const struct record *records, size_t count)
{
    SCOPED_BUFFER(input);
    buffer_add(&input, prefix);
    for (size_t i = 0; i < count; i++)
        record_write(buffer_extend(&input, record_size(&records[i])), &records[i]);
    sow(seeds, taken, buffer_bytes(&input));
}

static void sow_each_record(struct seeds *seeds)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        sow_records(seeds, true, NO_BYTES, &samples[i], 1);
}

/* A segment with one frame in each block. */
struct segment_image {
    uint8_t blocks[FRAMES_MAX][FILE_BLOCK_SIZE];
    size_t frame_count;
    uint64_t digest; /* of what was recovered from it; 0 if it was refused */
};

/* Gives the records right checksums. What is no record goes into the frame as it is. */
static bool add_frame(struct segment_image *image, struct bytes *rest)
{
    uint8_t *header = image->blocks[image->frame_count];
    uint8_t *end = header + FRAME_HEADER_SIZE;
    for (size_t i = 0; i < RECORDS_A_FRAME && rest->size; i++) {
        struct record record;
        if (!record_take(rest, &record)) {
            end = mempcpy(end, rest->data, rest->size);
            *rest = NO_BYTES;
            break;
        }
        if (record_has_entry(&record)
                ? record.index > INDEX_MAX
                : record.kind == RECORD_STATE && record.state.last_index > INDEX_MAX)
            return false;
        record_write(end, &record);
        end += record_size(&record);
    }
    uint64_t offset = image->frame_count++ * FILE_BLOCK_SIZE;
    struct frame frame = {0, (size_t)(end - header) - FRAME_HEADER_SIZE, 1, offset, 1};
    frame_seal(header, frame, frame_seed(1, 0, offset));
    return true;
}

static uint64_t recover(struct host *host)
{
    struct wal *wal = NULL;
    struct error error;
    if (wal_open(host, "/log", &(struct wal_options){.segment_bytes = 1, .writers = 1}, &wal,
                 &error) < 0)
        return 0;
    uint64_t digest = 1;
    for (size_t i = 0; i < wal_recovered_count(wal); i++) {
        uint64_t id = 0;
        struct wal_group *group = wal_recovered(wal, i, &id);
        const struct wal_state *state = wal_state(group);
        digest = XXH3_64bits_withSeed(state, sizeof *state, digest + id);
        for (uint64_t index = state->base_index + 1; index <= state->last_index; index++) {
            struct bytes data;
            INVARIANT(wal_read(group, index, &data, &error) == 0);
            digest =
                XXH3_64bits_withSeed(data.data, data.size, digest + wal_entry(group, index).term);
        }
    }
    wal_close(wal);
    return digest | 1;
}

/* Recovery may mend the file, but a second one must find the same. */
static void store_and_recover(struct host *host, void *context)
{
    struct segment_image *image = context;
    struct error error;
    struct bytes contents = bytes_of(image->blocks, MAX(image->frame_count, 1) * FILE_BLOCK_SIZE);
    INVARIANT(directory_create(host, "/log", &error) == 0);
    INVARIANT(file_store(host, SEGMENT_PATH, contents, &error) == 0);
    image->digest = recover(host);
    INVARIANT(recover(host) == image->digest);
}

static uint64_t digest_of(struct segment_image *image)
{
    struct world *world = world_create(1);
    INVARIANT(machine_start(machine_create(world, "node"), 1, store_and_recover, image));
    world_destroy(world);
    return image->digest;
}

/* A frame, a byte in it and the bits to invert there; then the records. Damage must be harmless or
 * refused, except that it may pass for a torn write of the last frame. */
static bool run_recovery(struct arena *arena, struct bytes input)
{
    if (input.size <= DAMAGE_SIZE || input.size > FILE_BLOCK_SIZE - FRAME_HEADER_SIZE)
        return false;
    struct segment_image *image = ARENA_NEW(arena, struct segment_image);
    for (struct bytes rest = bytes_skip(input, DAMAGE_SIZE);
         rest.size && image->frame_count < FRAMES_MAX;)
        if (!add_frame(image, &rest))
            return false;
    uint64_t whole = digest_of(image);
    size_t frame = input.data[0] % image->frame_count;
    image->blocks[frame][input.data[1]] ^= input.data[2];
    uint64_t damaged = digest_of(image);
    if (damaged && damaged != whole) {
        INVARIANT(frame == image->frame_count - 1);
        memset(image->blocks[frame], 0, FILE_BLOCK_SIZE);
        INVARIANT(damaged == digest_of(image));
    }
    return whole != 0;
}

static void sow_logs(struct seeds *seeds)
{
    sow_records(seeds, true, BYTES("\1\x40\1"), samples, COUNT_OF(samples));
    sow_records(seeds, true, BYTES("\3\x40\1"), samples, COUNT_OF(samples));
    sow_records(seeds, false, BYTES("\0\0\0"), samples + 1, 2);
    for (size_t i = 0; i < COUNT_OF(impossible); i++)
        sow_records(seeds, false, BYTES("\0\0\0"), &impossible[i], 1);
}

const struct target log_record_target = {"log_record", run_record, sow_each_record, NULL};
const struct target log_recovery_target = {"log_recovery", run_recovery, sow_logs, NULL};

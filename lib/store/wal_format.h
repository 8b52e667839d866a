/* The bytes of the Raft log; docs/storage.md draws them.
 *
 * A segment holds frames, each of which starts on a block and is written with one sync. A frame
 * holds records. In memory, entries are kept as these same records. */
#pragma once

#include "store/wal.h"

enum {
    FRAME_HEADER_SIZE = 48,
    RECORD_HEADER_SIZE = 17,
    ENTRY_HEADER_SIZE = RECORD_HEADER_SIZE + 25,
    STATE_RECORD_SIZE = RECORD_HEADER_SIZE + 56,
    LARGEST_ENTRY_SIZE = 16 * 1024 * 1024,
};

struct frame {
    uint64_t records_checksum;
    uint64_t records_size;
    /* Where the frame before it ends. All up to there was synced before this one was written. */
    uint64_t synced_segment;
    uint64_t synced_offset;
    uint64_t first_segment; /* the oldest that the log needs */
};

/* The seed differs for every place in every segment, so nothing stale or misplaced can pass. */
uint64_t frame_seed(uint64_t segment_number, uint64_t salt, uint64_t offset);
/* Writes the header, before the records that already follow it. Works out `records_checksum`. */
void frame_seal(uint8_t *header, struct frame frame, uint64_t seed);
bool frame_parse(const uint8_t *header, uint64_t seed, struct frame *frame);
bool frame_matches(const struct frame *frame, const uint8_t *records, uint64_t seed);

/* The numbers rest on disk. */
enum record_kind {
    RECORD_STATE = 1,   /* the group's whole state; entries outside its bounds are dropped */
    RECORD_ENTRY = 2,   /* drops the entries from its index on, and takes that place */
    RECORD_CARRIED = 3, /* an entry again, out of a segment that is to be freed; drops nothing */
    RECORD_REMOVAL = 4,
};

struct record {
    enum record_kind kind;
    uint64_t group;
    union {
        struct wal_state state;
        struct {
            uint64_t index;
            uint64_t term;
            uint64_t commit_index;
            uint8_t type;
            struct bytes data;
        };
    };
};

static inline bool record_has_entry(const struct record *record)
{
    return record->kind == RECORD_ENTRY || record->kind == RECORD_CARRIED;
}

size_t record_size(const struct record *record);
void record_write(uint8_t *target, const struct record *record);
/* Takes the first record off `rest`, and borrows its data. False if there is none. */
bool record_take(struct bytes *rest, struct record *record);
/* Checks one whole record, for a reader that does not have its frame. */
bool record_is_intact(struct bytes whole);

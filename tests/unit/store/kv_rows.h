/* Rows for the store's tests. Row N has the key "row" and N, and a value that names its version. */
#pragma once

#include "store/kv.h"

enum {
    NO_ROW = 0 /* in place of a version */
};

struct row_key {
    uint8_t bytes[7];
};

struct row_key row_key(uint64_t row);
#define ROW_KEY(row) bytes_of((struct row_key[]){row_key(row)}, sizeof(struct row_key))
#define ROW_RANGE(first, end) ((struct range){ROW_KEY(first), ROW_KEY(end)})
#define ROW_SPANS(first, end) (&(struct spans){{ROW_RANGE(first, end)}, 1})

/* About 1 KB. Valid until the next call. */
struct bytes row_value(uint64_t version);

/* The one in the stage's directory, with small buffers. */
struct kv *rows_open(struct host *host);
void rows_put(struct kv *kv, uint64_t first, uint64_t end, uint64_t version);
/* The row's version; a get from memory must agree, unless it would block. */
uint64_t rows_get(struct kv *kv, const struct kv_view *view, struct bytes key);
/* Checks each by a get, and all by scans in both directions and of every reach. */
void rows_expect(struct kv *kv, const struct kv_view *view, uint64_t first, uint64_t end,
                 uint64_t version);

#include "kv_rows.h"

#include "stage.h"

struct row_key row_key(uint64_t row)
{
    struct row_key key = {{'r', 'o', 'w'}};
    store_big_endian(key.bytes + 3, row, 4);
    return key;
}

struct bytes row_value(uint64_t version)
{
    static uint8_t value[1000];
    memset(value, (int)version, sizeof value);
    store_big_endian(value, version, 8);
    return bytes_of(value, sizeof value);
}

struct kv *rows_open(struct host *host)
{
    struct kv *kv = NULL;
    struct error error;
    if (kv_open(host, stage_path("store"), &(struct kv_options){8 * MIB, MIB, NULL}, &kv, &error) <
        0)
        fail_msg("%s", error.message);
    return kv;
}

void rows_put(struct kv *kv, uint64_t first, uint64_t end, uint64_t version)
{
    struct kv_batch *batch = kv_batch_create();
    for (uint64_t row = first; row < end; row++)
        kv_batch_put(batch, ROW_KEY(row), row_value(version));
    assert_int_equal(kv_write(kv, batch, KV_DISK), KV_OK);
    kv_batch_destroy(batch);
}

static uint64_t version_of(struct bytes value)
{
    uint64_t version = load_big_endian(value.data, MIN(value.size, 8));
    assert_true(bytes_equal(value, row_value(version)));
    return version;
}

uint64_t rows_get(struct kv *kv, const struct kv_view *view, struct bytes key)
{
    SCOPED_ARENA(arena);
    struct bytes quick = NO_BYTES;
    struct bytes value = NO_BYTES;
    enum kv_result quick_result = kv_get(kv, view, KV_MEMORY, key, &arena, &quick);
    enum kv_result result = kv_get(kv, view, KV_BULK, key, &arena, &value);
    assert_int_not_equal(result, KV_WOULD_BLOCK);
    assert_true(quick_result == KV_WOULD_BLOCK ||
                (quick_result == result && bytes_equal(quick, value)));
    return result == KV_OK ? version_of(value) : NO_ROW;
}

struct walk {
    uint64_t next_row, step, count, version;
};

static bool check_row(void *context, struct bytes key, struct bytes value)
{
    struct walk *walk = context;
    assert_true(bytes_equal(key, ROW_KEY(walk->next_row)));
    assert_int_equal(version_of(value), walk->version);
    walk->next_row += walk->step;
    walk->count++;
    return true;
}

void rows_expect(struct kv *kv, const struct kv_view *view, uint64_t first, uint64_t end,
                 uint64_t version)
{
    static const enum kv_reach reaches[] = {KV_MEMORY, KV_BULK, KV_DISK, KV_MEMORY};
    for (uint64_t row = first; row < end; row++)
        assert_int_equal(rows_get(kv, view, ROW_KEY(row)), version);
    for (size_t i = 0; i < 2 * COUNT_OF(reaches); i++) {
        bool reverse = i % 2;
        struct walk walk = {reverse ? end - 1 : first, reverse ? UINT64_MAX : 1, 0, version};
        struct kv_scan scan = {view,    reaches[i / 2], ROW_RANGE(first, end),
                               reverse, check_row,      &walk};
        if (kv_scan(kv, &scan) == KV_OK)
            assert_int_equal(walk.count, version == NO_ROW ? 0 : end - first);
        else
            assert_int_equal(scan.reach, KV_MEMORY);
    }
}

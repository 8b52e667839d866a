/* The contract of store/kv.h, for RocksDB and for its twin. */
#include "kv_rows.h"
#include "stage.h"

#define STATE_KEY BYTES("\0\0\0\0\0\0\0\0state")

static void apply(struct kv *kv, struct kv_batch *batch)
{
    assert_int_equal(kv_write(kv, batch, KV_DISK), KV_OK);
}

static void delete_rows(struct kv *kv, uint64_t first, uint64_t end)
{
    struct kv_batch *batch = kv_batch_create();
    for (uint64_t row = first; row < end; row++)
        kv_batch_delete(batch, ROW_KEY(row));
    apply(kv, batch);
    kv_batch_destroy(batch);
}

static void write_a_batch(struct host *host)
{
    struct kv *kv = rows_open(host);
    struct kv_batch *batch = kv_batch_create();
    rows_put(kv, 0, 10, 1);
    kv_batch_put(batch, ROW_KEY(3), row_value(2));
    for (uint64_t row = 2; row < 6; row++)
        kv_batch_delete(batch, ROW_KEY(row));
    kv_batch_put(batch, ROW_KEY(5), row_value(3));
    kv_batch_delete(batch, ROW_KEY(9));
    rows_expect(kv, NULL, 0, 10, 1);
    apply(kv, batch);
    rows_expect(kv, NULL, 0, 2, 1);
    rows_expect(kv, NULL, 2, 5, NO_ROW);
    rows_expect(kv, NULL, 5, 6, 3);
    rows_expect(kv, NULL, 6, 9, 1);
    rows_expect(kv, NULL, 9, 20, NO_ROW);

    rows_put(kv, 0, 10, 4);
    apply(kv, batch); /* which is empty now */
    rows_expect(kv, NULL, 0, 10, 4);
    kv_batch_destroy(batch);
    kv_close(kv);
}

static void a_batch_applies_in_order_and_once(void **state)
{
    (void)state;
    stage_act(write_a_batch);
}

static void discard_rows(struct host *host)
{
    struct kv *kv = rows_open(host);
    struct kv_batch *batch = kv_batch_create();
    rows_put(kv, 0, 10, 1);
    kv_flush(kv);
    kv_batch_discard(batch, ROW_RANGE(2, 6));
    kv_batch_discard(batch, ROW_RANGE(9, 7));
    apply(kv, batch);
    kv_compact(kv, ROW_RANGE(2, 6));
    rows_expect(kv, NULL, 0, 2, 1);
    rows_expect(kv, NULL, 2, 6, NO_ROW);
    rows_expect(kv, NULL, 6, 10, 1);
    kv_batch_destroy(batch);
    kv_close(kv);
}

static void compacting_a_discarded_range_removes_it_and_no_more(void **state)
{
    (void)state;
    stage_act(discard_rows);
}

static void write_from_a_loop(struct host *host)
{
    struct kv *kv = rows_open(host);
    struct kv_batch *batch = kv_batch_create();
    for (uint64_t row = 0; row < 200; row++) {
        kv_batch_put(batch, ROW_KEY(row), row_value(1));
        bool written = kv_write(kv, batch, KV_MEMORY) == KV_OK;
        apply(kv, batch);
        assert_int_equal(rows_get(kv, NULL, ROW_KEY(row)), written ? 1 : NO_ROW);
    }
    kv_batch_destroy(batch);
    kv_close(kv);
}

static void a_write_that_would_block_writes_nothing(void **state)
{
    (void)state;
    stage_act(write_from_a_loop);
}

static bool expect_next_key(void *context, struct bytes key, struct bytes value)
{
    struct bytes **next = context;
    assert_true(bytes_equal(key, *(*next)++));
    assert_int_equal(value.size, 0);
    return (*next)->size > 0;
}

static void scan_odd_keys(struct host *host)
{
    SCOPED_ARENA(arena);
    struct bytes keys[] = {BYTES("a"),     BYTES("a\0"),   BYTES("a\x7f"), NO_BYTES,
                           BYTES("a\xff"), BYTES("a\x7f"), BYTES("a\0"),   NO_BYTES};
    struct kv *kv = rows_open(host);
    struct kv_batch *batch = kv_batch_create();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        kv_batch_put(batch, keys[i].size ? keys[i] : BYTES("b"), NO_BYTES);
    apply(kv, batch);

    struct bytes *next = keys;
    struct kv_scan scan = {NULL, KV_DISK, {NO_BYTES, BYTES("b")}, false, expect_next_key, &next};
    assert_int_equal(kv_scan(kv, &scan), KV_OK);
    assert_ptr_equal(next++, keys + 3);
    scan.reverse = true;
    assert_int_equal(kv_scan(kv, &scan), KV_OK);
    scan.range.start = BYTES("c");
    assert_int_equal(kv_scan(kv, &scan), KV_OK);
    assert_ptr_equal(next, keys + 7);

    struct bytes value = BYTES("x");
    assert_int_equal(kv_get(kv, NULL, KV_DISK, BYTES("a"), &arena, &value), KV_OK);
    assert_int_equal(value.size, 0);
    kv_batch_destroy(batch);
    kv_close(kv);
}

static void a_scan_follows_byte_order_and_stops_when_told(void **state)
{
    (void)state;
    stage_act(scan_odd_keys);
}

static void import_rows(struct kv_import *import, uint64_t first, uint64_t end, uint64_t version)
{
    for (uint64_t row = first; row < end; row++)
        kv_import_add(import, ROW_KEY(row), row_value(version));
}

static void change_under_views(struct host *host)
{
    struct kv *kv = rows_open(host);
    rows_put(kv, 0, 100, 1);
    struct kv_view *first = kv_view_take(kv);
    rows_put(kv, 50, 150, 2);
    delete_rows(kv, 0, 50);
    struct kv_view *second = kv_view_take(kv);
    struct kv_import *import = kv_import_begin(kv, ROW_SPANS(0, 1000));
    import_rows(import, 100, 200, 3);
    kv_import_commit(import, STATE_KEY, row_value(3));
    kv_compact(kv, ROW_RANGE(0, 1000));

    rows_expect(kv, first, 0, 100, 1);
    rows_expect(kv, first, 100, 200, NO_ROW);
    kv_view_release(kv, first);
    rows_expect(kv, second, 0, 50, NO_ROW);
    rows_expect(kv, second, 50, 150, 2);
    assert_int_equal(rows_get(kv, second, STATE_KEY), NO_ROW);
    kv_view_release(kv, second);
    rows_expect(kv, NULL, 0, 100, NO_ROW);
    rows_expect(kv, NULL, 100, 200, 3);
    kv_close(kv);
}

static void a_view_outlasts_every_change(void **state)
{
    (void)state;
    stage_act(change_under_views);
}

/* Write N adds the rows of the Nth ten, and sets the state row to N. */
static void write_and_crash(struct host *host)
{
    struct kv *kv = rows_open(host);
    struct kv_batch *batch = kv_batch_create();
    for (uint64_t write = 1; write <= 900; write++) {
        for (uint64_t row = 10 * (write - 1); row < 10 * write; row++)
            kv_batch_put(batch, ROW_KEY(row), row_value(1));
        kv_batch_put(batch, STATE_KEY, row_value(write));
        apply(kv, batch);
        if (write == 650)
            kv_flush(kv);
    }
    stage_crash(host);
}

/* With a cold cache, so it also shows that memory never denies a row that is on disk. */
static void find_a_prefix(struct host *host)
{
    struct kv *kv = rows_open(host);
    uint64_t writes = rows_get(kv, NULL, STATE_KEY);
    assert_in_range(writes, 650, 900);
    rows_expect(kv, NULL, 0, 10 * writes, 1);
    rows_expect(kv, NULL, 10 * writes, 10000, NO_ROW);
    kv_close(kv);
}

static void a_crash_keeps_a_prefix_with_all_that_was_flushed(void **state)
{
    (void)state;
    stage_act(write_and_crash);
    stage_act(find_a_prefix);
}

static void import_and_crash(struct host *host)
{
    struct kv *kv = rows_open(host);
    rows_put(kv, 0, 400, 1);
    struct kv_import *kept = kv_import_begin(kv, ROW_SPANS(100, 200));
    struct kv_import *abandoned = kv_import_begin(kv, ROW_SPANS(0, 100));
    struct kv_import *staged = kv_import_begin(kv, ROW_SPANS(200, 300));
    import_rows(kept, 120, 180, 2);
    rows_put(kv, 110, 130, 7);
    import_rows(abandoned, 0, 10, 3);
    import_rows(staged, 200, 210, 4);
    rows_expect(kv, NULL, 130, 400, 1);
    kv_import_abandon(abandoned);
    kv_import_commit(kv_import_begin(kv, ROW_SPANS(300, 400)), STATE_KEY, row_value(5));
    rows_put(kv, 500, 510, 6); /* outside every range, and not flushed */
    kv_import_commit(kept, STATE_KEY, row_value(2));
    stage_crash(host);
}

static void find_the_imports(struct host *host)
{
    struct kv *kv = rows_open(host);
    assert_int_equal(rows_get(kv, NULL, STATE_KEY), 2);
    rows_expect(kv, NULL, 0, 100, 1);
    rows_expect(kv, NULL, 100, 120, NO_ROW);
    rows_expect(kv, NULL, 120, 180, 2);
    rows_expect(kv, NULL, 180, 200, NO_ROW);
    rows_expect(kv, NULL, 200, 300, 1);
    rows_expect(kv, NULL, 300, 400, NO_ROW);
    rows_expect(kv, NULL, 500, 510, 6);
    kv_close(kv);
}

static void an_import_is_durable_with_all_before_it(void **state)
{
    (void)state;
    stage_act(import_and_crash);
    stage_act(find_the_imports);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(a_batch_applies_in_order_and_once),
        STAGE_TEST(compacting_a_discarded_range_removes_it_and_no_more),
        STAGE_TEST(a_write_that_would_block_writes_nothing),
        STAGE_TEST(a_scan_follows_byte_order_and_stops_when_told),
        STAGE_TEST(a_view_outlasts_every_change),
        STAGE_TEST(a_crash_keeps_a_prefix_with_all_that_was_flushed),
        STAGE_TEST(an_import_is_durable_with_all_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

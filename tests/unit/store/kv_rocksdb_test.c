/* What only RocksDB shows: its cache, its files and its lock. */
#include "host/file.h"
#include "kv_rows.h"
#include "stage.h"
#include "store/kv_rocksdb.h"

#include <stdlib.h>
#include <sys/stat.h>

static struct error error;

static enum kv_result get_row(struct kv *kv, enum kv_reach reach, uint64_t row)
{
    SCOPED_ARENA(arena);
    struct bytes value;
    return kv_get(kv, NULL, reach, ROW_KEY(row), &arena, &value);
}

static uint64_t bytes_in(struct host *host, const char *directory, const char *suffix)
{
    SCOPED_ARENA(arena);
    char **names = NULL;
    size_t count = 0;
    uint64_t bytes = 0;
    SUCCEEDS(directory_list(host, stage_path(directory), &arena, &names, &count, &error));
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if (strstr(names[i], suffix) &&
            stat(stage_path(arena_format(&arena, "%s/%s", directory, names[i])), &status) == 0)
            bytes += (uint64_t)status.st_size;
    }
    return bytes;
}

static void watch_the_cache(struct host *host)
{
    struct kv *kv = rows_open(host);
    rows_put(kv, 0, 500, 1);
    kv_flush(kv);
    for (uint64_t row = 0; row < 500; row++)
        assert_int_equal(get_row(kv, KV_MEMORY, row), KV_OK);
    kv_close(kv);

    kv = rows_open(host);
    assert_int_equal(get_row(kv, KV_MEMORY, 7), KV_WOULD_BLOCK);
    assert_int_equal(get_row(kv, KV_BULK, 7), KV_OK);
    assert_int_equal(get_row(kv, KV_MEMORY, 7), KV_WOULD_BLOCK);
    assert_int_equal(get_row(kv, KV_DISK, 7), KV_OK);
    assert_int_equal(get_row(kv, KV_MEMORY, 7), KV_OK);
    kv_close(kv);
}

static void flushes_and_client_reads_fill_the_cache(void **state)
{
    (void)state;
    stage_act(watch_the_cache);
}

static bool never_visited(void *context, struct bytes key, struct bytes value)
{
    (void)context, (void)key, (void)value;
    fail_msg("a deleted row was visited");
    return false;
}

static void delete_many(struct host *host)
{
    struct kv *kv = rows_open(host);
    struct kv_batch *batch = kv_batch_create();
    rows_put(kv, 0, 5000, 1);
    kv_flush(kv);
    for (uint64_t row = 0; row < 5000; row++)
        kv_batch_delete(batch, ROW_KEY(row));
    kv_write(kv, batch, KV_DISK);
    struct kv_scan scan = {NULL, KV_MEMORY, ROW_RANGE(0, 5000), false, never_visited, NULL};
    assert_int_equal(kv_scan(kv, &scan), KV_WOULD_BLOCK);

    assert_true(bytes_in(host, "store", ".sst") > 4 * MIB);
    kv_compact(kv, scan.range);
    assert_int_equal(kv_scan(kv, &scan), KV_OK);
    kv_batch_destroy(batch);
    kv_close(kv);
    assert_int_equal(bytes_in(host, "store", ".sst"), 0);
}

static void deleted_rows_stop_a_loop_until_they_are_compacted(void **state)
{
    (void)state;
    stage_act(delete_many);
}

static void import_two_files(struct host *host)
{
    static const uint8_t large[4 * 1024 * 1024];
    struct kv *kv = rows_open(host);
    rows_put(kv, 0, 50, 1);
    struct kv_import *import = kv_import_begin(kv, ROW_SPANS(1, 49));
    for (uint64_t row = 2; row <= 40; row += 2)
        kv_import_add(import, ROW_KEY(row), bytes_of(large, sizeof large));
    kv_import_commit(import, ROW_KEY(0), row_value(2));
    for (uint64_t row = 1; row < 49; row++)
        assert_int_equal(get_row(kv, KV_BULK, row), row % 2 == 0 && row <= 40 ? KV_OK : KV_ABSENT);
    rows_expect(kv, NULL, 0, 1, 2);
    rows_expect(kv, NULL, 49, 50, 1);
    assert_int_equal(bytes_in(host, "store/staging", ""), 0);
    kv_close(kv);
}

static void a_large_import_replaces_its_whole_range(void **state)
{
    (void)state;
    stage_act(import_two_files);
}

static uint64_t files_in_level_0(struct kv *kv)
{
    char *text = rocksdb_property_value(kv->db, "rocksdb.num-files-at-level0");
    uint64_t count = strtoull(text, NULL, 10);
    rocksdb_free(text);
    return count;
}

/* The old rows are more than an import reads in one step. They are also more than the first level
 * may hold, or there would be no level between theirs and level 0. */
static void replace_many_rows(struct host *host)
{
    enum {
        END = 100000,
        KEPT = 5000
    };
    struct kv *kv = NULL;
    SUCCEEDS(kv_open(host, stage_path("store"),
                     &(struct kv_options){.cache_bytes = MIB, .memtable_bytes = 64 * KIB}, &kv,
                     &error));
    rows_put(kv, 1, END, 1);
    kv_compact(kv, ROW_RANGE(1, END));
    struct kv_import *import = kv_import_begin(kv, ROW_SPANS(1, END));
    kv_import_add(import, ROW_KEY(KEPT), row_value(2));
    kv_import_commit(import, ROW_KEY(0), row_value(2));
    assert_int_equal(files_in_level_0(kv), 0);
    rows_expect(kv, NULL, 1, KEPT, NO_ROW);
    rows_expect(kv, NULL, KEPT, KEPT + 1, 2);
    rows_expect(kv, NULL, KEPT + 1, END, NO_ROW);
    kv_close(kv);
}

static void an_import_over_old_rows_stays_out_of_level_0(void **state)
{
    (void)state;
    stage_act(replace_many_rows);
}

static void open_twice(struct host *host)
{
    struct kv *kv = rows_open(host);
    struct kv *second = NULL;
    SUCCEEDS(file_store(host, stage_path("store/staging/0.sst"), BYTES("x"), &error));
    assert_int_equal(
        kv_open(host, stage_path("store"), &(struct kv_options){MIB, MIB, NULL}, &second, &error),
        -1);
    assert_non_null(strstr(error.message, "lock"));
    assert_int_equal(bytes_in(host, "store/staging", ""), 1);
    kv_close(kv);
    kv_close(rows_open(host));
    assert_int_equal(bytes_in(host, "store/staging", ""), 0);
}

static void only_its_owner_discards_what_was_staged(void **state)
{
    (void)state;
    stage_act(open_twice);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(flushes_and_client_reads_fill_the_cache),
        STAGE_TEST(deleted_rows_stop_a_loop_until_they_are_compacted),
        STAGE_TEST(a_large_import_replaces_its_whole_range),
        STAGE_TEST(an_import_over_old_rows_stays_out_of_level_0),
        STAGE_TEST(only_its_owner_discards_what_was_staged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Holds RocksDB's scans to a model, with a cache that is too small and rows in many files. */
#include "base/memory.h"
#include "base/random.h"
#include "kv_rows.h"
#include "stage.h"
#include "store/kv_rocksdb.h"

enum {
    ROW_COUNT = 2000,
    /* Rows from here on are discarded and never read, but share files with the others. */
    FIRST_DISCARDED = ROW_COUNT,
    SEED_COUNT = 3,
    ROUND_COUNT = 60,
    SCANS_A_ROUND = 10,
};

struct model {
    struct random random;
    struct kv *kv;
    struct kv_batch *batch;
    uint64_t versions[ROW_COUNT];
    uint64_t last_version;
    uint64_t resumed_scans; /* those that gave up after some rows */
};

/* The rows from `first` to before `end` are still to come. */
struct reading {
    const struct model *model;
    uint64_t first, end;
    bool reverse;
};

static void open_store(struct model *model, struct host *host, size_t cache_bytes)
{
    struct error error;
    SUCCEEDS(kv_open(host, stage_path("store"), &(struct kv_options){cache_bytes, 64 * KIB, NULL},
                     &model->kv, &error));
    char *failure = NULL;
    rocksdb_set_options(model->kv->db, 1, (const char *[]){"target_file_size_base"},
                        (const char *[]){"4096"}, &failure);
    assert_null(failure);
}

/* Takes the next row that the model has; ROW_COUNT if there is none. */
static uint64_t take_row(struct reading *reading)
{
    while (reading->first < reading->end) {
        uint64_t row = reading->reverse ? --reading->end : reading->first++;
        if (reading->model->versions[row] != NO_ROW)
            return row;
    }
    return ROW_COUNT;
}

static bool check_row(void *context, struct bytes key, struct bytes value)
{
    struct reading *reading = context;
    uint64_t row = take_row(reading);
    assert_int_not_equal(row, ROW_COUNT);
    assert_true(bytes_equal(key, ROW_KEY(row)));
    assert_true(bytes_equal(value, row_value(reading->model->versions[row])));
    return true;
}

static enum kv_result read_on(struct reading *reading, enum kv_reach reach)
{
    return kv_scan(reading->model->kv,
                   &(struct kv_scan){NULL, reach, ROW_RANGE(reading->first, reading->end),
                                     reading->reverse, check_row, reading});
}

/* As a page is read: from memory as far as that goes, and the rest from the disk. */
static void check_scan(struct model *model, uint64_t first, uint64_t end, bool reverse)
{
    struct reading reading = {model, first, end, reverse};
    if (read_on(&reading, KV_MEMORY) == KV_WOULD_BLOCK) {
        model->resumed_scans += reading.end - reading.first < end - first;
        assert_int_equal(read_on(&reading, KV_DISK), KV_OK);
    }
    assert_int_equal(take_row(&reading), ROW_COUNT);
}

static void change_row(struct model *model, uint64_t row, bool exists)
{
    model->versions[row] = exists ? ++model->last_version : NO_ROW;
    if (exists)
        kv_batch_put(model->batch, ROW_KEY(row), row_value(model->versions[row]));
    else
        kv_batch_delete(model->batch, ROW_KEY(row));
}

/* Each scan finds its first block in the cache, and not the next, which may be in another file. */
static void scan_into_cold_files(struct host *host)
{
    struct model model = {.batch = kv_batch_create()};
    open_store(&model, host, 8 * MIB);
    for (uint64_t row = 0; row < ROW_COUNT; row++)
        change_row(&model, row, true);
    kv_write(model.kv, model.batch, KV_DISK);
    kv_compact(model.kv, ROW_RANGE(0, ROW_COUNT));
    for (int reverse = 0; reverse < 2; reverse++) {
        kv_close(model.kv);
        open_store(&model, host, 8 * MIB);
        for (uint64_t step = 0; step < ROW_COUNT - 1; step++) {
            uint64_t first = reverse ? ROW_COUNT - 2 - step : step;
            check_scan(&model, first, first + 2, reverse);
        }
    }
    assert_true(model.resumed_scans > 0);
    kv_close(model.kv);
    kv_batch_destroy(model.batch);
}

static void a_scan_from_memory_skips_no_file_that_is_not_cached(void **state)
{
    (void)state;
    stage_act(scan_into_cold_files);
}

static uint64_t draw(struct model *model, uint64_t count)
{
    return random_between(&model->random, 0, count - 1);
}

static void import_rows(struct model *model, uint64_t first, uint64_t end)
{
    struct kv_import *import = kv_import_begin(model->kv, ROW_SPANS(first, end));
    change_row(model, first + draw(model, end - first), true);
    kv_write(model->kv, model->batch, KV_DISK);
    for (uint64_t row = first; row < end; row++) {
        model->versions[row] = draw(model, 3) ? ++model->last_version : NO_ROW;
        if (model->versions[row] != NO_ROW)
            kv_import_add(import, ROW_KEY(row), row_value(model->versions[row]));
    }
    kv_import_commit(import, BYTES("a state"), NO_BYTES);
}

static void change_something(struct model *model)
{
    uint64_t first = draw(model, ROW_COUNT);
    uint64_t length = 1 + draw(model, 300);
    uint64_t end = MIN(first + length, ROW_COUNT);
    uint64_t kind = draw(model, 12);
    if (kind == 0) {
        import_rows(model, first, end);
    } else if (kind == 1) {
        kv_compact(model->kv, ROW_RANGE(first, end));
    } else if (kind == 2) {
        rows_put(model->kv, FIRST_DISCARDED + first, FIRST_DISCARDED + end, 1);
        kv_batch_discard(model->batch, ROW_RANGE(FIRST_DISCARDED, FIRST_DISCARDED + end));
    } else {
        for (uint64_t row = first; row < end; row += 1 + draw(model, kind))
            change_row(model, row, draw(model, 4));
    }
    kv_write(model->kv, model->batch, KV_DISK);
}

static void change_and_scan(struct host *host)
{
    struct model model = {.batch = kv_batch_create()};
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        model.random = (struct random){seed};
        open_store(&model, host, seed * 400 * KIB);
        for (size_t round = 0; round < ROUND_COUNT; round++) {
            change_something(&model);
            for (size_t i = 0; i < SCANS_A_ROUND; i++) {
                uint64_t first = draw(&model, ROW_COUNT);
                uint64_t end = first + 1 + draw(&model, 200);
                check_scan(&model, first, MIN(end, ROW_COUNT), draw(&model, 2));
            }
        }
        kv_close(model.kv);
    }
    assert_true(model.resumed_scans > 0);
    kv_batch_destroy(model.batch);
}

static void scans_agree_with_a_model_through_random_changes(void **state)
{
    (void)state;
    stage_act(change_and_scan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(a_scan_from_memory_skips_no_file_that_is_not_cached),
        STAGE_TEST(scans_agree_with_a_model_through_random_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

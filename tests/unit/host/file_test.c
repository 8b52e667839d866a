/* The contract of host/file.h. */
#include "host/file.h"
#include "stage.h"

static struct error error;

static void assert_fails(int result, const char *words)
{
    assert_int_equal(result, -1);
    assert_non_null(strstr(error.message, words));
}

static void assert_holds(struct host *host, const char *name, struct bytes expected)
{
    SCOPED_BUFFER(contents);
    bool found = false;
    buffer_add(&contents, BYTES("to be replaced"));
    SUCCEEDS(file_load(host, stage_path(name), &contents, &found, &error));
    assert_true(found && bytes_equal(buffer_bytes(&contents), expected));
}

static void write_and_read(struct host *host)
{
    struct file *file = NULL;
    uint64_t size = 1;
    char text[8];
    SUCCEEDS(file_open(host, stage_path("file"), &file, &error));
    SUCCEEDS(file_size(file, &size, &error));
    assert_int_equal(size, 0);
    SUCCEEDS(file_write(file, 1020, BYTES("abcdef"), &error));
    SUCCEEDS(file_write(file, 1022, BYTES("X"), &error));
    SUCCEEDS(file_sync(file, &error));
    SUCCEEDS(file_size(file, &size, &error));
    assert_int_equal(size, 1026);
    SUCCEEDS(file_read(file, 1018, text, 8, &error));
    assert_memory_equal(text, "\0\0abXdef", 8);
    assert_fails(file_read(file, 1019, text, 8, &error), "too short");
    file_close(file);
    assert_fails(file_open(host, stage_path("absent/file"), &file, &error), "absent/file: No such");
}

static void a_file_holds_what_was_written(void **state)
{
    (void)state;
    stage_act(write_and_read);
}

static void write_directly(struct host *host)
{
    static _Alignas(FILE_BLOCK_SIZE) uint8_t blocks[2][FILE_BLOCK_SIZE] = {{1, 2, 3}};
    struct file *file = NULL;
    SUCCEEDS(file_open_direct(host, stage_path("file"), &file, &error));
    SUCCEEDS(file_write(file, FILE_BLOCK_SIZE, bytes_of(blocks[0], FILE_BLOCK_SIZE), &error));
    SUCCEEDS(file_read(file, FILE_BLOCK_SIZE, blocks[1], FILE_BLOCK_SIZE, &error));
    assert_memory_equal(blocks[0], blocks[1], FILE_BLOCK_SIZE);
    file_close(file);
}

static void a_direct_file_takes_whole_blocks(void **state)
{
    (void)state;
    stage_act(write_directly);
}

static void store_twice(struct host *host)
{
    SCOPED_BUFFER(contents);
    bool found = true;
    SUCCEEDS(file_load(host, stage_path("file"), &contents, &found, &error));
    assert_false(found);
    SUCCEEDS(file_store(host, stage_path("file"), BYTES("the first and longer"), &error));
    SUCCEEDS(file_store(host, stage_path("file"), BYTES("the second"), &error));
    SUCCEEDS(file_store(host, stage_path("empty"), NO_BYTES, &error));
    stage_crash(host);
}

static void load_second(struct host *host)
{
    assert_holds(host, "file", BYTES("the second"));
    assert_holds(host, "empty", NO_BYTES);
}

static void a_stored_file_replaces_the_old_one(void **state)
{
    (void)state;
    stage_act(store_twice);
    stage_act(load_second);
}

static void change_names(struct host *host)
{
    SCOPED_ARENA(arena);
    char **names = NULL;
    size_t count = 0;
    uint64_t free_bytes = 0;
    SUCCEEDS(directory_create(host, stage_path("a/b/c"), &error));
    SUCCEEDS(directory_create(host, stage_path("a/b"), &error));
    SUCCEEDS(file_store(host, stage_path("a/z"), BYTES("z"), &error));
    SUCCEEDS(file_store(host, stage_path("a/B"), BYTES("B"), &error));
    SUCCEEDS(file_store(host, stage_path("a/y"), BYTES("y"), &error));
    SUCCEEDS(file_rename(host, stage_path("a/z"), stage_path("a/B"), &error));
    SUCCEEDS(file_remove(host, stage_path("a/y"), &error));
    SUCCEEDS(directory_sync(host, stage_path("a"), &error));
    SUCCEEDS(directory_list(host, stage_path("a"), &arena, &names, &count, &error));
    assert_int_equal(count, 2);
    assert_string_equal(names[0], "B");
    assert_string_equal(names[1], "b");
    assert_holds(host, "a/B", BYTES("z"));
    SUCCEEDS(directory_free_bytes(host, stage_path("a"), &free_bytes, &error));
    assert_int_not_equal(free_bytes, 0);

    assert_fails(file_remove(host, stage_path("a/y"), &error), "cannot remove");
    assert_fails(directory_create(host, stage_path("a/B/c"), &error), "File exists");
    assert_fails(directory_list(host, stage_path("x"), &arena, &names, &count, &error),
                 "cannot list");
    assert_fails(directory_lock(host, stage_path("x"), &error), "cannot lock");
}

static void a_directory_lists_its_names_in_byte_order(void **state)
{
    (void)state;
    stage_act(change_names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(a_file_holds_what_was_written),
        STAGE_TEST(a_direct_file_takes_whole_blocks),
        STAGE_TEST(a_stored_file_replaces_the_old_one),
        STAGE_TEST(a_directory_lists_its_names_in_byte_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

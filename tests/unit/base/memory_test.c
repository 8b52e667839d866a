/* Arenas, buffers and runs of bytes. */
#include "base/buffer.h"
#include "unit.h"

static void an_arenas_blocks_are_aligned_and_apart(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    uint8_t *blocks[300];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = memset(arena_take(&arena, i * i), (int)i, i * i);
        assert_int_equal((uintptr_t)blocks[i] % _Alignof(uint64_t), 0);
    }
    for (size_t i = 1; i < COUNT_OF(blocks); i++)
        assert_true(blocks[i][0] == (uint8_t)i && blocks[i][i * i - 1] == (uint8_t)i);
    assert_in_range(arena.size, 8 * MIB, 12 * MIB); /* for 8.5 MiB */
}

static void an_arena_copies_and_formats(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    assert_int_equal(ARENA_ARRAY(&arena, uint64_t, 100)[99], 0);
    assert_true(bytes_equal(arena_copy(&arena, BYTES("a\0b")), BYTES("a\0b")));
    assert_int_equal(arena_copy(&arena, NO_BYTES).size, 0);
    assert_string_equal(arena_text(&arena, bytes_of("abc", 2)), "ab");
    assert_int_equal(strlen(arena_format(&arena, "%9000d", 1)), 9000);
}

static char cleaned[3];

static void clean(void *name)
{
    cleaned[strlen(cleaned)] = *(char *)name;
}

static void an_arena_may_hold_itself_and_cleans_up_latest_first(void **state)
{
    (void)state;
    struct arena first = {0};
    struct arena *inside = ARENA_NEW(&first, struct arena);
    *inside = first;
    arena_on_free(inside, clean, arena_text(inside, BYTES("a")));
    arena_on_free(inside, clean, arena_text(inside, BYTES("b")));
    arena_free(inside);
    assert_string_equal(cleaned, "ba");
}

static void assert_holds(const struct buffer *buffer, const char *text)
{
    assert_int_equal(buffer->size, strlen(text));
    assert_true(bytes_equal(buffer_bytes(buffer), bytes_of_text(text)));
}

static void a_buffer_grows_and_shrinks(void **state)
{
    (void)state;
    SCOPED_BUFFER(buffer);
    buffer_drop_front(&buffer, 0);
    buffer_add(&buffer, NO_BYTES);
    buffer_add_decimal(&buffer, 0);
    buffer_add_byte(&buffer, ' ');
    buffer_add_decimal(&buffer, UINT64_MAX);
    assert_holds(&buffer, "0 18446744073709551615");
    buffer_drop_front(&buffer, 19);
    assert_holds(&buffer, "615");
    buffer_trim(&buffer);
    assert_holds(&buffer, "615");
    assert_int_equal(buffer.capacity, 3);
    buffer_set(&buffer, BYTES("x"));
    assert_holds(&buffer, "x");
}

static void a_buffer_formats_text_of_any_length(void **state)
{
    (void)state;
    for (int width = 1; width < 300; width++) {
        SCOPED_BUFFER(buffer);
        buffer_format(&buffer, "a%*d", width, 7);
        assert_int_equal(buffer.size, width + 1);
        assert_true(buffer.data[0] == 'a' && buffer.data[width] == '7');
    }
}

static void a_buffer_gives_its_contents_to_an_arena(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    struct buffer buffer = {0};
    buffer_add(&buffer, BYTES("kept"));
    const uint8_t *data = buffer.data;
    struct bytes given = buffer_give_to(&buffer, &arena);
    assert_ptr_equal(given.data, data);
    assert_true(bytes_equal(given, BYTES("kept")));
    assert_null(buffer.data);
}

static void bytes_sort_unsigned_with_prefixes_first(void **state)
{
    (void)state;
    const struct bytes rising[] = {NO_BYTES, BYTES("\0"), BYTES("a"), BYTES("a\0"), BYTES("\x80")};
    for (size_t i = 0; i < COUNT_OF(rising); i++)
        for (size_t j = 0; j < COUNT_OF(rising); j++)
            assert_int_equal(bytes_compare(rising[i], rising[j]) < 0, i < j);
    assert_true(bytes_start_with(BYTES("ab"), NO_BYTES));
    assert_false(bytes_start_with(BYTES("a"), BYTES("ab")));

    uint8_t stored[3];
    store_big_endian(stored, 0x010203, sizeof stored);
    assert_memory_equal(stored, "\1\2\3", 3);
    assert_int_equal(load_big_endian(stored, 2), 0x0102);
}

static void a_range_excludes_its_end(void **state)
{
    (void)state;
    struct range range = {BYTES("b"), BYTES("d")};
    assert_true(range_holds(range, BYTES("b")));
    assert_false(range_holds(range, BYTES("d")));
    assert_true(range_covers(range, range));
    assert_false(range_covers(range, (struct range){BYTES("c"), BYTES("e")}));
    assert_true(range_is_empty(range_intersect(range, (struct range){BYTES("d"), BYTES("e")})));
    assert_false(range_is_empty(range_intersect(range, (struct range){BYTES("a"), BYTES("c")})));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_arenas_blocks_are_aligned_and_apart),
        cmocka_unit_test(an_arena_copies_and_formats),
        cmocka_unit_test(an_arena_may_hold_itself_and_cleans_up_latest_first),
        cmocka_unit_test(a_buffer_grows_and_shrinks),
        cmocka_unit_test(a_buffer_formats_text_of_any_length),
        cmocka_unit_test(a_buffer_gives_its_contents_to_an_arena),
        cmocka_unit_test(bytes_sort_unsigned_with_prefixes_first),
        cmocka_unit_test(a_range_excludes_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

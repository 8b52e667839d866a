#include "unit.h"

#include "http/encoding.h"
#include "http/reader.h"

#include <libdeflate.h>

enum {
    BODY_BYTES_MAX = 1000
};

struct reading {
    struct arena arena;
    struct http_reader reader;
    struct error error;
    struct bytes rest;
};

static void reading_free(struct reading *reading)
{
    http_reader_free(&reading->reader);
    arena_free(&reading->arena);
}

#define SCOPED_READING(name) __attribute__((cleanup(reading_free))) struct reading name = {0}

static int read_in_pieces(struct reading *reading, struct bytes text, size_t piece_size)
{
    http_reader_begin(&reading->reader, HTTP_REQUEST, &reading->arena, BODY_BYTES_MAX);
    for (reading->rest = text; reading->rest.size && !reading->reader.is_whole;) {
        size_t size = MIN(piece_size, reading->rest.size);
        struct bytes piece = bytes_of(reading->rest.data, size);
        TRY(http_reader_feed(&reading->reader, &piece, &reading->error));
        reading->rest = bytes_skip(reading->rest, size - piece.size);
    }
    return 0;
}

static void assert_text(struct bytes actual, const char *expected)
{
    SCOPED_ARENA(arena);
    assert_string_equal(arena_text(&arena, actual), expected);
}

static void reads_the_same_however_it_is_cut(void **state)
{
#define HEAD "POST /path?q HTTP/1.1\r\nX-AMZ_Target:  two  words \t\r\nEmpty:\r\n"
    static const char *const requests[] = {
        HEAD "Content-Length: 11\r\n\r\nhello worldNEXT",
        HEAD "Transfer-Encoding: chunked\r\n\r\n6;x=y\r\nhello \r\n5\r\nworld\r\n0\r\n"
             "Trailer: dropped\r\n\r\nNEXT",
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        for (size_t piece_size = 1; piece_size <= strlen(requests[i]); piece_size++) {
            SCOPED_READING(reading);
            const struct http_reader *reader = &reading.reader;
            assert_int_equal(read_in_pieces(&reading, bytes_of_text(requests[i]), piece_size), 0);
            assert_true(reader->is_whole && reader->keeps_alive);
            assert_text(reader->target, "/path?q");
            assert_int_equal(reader->header_count, 3);
            assert_text(reader->headers[0].name, "x-amz_target");
            assert_text(reader->headers[0].value, "two  words");
            assert_text(reader->headers[1].value, "");
            assert_text(reader->body, "hello world");
            assert_text(reading.rest, "NEXT");
        }
    }
}

static void declines_an_upgrade_and_reads_the_body(void **state)
{
    SCOPED_READING(reading);
    struct bytes text = BYTES("POST / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n"
                              "Content-Length: 2\r\n\r\n{}");
    (void)state;
    assert_int_equal(read_in_pieces(&reading, text, text.size), 0);
    assert_text(reading.reader.body, "{}");
}

static void refuses_what_is_malformed_or_endless(void **state)
{
#define POST "POST / HTTP/1.1\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"
    static const struct {
        const char *start, *repeated;
        enum error_type type;
    } cases[] = {
        {"\x16\x03\x01", "", ERROR_SERIALIZATION},
        {POST "Content-Length: -1\r\n\r\n", "", ERROR_SERIALIZATION},
        {POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", "", ERROR_SERIALIZATION},
        {POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "", ERROR_SERIALIZATION},
        {POST "Content-Length: 99999999999999999999999\r\n\r\n", "", ERROR_SERIALIZATION},
        {CHUNKED "xyz\r\n", "", ERROR_SERIALIZATION},
        {POST "Content-Length: 1001\r\n\r\n", "", ERROR_REQUEST_TOO_LARGE},
        {"", "\r\n", ERROR_REQUEST_TOO_LARGE},
        {"POST /", "a", ERROR_REQUEST_TOO_LARGE},
        {POST "Name:", " ", ERROR_REQUEST_TOO_LARGE},
        {POST "Name: ", "a", ERROR_REQUEST_TOO_LARGE},
        {POST, "a:b\r\n", ERROR_REQUEST_TOO_LARGE},
        {CHUNKED, "1\r\na\r\n", ERROR_REQUEST_TOO_LARGE},
        {CHUNKED "1;", "a", ERROR_REQUEST_TOO_LARGE},
        {CHUNKED "0\r\n", "a:b\r\n", ERROR_REQUEST_TOO_LARGE},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_READING(reading);
        SCOPED_BUFFER(text);
        buffer_add(&text, bytes_of_text(cases[i].start));
        for (size_t count = 0; count < 40000; count++)
            buffer_add(&text, bytes_of_text(cases[i].repeated));
        if (read_in_pieces(&reading, buffer_bytes(&text), 777) == 0 ||
            reading.error.type != cases[i].type)
            fail_msg("case %zu: %d %s", i, reading.error.type, reading.error.message);
    }
}

static void add_gzip(struct buffer *output, uint8_t byte, size_t count)
{
    SCOPED_BUFFER(plain);
    memset(buffer_extend(&plain, count), byte, count);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(6);
    output->size +=
        libdeflate_gzip_compress(compressor, plain.data, count, buffer_reserve(output, KIB), KIB);
    libdeflate_free_compressor(compressor);
}

static enum error_type decode(struct arena *arena, const char *encoding, struct bytes *body)
{
    struct http_header header = {BYTES("content-encoding"), bytes_of_text(encoding)};
    struct http_request request = {.headers = &header, .header_count = 1, .signed_body = *body};
    struct error error = {0};
    if (http_decode_body(&request, BODY_BYTES_MAX, &error) == 0)
        *body = arena_copy(arena, request.body);
    arena_free(&request.arena);
    return error.type;
}

static void inflates_members_up_to_the_limit(void **state)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(packed);
    (void)state;
    add_gzip(&packed, 'a', BODY_BYTES_MAX - 1);
    add_gzip(&packed, 'b', 1);
    struct bytes body = buffer_bytes(&packed);
    assert_int_equal(decode(&arena, "GZip", &body), ERROR_NONE);
    assert_int_equal(body.size, BODY_BYTES_MAX);
    assert_text(bytes_skip(body, BODY_BYTES_MAX - 3), "aab");

    body = bytes_of(packed.data, packed.size - 1);
    assert_int_equal(decode(&arena, "gzip", &body), ERROR_SERIALIZATION);
    assert_int_equal(decode(&arena, "br", &body), ERROR_SERIALIZATION);
    assert_int_equal(decode(&arena, "identity", &body), ERROR_NONE);
    assert_int_equal(body.size, packed.size - 1);

    add_gzip(&packed, 'c', 1);
    body = buffer_bytes(&packed);
    assert_int_equal(decode(&arena, "gzip", &body), ERROR_REQUEST_TOO_LARGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_same_however_it_is_cut),
        cmocka_unit_test(declines_an_upgrade_and_reads_the_body),
        cmocka_unit_test(refuses_what_is_malformed_or_endless),
        cmocka_unit_test(inflates_members_up_to_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

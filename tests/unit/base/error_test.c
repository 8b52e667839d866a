#include "base/error.h"
#include "unit.h"

#include <string.h>

static int refuse(struct error *error)
{
    return error_set(error, ERROR_VALIDATION, "bad %s", "key");
}

static int pass_on(struct error *error)
{
    TRY(refuse(error));
    return error_set(error, ERROR_INTERNAL, "went on");
}

static void an_error_is_passed_up_unchanged(void **state)
{
    (void)state;
    struct error error;
    assert_int_equal(pass_on(&error), -1);
    assert_int_equal(error.type, ERROR_VALIDATION);
    assert_string_equal(error.message, "bad key");
}

static void a_long_message_is_cut_between_characters(void **state)
{
    (void)state;
    for (int width = ERROR_MESSAGE_SIZE - 10; width < ERROR_MESSAGE_SIZE + 2; width++) {
        struct error error;
        error_format(&error, ERROR_VALIDATION, "%*s%s", width, "",
                     "\xf0\x9f\x98\x80\xf0\x9f\x98\x80\xf0\x9f\x98\x80");
        size_t size = strlen(error.message);
        assert_in_range(size, ERROR_MESSAGE_SIZE - 5, ERROR_MESSAGE_SIZE - 1);
        assert_int_equal((size - strspn(error.message, " ")) % 4, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_is_passed_up_unchanged),
        cmocka_unit_test(a_long_message_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

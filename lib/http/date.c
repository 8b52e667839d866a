#include "http/date.h"

#include <time.h>

static struct bytes date_set(struct date *date, uint64_t seconds, const char *format, size_t size)
{
    if (date->seconds != seconds || !date->text[0]) {
        struct tm parts;
        INVARIANT(gmtime_r(&(time_t){(time_t)seconds}, &parts) != NULL);
        INVARIANT(strftime(date->text, sizeof date->text, format, &parts) == size);
        date->seconds = seconds;
    }
    return bytes_of(date->text, size);
}

struct bytes date_set_basic(struct date *date, uint64_t seconds)
{
    return date_set(date, seconds, "%Y%m%dT%H%M%SZ", DATE_BASIC_SIZE);
}

struct bytes date_set_http(struct date *date, uint64_t seconds)
{
    return date_set(date, seconds, "%a, %d %b %Y %H:%M:%S GMT", DATE_HTTP_SIZE);
}

static bool parse_field(const uint8_t *digits, size_t count, unsigned low, unsigned high,
                        unsigned *field)
{
    *field = 0;
    for (size_t i = 0; i < count; i++) {
        if (digits[i] < '0' || digits[i] > '9')
            return false;
        *field = *field * 10 + (digits[i] - '0');
    }
    return *field >= low && *field <= high;
}

/* Days from a fixed origin to the first of a month, which may be the 13th. Counting years from
 * March puts the leap day last. */
static unsigned month_start(unsigned year, unsigned month)
{
    unsigned years = year - (month < 3), months = (month + 9) % 12;
    return 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5;
}

/* Written out because every request needs it, and timegm takes a lock that all threads share. */
bool date_parse_basic(struct bytes text, uint64_t *seconds)
{
    const uint8_t *at = text.data;
    unsigned year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0;
    if (text.size != DATE_BASIC_SIZE || at[8] != 'T' || at[15] != 'Z' ||
        !parse_field(at, 4, 1970, 9999, &year) || !parse_field(at + 4, 2, 1, 12, &month))
        return false;
    unsigned start = month_start(year, month);
    if (!parse_field(at + 6, 2, 1, month_start(year, month + 1) - start, &day) ||
        !parse_field(at + 9, 2, 0, 23, &hour) || !parse_field(at + 11, 2, 0, 59, &minute) ||
        !parse_field(at + 13, 2, 0, 60, &second))
        return false;
    uint64_t days = start + day - 1 - month_start(1970, 1);
    *seconds = ((days * 24 + hour) * 60 + minute) * 60 + second;
    return true;
}

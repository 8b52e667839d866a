/* The two ways in which requests and answers spell a time, always in UTC. */
#pragma once

#include "base/bytes.h"

enum {
    DATE_DAY_SIZE = 8,    /* 20150830 */
    DATE_BASIC_SIZE = 16, /* 20150830T123600Z */
    DATE_HTTP_SIZE = 29,  /* Sun, 30 Aug 2015 12:36:00 GMT */
    DATE_DAY_S = 24 * 60 * 60,
};

/* A time as text. Setting it to the second that it already has costs nothing, provided that it is
 * always set by the same function. A zeroed struct has no time. */
struct date {
    uint64_t seconds; /* since 1970 */
    char text[DATE_HTTP_SIZE + 1];
};

struct bytes date_set_basic(struct date *date, uint64_t seconds);
struct bytes date_set_http(struct date *date, uint64_t seconds);

/* False unless `text` is a time from 1970 on, in ISO 8601's basic format. */
bool date_parse_basic(struct bytes text, uint64_t *seconds);

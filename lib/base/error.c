#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, enum error_type type, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->type = type;
    if (size < ERROR_MESSAGE_SIZE)
        return;
    size_t end = ERROR_MESSAGE_SIZE - 2;
    while (end > 0 && (error->message[end] & 0xc0) == 0x80)
        end--;
    error->message[end] = '\0';
}

/* Base64 with the standard alphabet and padding, as binaries are spelt in JSON. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

void base64_encode(struct buffer *text, struct bytes data);
/* Appends the bytes. Text that is not base64 is ERROR_SERIALIZATION. */
int base64_decode(struct buffer *data, struct bytes text, struct error *error);

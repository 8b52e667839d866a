#include "item/base64.h"

#include <openssl/evp.h>

void base64_encode(struct buffer *text, struct bytes data)
{
    uint8_t *target = buffer_reserve(text, (data.size + 2) / 3 * 4 + 1); /* and OpenSSL's NUL */
    text->size += (size_t)EVP_EncodeBlock(target, data.data, (int)data.size);
}

static bool in_alphabet(uint8_t byte)
{
    /* No branches: which kind of character comes next cannot be predicted. */
    return ((uint8_t)((byte | 0x20) - 'a') < 26) | ((uint8_t)(byte - '/') < 11) | (byte == '+');
}

int base64_decode(struct buffer *data, struct bytes text, struct error *error)
{
    if (text.size % 4)
        return error_set(error, ERROR_SERIALIZATION,
                         "Base64 encoded length is expected a multiple of 4 bytes but found: %zu",
                         text.size);
    if (!text.size)
        return 0;
    size_t padding = 0;
    while (padding < 2 && text.data[text.size - 1 - padding] == '=')
        padding++;
    /* OpenSSL would take white space, and padding anywhere. */
    for (size_t i = 0; i < text.size - padding; i++) {
        if (!in_alphabet(text.data[i]))
            return error_set(error, ERROR_SERIALIZATION, "Invalid Base64 character at position %zu",
                             i);
    }
    size_t size = text.size / 4 * 3;
    int decoded = EVP_DecodeBlock(buffer_reserve(data, size), text.data, (int)text.size);
    INVARIANT(decoded >= 0);
    data->size += size - padding;
    return 0;
}

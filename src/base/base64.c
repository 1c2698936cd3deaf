#include "base/base64.h"

#include <string.h>

#include "base/numbers.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 3) {
        size_t count = LESSER(size - at, 3);
        uint8_t three[3] = {0};
        memcpy(three, (const uint8_t *)bytes + at, count);
        uint32_t group = (uint32_t)three[0] << 16 | (uint32_t)three[1] << 8 | three[2];
        char four[4] = {digits[group >> 18], digits[group >> 12 & 63], digits[group >> 6 & 63], digits[group & 63]};
        memset(four + count + 1, '=', 3 - count);
        buffer_add(out, four, sizeof four);
    }
}

void base64_decode(struct buffer *out, const char *text, size_t size) {
    enum { NO_DIGIT = 0xff };
    uint8_t values[256];
    memset(values, NO_DIGIT, sizeof values);
    for (uint8_t value = 0; digits[value]; value++)
        values[(uint8_t)digits[value]] = value;
    uint32_t bits = 0; /* the lowest `bit_count` are not yet in `out` */
    int bit_count = 0;
    for (size_t at = 0; at < size && values[(uint8_t)text[at]] != NO_DIGIT; at++) {
        bits = bits << 6 | values[(uint8_t)text[at]];
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            vec_push(out, (char)(bits >> bit_count));
        }
    }
}

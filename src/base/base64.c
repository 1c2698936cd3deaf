#include "base/base64.h"

#include <stdbool.h>
#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, const void *bytes, size_t size) {
    const uint8_t *in = bytes;
    vec_reserve(out, out->count + (size + 2) / 3 * 4);
    char *to = out->items + out->count;
    for (size_t at = 0; at < size; at += 3) {
        bool has_second = at + 1 < size, has_third = at + 2 < size;
        uint32_t group = (uint32_t)in[at] << 16 | (has_second ? in[at + 1] << 8 : 0) | (has_third ? in[at + 2] : 0);
        *to++ = digits[group >> 18];
        *to++ = digits[group >> 12 & 63];
        *to++ = (char)(has_second ? digits[group >> 6 & 63] : '=');
        *to++ = (char)(has_third ? digits[group & 63] : '=');
    }
    out->count = (size_t)(to - out->items);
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

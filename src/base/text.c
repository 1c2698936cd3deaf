#include "base/text.h"

#include <stdint.h>

bool text_ends(const char *text, const char *suffix) {
    size_t length = strlen(text), wanted = strlen(suffix);
    return length >= wanted && text_is(text + length - wanted, suffix);
}

bool text_is_any(const char *text, const char *const *others) {
    while (*others && !text_is(text, *others))
        others++;
    return *others;
}

bool text_starts_any(const char *text, const char *const *prefixes) {
    while (*prefixes && !text_starts(text, *prefixes))
        prefixes++;
    return *prefixes;
}

bool text_has_any(const char *text, const char *const *parts) {
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

const char *text_base_name(const char *path) {
    const char *name = path;
    for (; *path; path++)
        if (*path == '/' || *path == '\\')
            name = path + 1;
    return name;
}

static size_t decode(const unsigned char *bytes, size_t size, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    size_t length = *code >= 0xf8 ? 0 : *code >= 0xf0 ? 4 : *code >= 0xe0 ? 3 : *code >= 0xc0 ? 2 : 0;
    if (!length || length > size)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

size_t text_encode(uint32_t code, char *bytes) {
    code &= 0x1fffff;
    unsigned tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    bytes[0] = (char)(tail ? 0xff80U >> tail | code >> 6 * tail : code);
    for (unsigned i = 1; i <= tail; i++)
        bytes[i] = (char)(0x80 | (code >> 6 * (tail - i) & 0x3f));
    return tail + 1;
}

size_t text_character_size(const char *text, size_t size) {
    uint32_t code;
    return decode((const unsigned char *)text, size, &code);
}

size_t text_printable_size(const char *text, size_t size) {
    size_t at = 0;
    while (at < size) {
        uint32_t code;
        size_t length = decode((const unsigned char *)text + at, size - at, &code);
        bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
        bool noncharacter = (code & 0xfffe) == 0xfffe || (code >= 0xfdd0 && code <= 0xfdef);
        if (!length || control || noncharacter)
            break;
        at += length;
    }
    return at;
}

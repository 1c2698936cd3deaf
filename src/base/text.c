#include "base/text.h"

#include <stdint.h>

bool text_ends(const char *text, const char *suffix) {
    size_t length = strlen(text), wanted = strlen(suffix);
    return length >= wanted && text_is(text + length - wanted, suffix);
}

bool text_is_any(const char *text, const char *const *others) {
    while (*others && !text_is(text, *others))
        others++;
    return *others != NULL;
}

bool text_starts_any(const char *text, const char *const *prefixes) {
    while (*prefixes && !text_starts(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

bool text_has_any(const char *text, const char *const *parts) {
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts != NULL;
}

const char *text_base_name(const char *path) {
    const char *name = path;
    for (; *path; path++)
        if (*path == '/' || *path == '\\')
            name = path + 1;
    return name;
}

/* The length of the sequence that this byte, which is not ASCII, starts; 0 if it can start none. */
static size_t sequence_length(uint32_t first) {
    if (first < 0xc0 || first >= 0xf8)
        return 0;
    if (first >= 0xf0)
        return 4;
    return first >= 0xe0 ? 3 : 2;
}

/* Returns the length of the character, or 0 if it is not valid UTF-8. */
static size_t decode(const unsigned char *bytes, size_t size, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    size_t length = sequence_length(*code);
    if (!length || length > size)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool is_overlong = *code < least[length];
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    if (is_overlong || is_surrogate || *code > 0x10ffff)
        return 0;
    return length;
}

size_t text_encode(uint32_t code, char *bytes) {
    static const unsigned char first_byte_marks[] = {[2] = 0xc0, [3] = 0xe0, [4] = 0xf0};
    code &= 0x1fffff;
    size_t length = 4;
    if (code < 0x80)
        length = 1;
    else if (code < 0x800)
        length = 2;
    else if (code < 0x10000)
        length = 3;
    for (size_t i = length - 1; i > 0; i--) {
        bytes[i] = (char)(0x80 | (code & 0x3f));
        code >>= 6;
    }
    bytes[0] = (char)(first_byte_marks[length] | code);
    return length;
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

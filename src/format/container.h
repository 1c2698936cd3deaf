/* The outside of snap.bin: a header, then compressed and checksummed sections. See docs/format.md. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

#define CONTAINER_MAGIC "\x89MEMPROF"

enum { CONTAINER_VERSION = 1, CONTAINER_MAGIC_BYTES = 8 };

/* Bytes being read. Reading past the end gives zeroes and sets `overrun`. */
struct cursor {
    const uint8_t *at, *end;
    bool overrun;
};

/* A number is stored seven bits to a byte, low bits first. The top bit of a byte says that another follows. */
static inline uint64_t cursor_number(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->overrun = true;
    return 0;
}

/* A length, then that many bytes. */
struct cursor cursor_bytes(struct cursor *cursor);

static inline void buffer_number(struct buffer *buffer, uint64_t value) {
    vec_reserve(buffer, buffer->count + 10);
    for (; value >= 0x80; value >>= 7)
        buffer->items[buffer->count++] = (char)(value | 0x80);
    buffer->items[buffer->count++] = (char)value;
}

void buffer_bytes(struct buffer *buffer, const void *bytes, size_t size);

/* Small differences of either sign become small numbers. */
static inline uint64_t zigzag(uint64_t difference) {
    return (difference << 1) ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t stored) {
    return (stored >> 1) ^ -(stored & 1);
}

/* These build a file in a buffer, which is the caller's. */
void container_begin(struct buffer *file);
void container_add(struct buffer *file, const char *tag, bool required, const struct buffer *content);
void container_end(struct buffer *file);

struct container {
    const uint8_t *bytes;
    size_t size, at;
};

struct section {
    char tag[5];
    bool required; /* a reader that does not know the tag must refuse the file */
    size_t at, stored_bytes, content_bytes;
    uint32_t checksum;
};

enum section_status { SECTION_FOUND, SECTION_END, SECTION_BROKEN };

/* The container borrows `bytes`, and needs no freeing. */
bool container_open(struct container *container, const void *bytes, size_t size, struct error *error);
/* After SECTION_BROKEN, nothing more can be found. */
enum section_status container_next(struct container *container, struct section *section, struct error *error);
/* Replaces what `content` holds. The caller frees it. */
bool container_unpack(const struct container *container, const struct section *section, struct buffer *content,
                      struct error *error);

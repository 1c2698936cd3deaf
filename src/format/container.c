#include "format/container.h"

#include <endian.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "base/numbers.h"
#include "base/units.h"
#include "format/expansion.h"

enum { HEADER_BYTES = 16, SECTION_HEADER_BYTES = 32, FLAG_REQUIRED = 1, COMPRESSION_LEVEL = 3 };
#define END_TAG "END."
#define MOST_CONTENT_BYTES (8 * GIB)

struct cursor cursor_bytes(struct cursor *cursor) {
    uint64_t size = cursor_number(cursor);
    if (size > (uint64_t)(cursor->end - cursor->at)) {
        cursor->overrun = true;
        size = 0;
    }
    cursor->at += size;
    return (struct cursor){cursor->at - size, cursor->at, cursor->overrun};
}

void buffer_bytes(struct buffer *buffer, const void *bytes, size_t size) {
    buffer_number(buffer, size);
    buffer_add(buffer, bytes, size);
}

static void put_fixed(struct buffer *buffer, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++)
        vec_push(buffer, (char)(value >> 8 * i));
}

static uint64_t get_fixed(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

static uint32_t checksum(const void *bytes, size_t size) {
    return (uint32_t)crc32_z(0, bytes, size);
}

/* Both kinds of header end with a checksum of their other bytes. */
static void close_header(struct buffer *file, size_t size) {
    put_fixed(file, checksum(file->items + file->count - (size - 4), size - 4), 4);
}

static bool header_is_sound(const uint8_t *header, size_t size) {
    return get_fixed(header + size - 4, 4) == checksum(header, size - 4);
}

void container_begin(struct buffer *file) {
    buffer_add(file, CONTAINER_MAGIC, CONTAINER_MAGIC_BYTES);
    put_fixed(file, CONTAINER_VERSION, 4);
    close_header(file, HEADER_BYTES);
}

/* Adds a frame that zstd skips, and returns its whole size. */
static size_t pad(char *end, size_t size) {
    const uint32_t header[] = {htole32(ZSTD_MAGIC_SKIPPABLE_START), htole32((uint32_t)size)};
    memcpy(end, header, sizeof header);
    memset(end + sizeof header, 0, size);
    return sizeof header + size;
}

void container_add(struct buffer *file, const char *tag, bool required, const struct buffer *content) {
    size_t room = ZSTD_compressBound(content->count);
    char *stored = xrealloc(NULL, room, 1);
    size_t size = content->count ? ZSTD_compress(stored, room, content->items, content->count, COMPRESSION_LEVEL) : 0;
    if (ZSTD_isError(size))
        out_of_memory();
    /* Content that compresses better than a reader allows is padded. */
    size_t least_bytes = expansion_least_stored_bytes(content->count);
    if (size < least_bytes)
        size += pad(stored + size, least_bytes);
    buffer_add(file, tag, 4);
    put_fixed(file, required ? FLAG_REQUIRED : 0, 4);
    put_fixed(file, size, 8);
    put_fixed(file, content->count, 8);
    put_fixed(file, checksum(stored, size), 4);
    close_header(file, SECTION_HEADER_BYTES);
    buffer_add(file, stored, size);
    free(stored);
}

void container_end(struct buffer *file) {
    container_add(file, END_TAG, true, &(struct buffer){0});
}

bool container_open(struct container *container, const void *bytes, size_t size, struct error *error) {
    *container = (struct container){.bytes = bytes, .size = size, .at = HEADER_BYTES};
    if (size < HEADER_BYTES)
        return fail(error, "is cut short at byte %zu, inside its header", size);
    if (!header_is_sound(bytes, HEADER_BYTES))
        return fail(error, "is damaged in its header");
    uint64_t version = get_fixed(container->bytes + CONTAINER_MAGIC_BYTES, 4);
    if (version > CONTAINER_VERSION)
        return fail(error, "has format version %llu, and this memprof reads up to %d; upgrade memprof",
                    (unsigned long long)version, CONTAINER_VERSION);
    return true;
}

enum section_status container_next(struct container *container, struct section *section, struct error *error) {
    const uint8_t *header = container->bytes + container->at;
    size_t left = container->size - container->at;
    if (left >= SECTION_HEADER_BYTES && !header_is_sound(header, SECTION_HEADER_BYTES)) {
        error_set(error, "is damaged at byte %zu", container->at);
        return SECTION_BROKEN;
    }
    if (left < SECTION_HEADER_BYTES || get_fixed(header + 8, 8) > left - SECTION_HEADER_BYTES) {
        error_set(error, "is cut short at byte %zu", container->size);
        return SECTION_BROKEN;
    }
    *section = (struct section){
        .required = get_fixed(header + 4, 4) & FLAG_REQUIRED,
        .at = container->at + SECTION_HEADER_BYTES,
        .stored_bytes = get_fixed(header + 8, 8),
        .content_bytes = get_fixed(header + 16, 8),
        .checksum = (uint32_t)get_fixed(header + 24, 4),
    };
    for (size_t i = 0; i < 4; i++)
        section->tag[i] = (char)(header[i] >= ' ' && header[i] <= '~' ? header[i] : '?');
    container->at = section->at + section->stored_bytes;
    return strcmp(section->tag, END_TAG) == 0 ? SECTION_END : SECTION_FOUND;
}

/* Room is made as data arrives, so that a false size costs nothing. */
static bool decompress(const uint8_t *stored, const struct section *section, struct buffer *content) {
    content->count = 0;
    vec_reserve(content, 1);
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        out_of_memory();
    ZSTD_inBuffer input = {.src = stored, .size = section->stored_bytes};
    bool is_finished = section->stored_bytes == 0;
    while (!is_finished && content->count <= section->content_bytes) {
        vec_reserve(content, content->count + ZSTD_DStreamOutSize());
        ZSTD_outBuffer output = {.dst = content->items, .size = content->capacity, .pos = content->count};
        size_t read_before = input.pos;
        size_t status = ZSTD_decompressStream(context, &output, &input);
        bool made_progress = output.pos > content->count || input.pos > read_before;
        content->count = output.pos;
        is_finished = status == 0;
        if (ZSTD_isError(status) || !made_progress)
            break;
    }
    ZSTD_freeDCtx(context);
    return is_finished && content->count == section->content_bytes;
}

bool container_unpack(const struct container *container, const struct section *section, struct buffer *content,
                      struct error *error) {
    const uint8_t *stored = container->bytes + section->at;
    if (checksum(stored, section->stored_bytes) != section->checksum)
        return fail(error, "is damaged between bytes %zu and %zu", section->at, section->at + section->stored_bytes);
    if (section->content_bytes > MOST_CONTENT_BYTES)
        return fail(error, "has a section of %s, and the limit is %s", units_bytes(section->content_bytes).text,
                    units_bytes(MOST_CONTENT_BYTES).text);
    if (section->stored_bytes < expansion_least_stored_bytes(section->content_bytes))
        return fail(error, "has a section that would unpack to over %d times its size, which is past the limit",
                    EXPANSION_LIMIT);
    if (!decompress(stored, section, content))
        return fail(error, "has a section at byte %zu that does not decompress", section->at);
    return true;
}

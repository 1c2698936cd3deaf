/* Takes the snapshots out of a page that torch.cuda._memory_viz wrote. Its script has a line such as
 *     const local_files = [{"name": "snapshot.pickle", "base64": "gASV..."}] */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/text.h"
#include "import/unpack/archives.h"

enum { NOT_A_DIGIT = 0xff, BITS_IN_DIGIT = 6 };

struct page_reader {
    struct source *packed;
    uint8_t digits[256]; /* the value of each byte in base64 */
    uint32_t bits;       /* the lowest `bit_count` are decoded and not yet given */
    int bit_count;
    bool is_in_snapshot;
    unsigned snapshot_count;
    char name[32];
    size_t at, size;
    char bytes[64 * KIB];
};

static bool matches(const struct source *packed) {
    const char *text = packed->head;
    if (text_starts(text, "\xef\xbb\xbf"))
        text += 3;
    /* The page of export_memory_timeline is only a picture, and is refused by that name. */
    return text[strspn(text, " \t\r\n")] == '<' && !strstr(text, TIMELINE_PAGE_TITLE);
}

/* EOF at the end. */
static inline int take_byte(struct page_reader *reader) {
    if (reader->at == reader->size) {
        reader->at = 0;
        reader->size = source_read(reader->packed, reader->bytes, sizeof reader->bytes);
    }
    return reader->size ? (uint8_t)reader->bytes[reader->at++] : EOF;
}

static int take_after_spaces(struct page_reader *reader) {
    int byte = take_byte(reader);
    while (isspace(byte))
        byte = take_byte(reader);
    return byte;
}

/* False if the page ends first. */
static bool skip_past(struct page_reader *reader, const char *word) {
    size_t matched = 0;
    while (word[matched]) {
        int byte = take_byte(reader);
        if (byte == EOF)
            return false;
        if (byte != word[matched])
            matched = 0;
        if (byte == word[matched])
            matched++;
    }
    return true;
}

static void *open_page(struct source *packed) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct page_reader *reader = xcalloc(1, sizeof *reader);
    reader->packed = packed;
    memset(reader->digits, NOT_A_DIGIT, sizeof reader->digits);
    for (uint8_t value = 0; alphabet[value]; value++)
        reader->digits[(uint8_t)alphabet[value]] = value;
    skip_past(reader, "local_files");
    return reader;
}

static const char *next(void *state) {
    struct page_reader *reader = state;
    while (skip_past(reader, "\"base64\"")) {
        if (take_after_spaces(reader) != ':')
            continue;
        if (take_after_spaces(reader) != '"')
            continue;
        reader->is_in_snapshot = true;
        reader->bit_count = 0;
        reader->snapshot_count++;
        snprintf(reader->name, sizeof reader->name, "snapshot %u", reader->snapshot_count);
        return reader->name;
    }
    return NULL;
}

/* Padding says nothing, and JSON may put a backslash before a slash. */
static void take_other_than_digit(struct page_reader *reader, int byte) {
    if (byte == '=' || byte == '\\')
        return;
    reader->is_in_snapshot = false;
    if (byte != '"')
        source_note_damage(reader->packed, "is a page of PyTorch's viewer that is %s",
                           byte == EOF ? "cut short" : "damaged");
}

static size_t pull(void *state, char *into, size_t size) {
    struct page_reader *reader = state;
    size_t filled = 0;
    while (filled < size && reader->is_in_snapshot) {
        int byte = take_byte(reader);
        if (byte == EOF || reader->digits[byte] == NOT_A_DIGIT) {
            take_other_than_digit(reader, byte);
            continue;
        }
        reader->bits = reader->bits << BITS_IN_DIGIT | reader->digits[byte];
        reader->bit_count += BITS_IN_DIGIT;
        if (reader->bit_count >= 8) {
            reader->bit_count -= 8;
            into[filled++] = (char)(reader->bits >> reader->bit_count);
        }
    }
    return filled;
}

const struct archive_format viewer_page_format = {
    .description = "a page of PyTorch's viewer",
    .when_no_recording = "is a web page or a picture with no snapshot in it; give the snapshot that it was made from",
    .matches = matches,
    .open = open_page,
    .next = next,
    .pull = pull,
    .close = free,
};

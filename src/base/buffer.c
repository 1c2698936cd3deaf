#include "base/buffer.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    if (!size)
        return;
    vec_reserve(buffer, buffer->count + size);
    memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

void buffer_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
    size_t room = 256;
    while (true) {
        vec_reserve(buffer, buffer->count + room);
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(buffer->items + buffer->count, room, format, arguments);
        va_end(arguments);
        if (length < 0)
            out_of_memory();
        if ((size_t)length < room) {
            buffer->count += (size_t)length;
            return;
        }
        room = (size_t)length + 1;
    }
}

void buffer_markup(struct buffer *buffer, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            buffer_format(buffer, "&#%d;", *text);
        else
            vec_push(buffer, *text);
    }
}

void buffer_printable(struct buffer *buffer, const char *text, size_t size) {
    while (size) {
        size_t good = text_printable_size(text, size), bad = 0;
        buffer_add(buffer, text, good);
        if (good < size) {
            unsigned char byte = (unsigned char)text[good];
            const char picture[] = {'\xe2', '\x90', (char)(0x80 + byte)}; /* U+2400 and on */
            buffer_add(buffer, byte < 0x20 ? picture : "\xef\xbf\xbd", 3);
            bad = text_character_size(text + good, size - good);
            bad += !bad;
        }
        text += good + bad;
        size -= good + bad;
    }
}

char *buffer_string(struct buffer *buffer) {
    vec_reserve(buffer, buffer->count + 1);
    buffer->items[buffer->count] = '\0';
    return buffer->items;
}

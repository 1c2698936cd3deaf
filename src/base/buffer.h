/* Bytes or text built up in memory. A zeroed buffer is empty; any is freed with vec_free. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct buffer {
    char *items;
    size_t count, capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_text(struct buffer *buffer, const char *text);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* `text` escaped for the content or a quoted attribute of HTML and XML. */
void buffer_markup(struct buffer *buffer, const char *text);
/* `text` with a visible stand-in for each control character, and for whatever is not UTF-8. */
void buffer_printable(struct buffer *buffer, const char *text, size_t size);
/* The content as a C string, valid until the next change. */
char *buffer_string(struct buffer *buffer);

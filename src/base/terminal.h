/* Text for people. On a terminal it is wrapped between words and has colour; in a pipe or a file it is plain, and each
 * sentence or row stays on one line. No control character in a name gets through to either. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_BAD,
    STYLE_WARNING,
    STYLE_GOOD,
    STYLE_CODE, /* never wrapped, so that it can be copied. Text between backticks gets it too. */
    STYLE_FIRST_PART,
    STYLE_SECOND_PART,
    STYLE_THIRD_PART,
    STYLE_FOURTH_PART,
    STYLES
};

/* It owns memory only while a line is unfinished. */
struct terminal {
    FILE *stream;
    struct buffer *held; /* if it is set, lines are added to it and not printed */
    size_t rows;         /* 0 if that is not known */
    size_t columns;      /* 0 if lines are not to be wrapped */
    bool has_colour, has_unicode;
    struct buffer line, styles; /* the unfinished line, and the style of each of its bytes */
};

/* It has no colour under NO_COLOR or TERM=dumb. */
struct terminal terminal_of(FILE *stream);
/* Whether it is a terminal that knows the codes which move the cursor and erase. */
bool terminal_can_redraw(FILE *stream);

/* A line is printed when the format ends it. If it is wrapped, it goes on under its last column: two spaces in a row
 * start a column. */
void terminal_print(struct terminal *terminal, const char *format, ...) PRINTF_LIKE(2, 3);
void terminal_styled(struct terminal *terminal, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
void terminal_print_list(struct terminal *terminal, enum style style, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

/* How many rows these lines take on a screen of this width, which itself breaks those that are too long. */
size_t terminal_count_rows(const struct buffer *lines, size_t columns);

#include "base/say.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/progress.h"

static _Thread_local struct buffer *held_back;

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    va_end(arguments);
    if (held_back) {
        buffer_format(held_back, "memprof: %s\n", text);
    } else {
        /* In one write, so that the lines of ranks that share a log do not run into each other. */
        progress_clear();
        fprintf(stderr, "memprof: %s\n", text);
    }
    free(text);
}

void say_into(struct buffer *lines) {
    held_back = lines;
}

void say_held_back(const struct buffer *lines) {
    if (!lines->count)
        return;
    progress_clear();
    fwrite(lines->items, 1, lines->count, stderr);
}

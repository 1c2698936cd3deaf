#include "base/say.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/progress.h"
#include "base/terminal.h"
#include "base/text.h"

static _Thread_local struct buffer *held_back;

static void say_list(enum style style, const char *format, va_list arguments) {
    static const char warning[] = "warning:";
    struct terminal terminal = terminal_of(stderr);
    terminal.held = held_back;
    if (!held_back)
        progress_clear();
    terminal_styled(&terminal, style, "memprof:");
    terminal_print(&terminal, " ");
    if (text_starts(format, warning)) {
        terminal_styled(&terminal, STYLE_WARNING, "%s", warning);
        format += strlen(warning);
    }
    terminal_print_list(&terminal, STYLE_PLAIN, format, arguments);
    terminal_print(&terminal, "\n");
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_list(STYLE_FAINT, format, arguments);
    va_end(arguments);
}

void say_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_list(STYLE_BAD, format, arguments);
    va_end(arguments);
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

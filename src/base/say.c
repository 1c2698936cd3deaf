#include "base/say.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/progress.h"

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    progress_clear();
    fputs("memprof: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

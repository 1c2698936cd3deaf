#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void out_of_memory(void) {
    fputs("memprof: out of memory\n", stderr);
    exit(2);
}

static void *checked(void *memory) {
    if (!memory)
        out_of_memory();
    return memory;
}

void *xcalloc(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *xrealloc(void *old, size_t count, size_t size) {
    return checked(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text) {
    return checked(strdup(text));
}

char *xformat(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

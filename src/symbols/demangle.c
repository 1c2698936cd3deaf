#include "base/text.h"
#include "symbols/symbols.h"

/* This is in the C++ runtime, whose header cannot be included from C. */
char *cxa_demangle(const char *name, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

char *symbols_demangle(const char *name) {
    int status;
    return text_starts(name, "_Z") ? cxa_demangle(name, NULL, NULL, &status) : NULL;
}

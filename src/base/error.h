/* A failure in words that a user can act on. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct error {
    char text[1024];
};

/* The arguments may include the error's present text. */
void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* For `return fail(error, ...)`. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), false)

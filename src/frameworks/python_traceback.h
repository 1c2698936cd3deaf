/* Python's tracebacks, as text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

struct traceback_frame {
    const char *file, *function;
    const char *code; /* its first line, with no indentation; "" if the traceback lacks it */
    uint32_t line;
};

/* Reads the next frame, outermost first, and moves `text` past it. False at the end. */
bool traceback_next(const char **text, struct traceback_frame *frame, struct arena *arena);

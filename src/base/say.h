/* Messages to the person who runs the command. */
#pragma once

#include "base/memory.h"

/* Prints a line that starts with "memprof: " on stderr. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

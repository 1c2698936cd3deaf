/* Messages to the person who runs the command. */
#pragma once

#include "base/buffer.h"

/* Prints a line that starts with "memprof: " on stderr. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
/* The same, for the reason why a command gives up. */
void say_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* From now on this thread's lines are added to `lines`, or with NULL, are printed again. */
void say_into(struct buffer *lines);
/* Prints the lines that were gathered so. */
void say_held_back(const struct buffer *lines);

/* malloc for what the library keeps inside the program's process.
 *
 * A leak checker looks for pointers in the heap, the stacks and the globals, but not in our maps, which come from mmap.
 * It would blame the program for our memory, and fail its run. So all of this memory is on one list that it can see. */
#pragma once

#include <stddef.h>

/* NULL if there is no memory. */
void *kept_allocate(size_t size);
/* A copy of `length` characters, as a C string. */
char *kept_text(const char *text, size_t length);
/* Takes NULL too. */
void kept_free(void *memory);

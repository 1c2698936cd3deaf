/* The calling thread's Python frames, read without the GIL: hooks run under allocators' locks, where taking it could
 * deadlock. A thread's own frames cannot change while it is in native code, and only memory is read. */
#pragma once

#include <stdbool.h>

#include "capture/stacks/script.h"

enum python_support { PYTHON_ABSENT, PYTHON_UNSUPPORTED, PYTHON_SUPPORTED };

/* Looks for an interpreter in the process. */
enum python_support python_find(void);

/* Only once a supported one has been found. */
extern const struct script_reader python_reader;

/* ---- For a framework's back end. With no supported interpreter, a thread has no frames. ---- */

struct python_function {
    const char *name; /* qualified, and in ASCII */
    size_t length;
};

#define PYTHON_FUNCTION(name) ((struct python_function){name, sizeof(name) - 1})

bool python_has_frames(void);
/* Fills `frames` with this thread's innermost calls of the function, and gives how many. */
size_t python_find_calls(struct python_function function, const void **frames, size_t room);
/* The object in one of such a frame's locals, which start with its parameters. The function must not change it. */
const void *python_local(const void *frame, size_t index);
/* How many bytes into the function this thread's innermost frame is. Negative if that frame is another function's. */
int python_offset_in(struct python_function function);

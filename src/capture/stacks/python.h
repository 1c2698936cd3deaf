/* The calling thread's Python frames, read without the GIL: hooks run under allocators' locks, where taking it could
 * deadlock. A thread's own frames cannot change while it is in native code, and only memory is read. */
#pragma once

#include "capture/stacks/script.h"

enum python_support { PYTHON_ABSENT, PYTHON_UNSUPPORTED, PYTHON_SUPPORTED };

/* Looks for an interpreter in the process. */
enum python_support python_find(void);

/* Only once a supported one has been found. */
extern const struct script_reader python_reader;

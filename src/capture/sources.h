/* Activity sources that the program registers. */
#pragma once

#include <stdbool.h>

#include "memprof.h"

/* Starts it, if recording is on. False if there are too many. */
bool sources_add(struct memprof_source source);

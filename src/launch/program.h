/* Questions about the program being recorded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Why no library can be loaded into it, as the rest of a sentence; NULL if nothing stands in the way. */
const char *program_obstacle(const char *name);

/* False for a process that has ended, even if nobody has waited for it yet. */
bool program_still_runs(uint32_t pid);

/* 0 if there is no such process. */
uint32_t program_parent(uint32_t pid);

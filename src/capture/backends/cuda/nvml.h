/* Which processes are on a GPU. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Writes a sentence on the other processes on the device, if there are any. */
void nvml_name_processes(const char *uuid, char *text, size_t room);
/* What this process holds on the device, or 0 if that cannot be told. `is_there` if it is known to have a context. */
uint64_t nvml_own_bytes(const char *uuid, bool is_there);

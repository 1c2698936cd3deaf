/* Who else is on a GPU. */
#pragma once

#include <stddef.h>

/* Writes a sentence on the other processes on the device, if there are any. */
void nvml_name_processes(const char *uuid, char *text, size_t room);

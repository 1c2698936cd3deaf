/* Tries a runtime as a program would: finds it, lists its devices and allocates once. `memprof doctor` runs this in a
 * process of its own, under the recorder. It needs no vendor's headers, so it works for back ends that were not built.
 */
#pragma once

#include <stddef.h>

#define PROBE_VARIABLE "MEMPROF_PROBE"

enum { PROBE_BYTES = 1 << 20 };
enum probe_result { PROBE_ALLOCATED, PROBE_NO_RUNTIME = 10, PROBE_NO_DEVICE, PROBE_CANNOT_ALLOCATE };

/* Prints what it finds. */
enum probe_result probe_runtime(const char *backend);

/* Reads a call's arguments as ROCprofiler-SDK hands them over: laid out as a struct. */
#pragma once

#include "capture/backends/hip/request.h"

typedef struct hip_request hip_reader(const void *arguments);

/* NULL for a call that we ignore. */
hip_reader *hip_reader_for(const char *name);

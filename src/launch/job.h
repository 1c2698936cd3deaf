/* Finding the spool of a running process. The system lets only its own user, and root, do so. */
#pragma once

#include <limits.h>

#include "base/error.h"

/* `pid` is as typed. It may also be that of `memprof record`, or of a script between, if one process is recorded. */
bool job_find_spool(const char *pid, char path[PATH_MAX], struct error *error);

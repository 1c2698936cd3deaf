/* Makes a running process load the library, on a thread of its own. */
#pragma once

#include "launch/attach/target.h"

/* True once one of its threads is on the way to that; the attachment's `file` then tells how it goes. If it fails, the
 * process is as it was. */
bool inject_library(const struct target *target, const char *library, const char *file, struct error *error);

/* Runs the user's own upload command, with no shell. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* `command` is split at spaces outside quotes, and then `{file}` and `{name}` are filled in. The error has the
 * command's last line of output, without whatever that repeats of its arguments, which may be secret. */
bool upload_run(const char *command, const char *file, const char *name, struct arena *arena, struct error *error);

/* The names of C++ functions, as a demangler gives them. */
#pragma once

#include "base/arena.h"

/* Without its return type, template arguments and parameters. The result is `name` itself, or lives in the arena. */
const char *cpp_short_name(const char *name, struct arena *arena);

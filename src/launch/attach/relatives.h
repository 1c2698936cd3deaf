/* Finds the process that was meant, when the one that was named only starts others, as torchrun does. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"

/* The descendants of `pid` that have loaded a GPU's runtime or PyTorch, as `12 (python) or 13 (python)`; or NULL. */
const char *relatives_with_runtime(pid_t pid, struct arena *arena);

/* Runs the built-in PyTorch models, for benchmarks that have no command. builtin_model.py defines them. */
#pragma once

#include <stdio.h>

#include "bench/plan.h"

/* The script's exit status for a benchmark that cannot be run here. */
enum { MODEL_LEFT_OUT_STATUS = 77 };

struct model_runner {
    const char *python, *script;
    FILE *note; /* where the script says how a run went */
};

/* Finds a Python that has PyTorch, unless `python` names one, and writes the script into `folder`. The runner starts
 * zeroed, and must be closed. Its texts live as long as `arena`. */
bool model_runner_open(struct model_runner *runner, const char *python, const char *folder, struct arena *arena,
                       struct error *error);
void model_runner_close(struct model_runner *runner);

/* Ends with NULL. */
const char *const *model_command(const struct model_runner *runner, const struct benchmark *benchmark,
                                 struct arena *arena);
/* What the script has said since the last call: why it failed or was left out, or what it did otherwise than it was
 * asked. NULL if nothing. */
const char *model_take_note(const struct model_runner *runner, struct arena *arena);

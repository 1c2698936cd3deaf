/* A history that begins after the first step lacks what decides where the holes are: an optimizer makes its state in
 * the segments that the first backward pass has left, and so keeps them from ever going back. */
#pragma once

#include "analysis/fit/run.h"

/* Writes what leads up to the run's first event, and leaves exactly its older blocks live. Where it can, it makes that
 * first step up from a later one. */
void prelude_write(const struct fit_run *run, struct rewrite *rewrite);

bool prelude_is_optimizer_state(const struct fit_run *run, const struct block *block);

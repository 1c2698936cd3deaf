/* The `memprof fit` command that would find how large a failed run could have been. */
#pragma once

#include "analysis/subject.h"
#include "report/worded_finding.h"

/* Fills in the command, and what it is for. `batch_size` is 0 if it is not known. */
void fit_command_suggest(struct way_out *way_out, const struct subject *subject, uint64_t batch_size);

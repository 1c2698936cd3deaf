/* The `memprof fit` command that would find how large a failed run could have been. */
#pragma once

#include "analysis/subject.h"
#include "base/buffer.h"

/* Adds two lines: what it is for, and the command. `batch_size` is 0 if it is not known. */
void fit_command_suggest(struct buffer *text, const struct subject *subject, uint64_t batch_size);

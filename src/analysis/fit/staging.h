/* The staging buffers of PyTorch's reductions, such as the sum that gives a bias its gradient. One appears only from a
 * certain size on, then grows in proportion until it has work for the whole GPU, and then only a sixteenth as fast. So
 * two small runs alone would give it a wrong law. */
#pragma once

#include "analysis/fit/law.h"
#include "analysis/fit/run.h"
#include "frameworks/pytorch_reductions.h"

/* Where this request's size stops growing, or 0 if it is not such a buffer. */
uint64_t staging_plateau_bytes(const struct fit_run *run, size_t index);

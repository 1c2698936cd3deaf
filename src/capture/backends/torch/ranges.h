/* PyTorch's record_function ranges, which also tell when an optimizer steps. */
#pragma once

/* A data loader's workers are no reason for a snapshot each, so a forked child's ranges wait for its first tensor. */
void ranges_forked(void);

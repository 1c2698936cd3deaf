/* PyTorch's record_function ranges, which also tell when an optimizer steps. */
#pragma once

/* Begins to listen, the first time that it is called. */
void ranges_start(void);
/* A data loader's workers are no reason for a snapshot each, so a forked child's ranges wait for its first tensor. */
void ranges_forked(void);

/* Turns CUPTI's tracing of kernels, copies, fills and their calls on and off, and collects what it has. */
#pragma once

#include <stdbool.h>

/* Takes CUPTI's activity if it is free, and starts tracing if recording is on. */
void cuda_activity_claim(void);
/* Hands over what is pending, and leaves CUPTI's activity as it was found. Gives whether it was ours. */
bool cuda_activity_yield(bool for_good);
/* Between these two, tracing is on whenever the recorder expects activity. */
void cuda_activity_start(void);
void cuda_activity_stop(void);
/* Hands over the records of all work launched so far. It waits a moment for the GPU; what is unfinished then comes
 * with no times. */
void cuda_activity_flush(void);
/* Makes no further call to CUPTI, which has detached itself. */
void cuda_activity_abandon(void);
void cuda_activity_forked(void);

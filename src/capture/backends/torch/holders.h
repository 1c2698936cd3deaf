/* Decides when the agent walks the job's objects, to find who holds each tensor: at a failure, at the end of a step,
 * at the script's end, and for `memprof dump`. With --no-holders, none of these calls does anything. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For each tensor that is allocated. Cheap, and safe under any lock. */
void holders_follow(bool is_on_gpu);
/* Once the failure has been recorded. A GPU's allocator holds its lock at this point, and the CPU's holds none. */
void holders_allocation_failed(bool is_on_gpu);
/* These two mark the ends of steps. The thread must be free to take the GIL. */
void holders_model_called(uint64_t model);
void holders_backward_ended(void);
void holders_optimizer_stepped(void);
/* Inside an agent's task: gets ready for a job that has tensors already, and may never allocate another. */
void holders_install(bool is_on_gpu);
/* Walks now, as for a dump. The thread must be free to take the GIL. */
void holders_find(void);
/* For a recording that begins anew. */
void holders_wake(void);
void holders_forked(void);

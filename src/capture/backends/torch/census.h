/* Has the agent look at the job's modules and optimizers, and tell the recorder what their tensors are for.
 * Unless one says otherwise, these run it at once, as agent_run_now does. */
#pragma once

#include <stdbool.h>

/* As census.py gives it. */
enum called_module { CALLED_HELPER, CALLED_MODEL, CALLED_MODEL_IN_TRAINING, CALLED_MODEL_THAT_DECODES };

/* `frame` is that of the call of an outermost module. One whose model has no parameters is only a helper. */
enum called_module census_of_call(const void *frame);
void census_after_backward(void);
void census_after_optimizer(void);
/* They search the whole heap, unless that has taken too much of the job's time. The first is for use inside an agent's
 * task, and the second can be called from anywhere. */
void census_of_everything(void);
void census_of_everything_soon(void);
/* Inside a task, whatever time that has taken before. */
void census_of_everything_now(void);

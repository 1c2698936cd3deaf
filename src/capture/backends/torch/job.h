/* Where a PyTorch job is: in which module and phase. The hooks in this folder share it. */
#pragma once

#include "capture/recorder/tensors.h"

/* Whether the user wants tensors' facts at all. */
bool job_wants_facts(void);
/* Whether they are being gathered at present. While they are not, each hook only passes its call on. */
bool job_is_followed(void);
/* A tensor is being recorded, so there is a job to follow. */
void job_has_tensor(void);
/* Changes in the child of a fork, where all that was learnt of modules is void. */
unsigned job_generation(void);
void job_forked(void);

/* The autograd graph that this thread is running, as a number that rises; negative if there is none. */
int job_graph_task(void);
/* Whether torch.compile is tracing on this thread, so that what looks like a pass computes nothing. */
bool job_is_compiling(void);

/* A call of a module, as a Python frame whose locals are the module, the arguments and the keywords. */
#define JOB_MODULE_CALL "Module._wrapped_call_impl"
enum { JOB_NEAREST_MODULES = 4 };

/* The innermost modules that this thread is in, as keys for the recorder. Gives how many. */
size_t job_nearest_modules(uint64_t keys[JOB_NEAREST_MODULES]);

/* Of the whole process. */
enum job_phase job_phase(void);
void job_begin_phase(enum job_phase phase, unsigned flags, module_ref module);

/* An optimizer's step may call a closure, with passes of its own, or other optimizers. */
void job_enter_optimizer(void);
void job_leave_optimizer(void);
bool job_is_in_optimizer(void);

/* Backward passes: when they run, what is saved for them, and which module each of their nodes came from. */
#pragma once

#include "capture/recorder/tensors.h"

/* The module whose forward made the node that this thread is running, or 0. The thread must be in a backward pass. */
module_ref autograd_module(void);
/* The key of the module that this thread was in when it began the present backward pass, or 0. */
uint64_t autograd_module_around(void);

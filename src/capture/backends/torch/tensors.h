/* The hooks through which PyTorch's allocators report each tensor. */
#pragma once

#include <stdbool.h>

/* NULL, or why the tensors of a PyTorch that is loaded cannot be seen. */
const char *tensors_problem(void);

/* These three are for hooks that come late, as in `struct backend`. Waking gives false if PyTorch is not loaded. */
bool tensors_lack_hooks(void);
bool tensors_wake(void);
void tensors_adopt(void);

void tensors_forked(void);

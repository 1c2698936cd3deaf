/* Whether the process has a GPU to use. The driver is not asked: starting it would break a child that is forked later.
 * In doubt the answer is yes. */
#pragma once

#include <stdbool.h>

bool machine_has_nvidia_gpu(void);
bool machine_has_amd_gpu(void);

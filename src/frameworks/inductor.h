/* The code that torch.compile writes and runs. Inductor makes a Python file of each graph, forward or backward, which
 * allocates the graph's buffers and calls its kernels. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Whether a file is one of those, wherever the cache is. */
bool inductor_wrote(const char *file);

/* Whether what this Python frame calls is a compiled backward graph. */
bool inductor_runs_backward(const char *function, const char *file);

/* The kernel that fills the buffer which the first of these lines allocates, such as "aten::addmm" or
 * "inductor::triton_poi_fused_gelu_0"; NULL if the line allocates none. The lines have no indentation. */
const char *inductor_kernel_of_buffer(const char *const *lines, size_t count, struct arena *arena);

/* Records the arrays that any thread takes from CuPy's pools, as blocks in those pools' segments. */
#pragma once

#include <stdbool.h>

/* Call with the GIL, once cupy.cuda.memory_hook is imported and before cupy.cuda.memory is. False, with nothing
 * changed, if that module is not as we know it. */
bool cupy_record_arrays(void);

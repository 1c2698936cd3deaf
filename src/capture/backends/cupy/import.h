/* Acts in the middle of `import cupy`, for `record --cupy` and `record --unpool`. CuPy has no environment variable for
 * either. */
#pragma once

#include <stdbool.h>

/* Call with the GIL, before one of CuPy's files is opened. False if the program was interrupted meanwhile, and then its
 * exception is set. */
bool cupy_file_opens(void);

/* `record --unpool` gives JAX the allocator that its manual names, `platform`. From release 0.10.1, that one keeps a
 * pool or rounds each array up to 2 MiB. Only the process knows its release and its vendor, so the choice is mended
 * here. */
#pragma once

#include <stdbool.h>

/* Call as the library loads. */
void jax_note_environment(void);
/* Call with the GIL, before a file of JAX's plugin for NVIDIA is opened. The plugin then reads the variable. False if
 * the program was interrupted meanwhile, and then its exception is set. */
bool jax_cuda_plugin_opens(void);

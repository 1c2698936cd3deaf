/* Sends the calls of modules that were loaded before this library to its hooks, as preloading it would have. */
#pragma once

/* It may be called again, for modules that have been loaded since. It cannot be undone. The caller must hold no lock
 * that a library's constructor could wait for. */
void rebind_modules(void);

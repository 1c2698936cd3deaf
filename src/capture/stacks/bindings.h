/* Where the loader has sent a module's calls. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether `module` calls a function whose name starts with one of `prefixes`, and such a call has been bound straight
 * to its definition between `start` and `end`. The list ends with NULL. It allocates nothing. */
bool bindings_lead_to(const struct dl_phdr_info *module, const char *const *prefixes, uint64_t start, uint64_t end);

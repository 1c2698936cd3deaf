/* Where the loader has sent a module's calls. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether `module` calls a function whose name starts with one of `prefixes`, and such a call has been bound straight
 * to its definition between `start` and `end`. The list ends with NULL. It allocates nothing. */
bool bindings_lead_to(const struct dl_phdr_info *module, const char *const *prefixes, uint64_t start, uint64_t end);

/* Calls `visit` for each word of `module` that holds the address of a function that the loader looks up by name. */
void bindings_each(const struct dl_phdr_info *module, void (*visit)(const char *name, void **slot, void *argument),
                   void *argument);
/* The same for each function that it exports. */
void bindings_each_export(const struct dl_phdr_info *module, void (*visit)(const char *name, void *function));

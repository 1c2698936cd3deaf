/* The modules of a framework's models. Here they are called layers, since a module is also a loaded library. */
#pragma once

#include "capture/recorder/tables/store.h"

void layers_name(struct store *store, uint64_t key, const char *path, const char *class_name, const char *model);
void layers_forget(uint64_t key);
/* The spool_metadata of the first of these keys that has a name, or 0. */
spool_ref layers_find(const uint64_t *keys, size_t count);
/* Needs no lock, and may give 0 for a key that layers_find knows. */
spool_ref layers_peek(uint64_t key);
void layers_reset(void);

/* Notes in the spool which file each recorded address lies in, so that it can be named later and elsewhere. */
#pragma once

#include "capture/recorder/tables/store.h"

enum { MODULES_KNOWN = 4096 };

/* The recorded modules that are still loaded. A zeroed one is empty. */
struct modules {
    size_t count;
    struct known_module {
        uint64_t start, end, identity;
        bool still_loaded;
    } known[MODULES_KNOWN];
};

void modules_cover(struct modules *modules, struct store *store, const uint64_t *addresses, size_t count);
/* Forgets those that were unloaded, and says whether there were any. */
bool modules_drop_unloaded(struct modules *modules);

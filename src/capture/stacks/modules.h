/* Which file an address lies in, with all that is needed to name the address later and elsewhere.
 * One thread at a time may call these. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "format/spool.h"

enum { MODULES_KNOWN = 4096 };

/* The modules that have been recorded and are still loaded. It is empty if `count` is 0. */
struct modules {
    size_t count;
    size_t latest; /* the one that last held an address, and so is likely to hold the next */
    struct known_module {
        uint64_t start, end, identity;
        bool still_loaded;
    } known[MODULES_KNOWN];
};

struct found_module {
    struct spool_module record; /* all but its path */
    uint64_t identity;
    char path[PATH_MAX];
};

/* NULL if none of them holds `address`. */
const struct known_module *modules_find_known(struct modules *modules, uint64_t address);
/* The module that holds `address`, until the next call. NULL if it is known already, if there is none, or if there is
 * no room for it. */
const struct found_module *modules_find_new(struct modules *modules, uint64_t address);
void modules_add(struct modules *modules, const struct found_module *found);
/* Forgets those that were unloaded, and says whether there were any. */
bool modules_drop_unloaded(struct modules *modules);

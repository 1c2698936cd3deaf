/* The names that a program gives its blocks. A named block gets a stack of its own, which is its first one with the
 * name inside, so all that is kept for each stack is kept for each name. */
#pragma once

#include "capture/recorder/tables/devices.h"

/* False if no block starts at this address. Where custom devices have one each, it names the newest. */
bool names_give(const struct transaction *transaction, uint64_t address, const char *name);
void names_reset(void);

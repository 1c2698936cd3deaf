/* Named ranges: which are open, the peak that each has seen, and which were open at a device's peak.
 * Keys are as recorder.h describes them. */
#pragma once

#include "capture/recorder/tables/transaction.h"

void ranges_open(const struct transaction *transaction, uint64_t key, bool any_thread, const char *name);
/* Does nothing if no such range is open. */
void ranges_close(const struct transaction *transaction, uint64_t key, bool any_thread);
void ranges_close_all_of_thread(struct transaction *transaction);
/* On this thread's innermost range. */
void ranges_set(struct store *store, const char *key, const char *value);
void ranges_reset(void);

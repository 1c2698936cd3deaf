/* Chains of keys and values. They are shared, so that a span that is alike at every step takes no more room. */
#pragma once

#include "capture/recorder/tables/store.h"

/* `chain` with one more pair, or as it was if there is no room. */
spool_ref metadata_add(struct store *store, spool_ref chain, const char *key, const char *value);
void metadata_reset(void);

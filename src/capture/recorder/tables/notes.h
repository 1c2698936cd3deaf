/* Warnings that travel with the snapshot, once for each text. */
#pragma once

#include "capture/recorder/tables/store.h"

void notes_add(struct store *store, const char *text);
/* Keeps one text, which must last, for notes_add_deferred. It needs no lock, and outlives a reset. */
void notes_defer(const char *text);
void notes_add_deferred(struct store *store);
/* For a recording that begins anew in the same spool. */
void notes_forget(struct store *store);
void notes_reset(void);

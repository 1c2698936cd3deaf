/* What lies behind a spool's mapping: private memory at first, then a file, and a file in memory if that one goes out
 * of the process's reach. The caller holds the recorder's lock. */
#pragma once

#include "capture/recorder/tables/store.h"

/* Keeps the spool out of forked children, core dumps and the program's locked memory. */
void backing_hide(const struct store *store);

/* Makes `size` more bytes usable at `from`, which is the spool's end. Returns 0 or an errno value. */
int backing_extend(struct store *store, size_t from, size_t size);

/* Moves the spool to a new file in `folder`. Returns 0 or an errno value. */
int backing_move_to_file(struct store *store, const char *folder);
/* Moves it to a file that is in no folder. False if the store has a launcher, and that cannot be given the file. */
bool backing_move_to_memory_file(struct store *store);
/* Leaves its file as it is, and goes on in a private copy. If there is no memory for one, it stays where it is. */
void backing_move_to_private_memory(struct store *store);

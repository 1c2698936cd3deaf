/* The one way in to the recorder's tables: a thread enters, changes them in a transaction, and leaves.
 * For the recorder's own files and the API; back ends use recorder.h. */
#pragma once

#include "capture/recorder/tables/transaction.h"

/* Reads the settings and prepares for threads and forks, once. Entering does this too. */
void recorder_init(void);

enum enter_flag {
    WITH_STACK = 1,  /* capture the caller's stack, if stacks are being kept */
    OPENS_SPOOL = 2, /* this is reason enough to create the spool */
    UNTIMED = 4,     /* it only adds to what is known of a block, so it does without the clock and the windows */
};

/* False if the event cannot be recorded; then there is nothing to leave. */
bool recorder_enter(struct transaction *transaction, unsigned flags);
/* Commits, and gives errno back the value that it had on entering. */
void recorder_leave(const struct transaction *transaction);

/* Inside the recorder. Resizes the rings that are still empty, and those of any spool that is opened later. */
void recorder_size_rings(const struct transaction *transaction, uint64_t max_entries);

/* Notes that the process has reached exit(). It takes no lock, and does not make the run any longer. */
void recorder_note_exit(int status);

/* Forgets the spool and all that refers to it, as the child of a fork must. No other thread may be running. */
void recorder_reset(void);

/* The library's side of `memprof attach`. An attachment is a region that stands alone, in a spool that the command can
 * read. It lasts until the command lets go or dies. */
#pragma once

#include <stdbool.h>

/* Whether this thread is the one that `memprof attach` started. */
bool attachment_is_on_this_thread(void);
/* Ends the attachment, if there is one, and tells the command why. The caller holds the lock of late.h. */
void attachment_give_way(const char *reason);
void attachment_forked(void);

/* Hooks for a program that was running before the library came: they are installed once, and go idle when nobody wants
 * them. Both `memprof attach` and a late memprof_start come through here, and take turns. */
#pragma once

#include <stdbool.h>

/* As the library loads, if that was for an attachment. */
void late_start_idle(void);

/* Held round each call below. Gives the thread's state of cancellation, for late_unlock. */
int late_lock(void);
void late_unlock(int cancel_state);

/* For an attachment: makes the hooks see the program, and takes in what it holds. Each is followed by a late_release.
 */
void late_borrow(void);
void late_release(void);
/* For memprof_start: the same, but for good, and only where the hooks cannot see the program already. */
void late_keep(void);
/* For libraries that have been loaded since. */
void late_follow_loads(void);

void late_forked(void);

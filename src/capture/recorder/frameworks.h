/* The frameworks that have registered. The rest of what they can ask and be told is in recorder.h. */
#pragma once

#include <stdbool.h>

/* Whether the module at this path is one's `dispatcher`. */
bool frameworks_dispatch_in(const char *path);
/* Tells each that recorder_switches() has changed. */
void frameworks_tell_switches(void);

/* CPython collects garbage once enough objects have been made. If the agent's objects counted, the job's garbage would
 * go at other times than it does unrecorded, and its peak would differ. */
#pragma once

/* The counter of new objects, which the caller puts back after the agent has run. NULL if this interpreter has none
 * that can be found. The thread has the GIL, and the collector is off. */
int *collector_counter(void);

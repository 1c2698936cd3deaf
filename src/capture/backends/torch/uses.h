/* Learns whether tensors are still used. PyTorch can report each operator's arguments, but that slows small operators
 * down, so it is asked to only for the first few steps, for a few more whenever the peak has risen, and while a model
 * has never been used. */
#pragma once

#include <stdbool.h>

/* False in a release that lacks what this needs. None of its tensors is then called unused. */
bool uses_can_be_watched(void);
void uses_begin_step(void);
/* Whether this step's operators are being watched. */
bool uses_are_watched(void);
/* Has the next steps watched, whatever the peak does. */
void uses_watch_soon(void);
void uses_forked(void);

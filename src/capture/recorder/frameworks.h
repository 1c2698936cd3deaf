/* The frameworks that have registered. The rest of what they can ask and be told is in recorder.h. */
#pragma once

/* Tells each that recorder_switches() has changed. */
void frameworks_tell_switches(void);

/* The end of a script is its last line. After that its interpreter frees every object, which would leave nothing live
 * at the end. So those frees are put off, for good unless the process goes on to need more memory than they gave back.
 */
#pragma once

#include "capture/recorder/recorder.h"

typedef void teardown_event(const struct allocation *allocation);

/* Each gives true if the event is not to be recorded now. `record` is called if it turns out to matter after all. */
bool teardown_puts_off_alloc(teardown_event *record, const struct allocation *allocation);
bool teardown_puts_off_free(teardown_event *record, const struct allocation *allocation);
bool teardown_puts_off_completion(teardown_event *record, const struct allocation *allocation);
/* Whether some frees have been put off, so that a pool must not be seen to shrink. */
bool teardown_is_under_way(void);
/* Records all that was put off. */
void teardown_catch_up(void);

/* For a recording that begins in a job that has been running for some time. The rules of recorder.h hold. */
#pragma once

#include "capture/recorder/recorder.h"

extern atomic_bool recorder_idles;

/* While it is idle, the recorder takes no memory into its tables, and a hook should do no more than pass its call on.
 */
static inline bool recorder_is_idle(void) {
    return atomic_load_explicit(&recorder_idles, memory_order_acquire);
}

void recorder_set_idle(bool is_idle);
/* Forgets what was live when the recorder went idle, and what it had learnt of each stack. */
void recorder_forget_memory(void);

/* Adds a block that was allocated before the hooks could see it, unless one is live there. It has no stack. */
void recorder_adopt(const struct allocation *block);
/* The program has used devices of this kind before the hooks came. Their figures lack blocks, unless some call says
 * that a framework has listed all of its own. */
void recorder_note_past(enum device_kind kind, bool is_listed);
/* What the driver says that the whole process holds on a device, as the recording begins. The
 * part of that which the recorder does not know of is kept as one figure. */
void recorder_note_earlier_memory(struct device_key device, uint64_t process_bytes);

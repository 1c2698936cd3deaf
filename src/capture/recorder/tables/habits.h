/* Follows a job's turns, and notes on tensors and on their stacks what shows that they wait. See base/waits.h.
 * A place may be 0, or that of a block that is no tensor. */
#pragma once

#include "capture/recorder/tables/live.h"

void habits_begin_step(const struct transaction *transaction, bool is_watched);
/* Call before the header has the new phase. */
void habits_begin_phase(const struct transaction *transaction, enum job_phase phase);

/* It commits what it changes, since an operator may take more tensors than the undo log could hold. */
void habits_note_use(struct store *store, live_place place);
void habits_note_saved(struct store *store, struct spool_tensor *tensor, bool is_kept);
/* As recorder_tensor_loaded. */
bool habits_note_loaded(struct store *store, live_place place);
/* For a block that has just been freed, and whose entry no longer has its account. */
void habits_note_free(struct store *store, struct spool_tensor *tensor, uint32_t account);
/* As their namesakes in recorder/waits.h. They commit. */
uint64_t habits_note_leftovers(struct store *store);
uint64_t habits_note_unused_parameters(struct store *store);
void habits_forget_unused_parameters(struct store *store);

/* For a walk at the start of a step, or in a loop that has none. */
void habits_begin_walk(void);
void habits_note_keeper(const struct transaction *transaction, live_place place, const char *keeper, bool is_at_step);

/* What back ends see of memory that waits. base/waits.h has the vocabulary, and the rules of recorder.h hold. */
#pragma once

#include "base/waits.h"
#include "capture/recorder/recorder.h"

/* The program has let go of a block, which lives on until the runtime frees it. */
void recorder_block_released(struct device_key device, uint64_t address);

/* ---- Tensors. Each address is the start of a block, and any other is ignored. ---- */

/* Gives whether it is a gradient, which then waits until something is added to it. */
bool recorder_tensor_zeroed(uint64_t address);
/* Gives whether any gradient still waits. */
bool recorder_tensor_added_to(uint64_t address);
/* Autograd has saved it. `is_kept` is false if a hook has packed it away, so that the graph does not hold it. */
void recorder_tensor_saved(uint64_t address, bool is_kept);
/* A model's weight is being copied from it. Gives whether it is a tensor that no model or optimizer owns. */
bool recorder_tensor_loaded(uint64_t address);
/* An operator is about to take these. */
void recorder_tensors_used(const uint64_t *addresses, size_t count);

/* ---- Steps ---- */

/* `is_watched` says whether every use of a tensor in this step will be reported. */
void recorder_begin_step(bool is_watched);
/* Uses are no longer reported, from the middle of a step on. */
void recorder_end_watch(void);
/* Call as a watched step's backward pass ends. Gives how many bytes of the forward pass's tensors are still there, with
 * no use since it began and no known holder. */
uint64_t recorder_note_leftovers(void);
/* Call as a step begins, if all before it were watched. Gives the bytes of the parameters that none of them used. */
uint64_t recorder_note_unused_parameters(void);
/* Not every step is watched any longer, so those parameters may yet be used unseen. */
void recorder_forget_unused_parameters(void);

/* Of all devices together. */
uint64_t recorder_peak_total(void);
/* Whether so many bytes could be a real part of that, and so are worth a closer look. */
bool recorder_is_notable(uint64_t bytes);

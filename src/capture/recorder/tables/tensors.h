/* What is known of the blocks that are tensors. It is kept apart from their entries, so that other programs' entries
 * stay small: beside the live table, slot for slot, and in a ring once they are freed. */
#pragma once

#include "capture/recorder/tables/live.h"
#include "capture/recorder/tensors.h"

void tensors_describe(struct spool_tensor *tensor, const struct tensor_birth *birth, uint64_t born_ns);
/* For a block that has just been added. It may commit. */
void tensors_add(struct store *store, live_place place, const struct tensor_birth *birth);
/* NULL for place 0, and for a block that is no tensor. */
struct spool_tensor *tensors_find(const struct store *store, live_place place);
void tensors_set_use(struct store *store, struct spool_tensor *tensor, enum tensor_use use, const char *name,
                     spool_ref layer);
void tensors_lend_form(struct store *store, live_place place, const struct tensor_form *form);
/* For a tensor that has just been freed. `is_logged` says whether its free went into a ring. */
void tensors_end(struct store *store, struct spool_tensor *tensor, bool is_logged);

/* Whether a tensor is live that an optimizer has made since the last such call. */
bool tensors_were_kept_by_optimizer(const struct transaction *transaction);

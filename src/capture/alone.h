/* Which copy of the spool a snapshot is made from. During a region that stands alone, it is one that shows only the
 * region. After that region, it is the copy that was kept as it stopped. */
#pragma once

#include "capture/recorder/tables/transaction.h"
#include "format/spool_copy.h"

/* The calls below need this lock, which is taken outside the recorder's. Gives what alone_unlock needs. */
int alone_lock(void);
void alone_unlock(int cancel_state);

/* Both are for every region, alone or not. */
void alone_region_begins(struct transaction *transaction, bool is_alone);
void alone_region_ends(const struct transaction *transaction);

/* Gives the copy that was kept, or else takes one into `fresh`, which starts zeroed and which the caller frees. NULL if
 * there is none. */
struct spool_copy *alone_copy_to_show(struct spool_copy *fresh, struct error *error);

/* The region is the parent's. It needs no lock. */
void alone_forked(void);

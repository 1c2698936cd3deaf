/* Kernels, copies, fills, the calls behind them and closed ranges, each kind in a ring of its own. */
#pragma once

#include "capture/recorder/recorder.h"
#include "capture/recorder/tables/store.h"

/* Counts GPU work in the totals too. */
void spans_add(struct store *store, const struct activity *activity);
/* Only puts it in its ring. */
void spans_push(struct store *store, const struct spool_span *span);

/* Failed allocations, and what was live at the first and the latest. */
#pragma once

#include "capture/recorder/recorder.h"
#include "capture/recorder/tables/transaction.h"

/* One that reached the program. */
void failures_add(const struct transaction *transaction, const struct failed_allocation *reported);
/* The driver's refusal to a pool. It is not counted, but adds its detail to a failure that the pool reports soon after
 * on the same thread. */
void failures_keep_refusal(const struct transaction *transaction, const struct failed_allocation *failure);

/* The phases of a training job, as its framework reports them. */
#pragma once

#include "capture/recorder/tables/transaction.h"

void phases_begin(const struct transaction *transaction, enum job_phase phase, unsigned flags, spool_ref layer);

/* CUPTI's activity records: kernels, copies, fills and the calls behind them. They come late, out of order, on CUPTI's
 * thread and on its clock. */
#pragma once

#include "base/clock_bridge.h"
#include "capture/backends/cuda/libraries.h"

bool cuda_records_are_known(uint32_t cupti_version);
/* Whether a call queues work or waits for it. Only those are traced. */
bool cuda_call_is_kept(CUpti_CallbackDomain domain, CUpti_CallbackId id);
void cuda_read_record(const CUpti_Activity *record, const struct clock_bridge *clock);

/* How much of the program's time may go to queries of the driver. */
#pragma once

#include "capture/backends/gpu/gpu.h"

/* A figure of the driver's that nothing suggests has changed is asked for at most this often. */
#define GPU_SAMPLE_EVERY_NS (50 * NS_PER_MS)

/* Queries that only refine a figure get a hundredth of the program's time, after a first allowance. One usually takes
 * microseconds, but some drivers take milliseconds. */
struct gpu_budget {
    _Atomic uint64_t spent_until_ns;
};

/* False also if the user wants no queries at all. */
bool gpu_budget_allows(const struct gpu_budget *budget, uint64_t now_ns);
/* For a query that began at `start_ns` and has just returned. */
void gpu_budget_charge(struct gpu_budget *budget, uint64_t start_ns);

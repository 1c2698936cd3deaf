#include "capture/backends/gpu/budget.h"

#include "base/clock.h"

/* Each nanosecond of a query is paid for by this many of the run. */
enum { PRICE = 100 };
/* What may be spent at once, so that one query that was held up does not stop those after it. */
#define ALLOWANCE_NS (25 * NS_PER_MS)

bool gpu_budget_allows(const struct gpu_budget *budget, uint64_t now_ns) {
    return !recorder_choices()->no_driver_queries && budget->spent_until_ns <= now_ns + PRICE * ALLOWANCE_NS;
}

void gpu_budget_charge(struct gpu_budget *budget, uint64_t start_ns) {
    uint64_t cost_ns = PRICE * (clock_now_ns() - start_ns), spent_until_ns = budget->spent_until_ns;
    while (!atomic_compare_exchange_weak(&budget->spent_until_ns, &spent_until_ns,
                                         GREATER(spent_until_ns, start_ns) + cost_ns))
        continue;
}

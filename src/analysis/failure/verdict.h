/* Why a job ran out of memory. docs/out-of-memory.md gives the rules. */
#pragma once

#include "analysis/failure/bulk.h"
#include "analysis/failure/change.h"
#include "analysis/failure/space.h"

enum failure_verdict { VERDICT_FULL, VERDICT_FRAGMENTED, VERDICT_OUTSIDE, VERDICT_UNKNOWN, FAILURE_VERDICTS };

enum failure_cause {
    CAUSE_TOO_LARGE,
    CAUSE_GROWTH,
    CAUSE_ABSURD_REQUEST,
    CAUSE_LARGER_INPUT,
    CAUSE_PRIVATE_POOL,
    CAUSE_FRAGMENTATION,
    CAUSE_OTHER_PROCESS,
    CAUSE_OUTSIDE_ALLOCATOR,
    CAUSE_PROCESS_LIMIT,
    CAUSE_ALLOCATION_LIMIT,
    CAUSE_UNKNOWN,
    FAILURE_CAUSES
};

/* All that the cause is chosen from. */
struct failure_evidence {
    struct failure_space space;
    struct failure_need need;
    struct failure_change change;
    uint64_t private_idle_bytes; /* unused, in private pools that the request could not draw on */
};

enum failure_cause verdict_choose_cause(const struct failure_scene *scene, const struct failure_evidence *evidence);
enum failure_verdict verdict_of_cause(enum failure_cause cause);

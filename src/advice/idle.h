/* Since when a run's tensors were of no use, by the rules of the findings about memory that waits. */
#pragma once

#include "advice/remedy.h"

struct idle_ticks {
    const tick *since;             /* for each of the run's tensors; TICK_NEVER if it was never idle */
    const struct tensor *largest;  /* of those that were, or NULL */
    const char *holder;            /* of that one, or NULL */
    const struct finding *finding; /* or NULL */
};

/* The cause is garbage, outputs, a checkpoint, a model or a graph. They live as long as the subject's arena. */
struct idle_ticks idle_ticks_of(const struct run *run, enum waiting_cause cause);
/* NULL if the run has none of that cause. */
const struct finding *idle_finding(const struct run *run, enum waiting_cause cause);

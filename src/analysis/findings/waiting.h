/* The facts of a finding about memory that waits. docs/waste.md gives the rules. */
#pragma once

#include "analysis/subject.h"

enum waiting_cause {
    WAITING_FOR_QUEUE,
    WAITING_FOR_STREAM,
    WAITING_GARBAGE,
    WAITING_OUTPUTS,
    WAITING_ZEROED,
    WAITING_CHECKPOINT,
    WAITING_MODEL,
    WAITING_GRAPH,
    WAITING_CAUSES
};

struct waiting_facts {
    enum waiting_cause cause;
    uint64_t waiting_bytes, waiting_blocks; /* at the peak, or at the failure */
    uint64_t level_bytes;                   /* all that was taken then, the waiting blocks included */
    text_id keeper;                         /* 0 if no walk has named one */
    bool is_at_failure;
    bool is_upper_bound;      /* the history that was dropped may hold another peak */
    bool is_through_backward; /* of outputs: they wait from their own step's backward pass on */
    bool is_in_eval_mode;     /* of a graph at a failure: only its model's mode says that it will not be used */
};

/* Whether the `bytes` that piled up at a site only waited for a queue, and so are no leak. */
bool waiting_explains_pile(const struct subject *subject, site_id site, uint64_t bytes);

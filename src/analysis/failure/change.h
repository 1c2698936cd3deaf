/* How the step that failed differs from the steps before it, which did not. */
#pragma once

#include "analysis/failure/scene.h"

/* Its tensors are larger than any that the same lines made before. */
struct failure_excess {
    uint64_t bytes;                     /* by how much, in all; 0 if none is */
    bool is_only_the_request;           /* no live block is */
    stack_id stack;                     /* of the one that is so by the most */
    uint64_t size_bytes, earlier_bytes; /* its size, and its line's largest until then */
};

/* Earlier steps left it memory that it would have added to. */
struct failure_growth {
    uint64_t bytes;     /* 0 if they did not */
    size_t steps;       /* that it came from; 0 if unknown */
    site_id site;       /* of the most of it */
    const char *holder; /* NULL if it is not known */
    bool is_kv_cache, is_graph;
    bool is_leak; /* it has a finding of its own */
};

struct failure_change {
    struct failure_excess excess;
    struct failure_growth growth;
};

/* This sees growth from its second step on, which is too soon to call it a leak. It needs no history, so a wrapped ring
 * changes little. */
struct failure_change change_at_failure(const struct failure_scene *scene);

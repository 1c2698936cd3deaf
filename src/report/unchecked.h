/* What could not be looked for, why not, and what to record instead. */
#pragma once

#include <jansson.h>

#include "analysis/findings/finding.h"

/* Its texts live as long as the subject's arena. */
struct unchecked {
    struct unchecked_kind {
        const char *kind, *reason, *remedy;
    } items[FINDING_KINDS];
    size_t count;
    /* For people, or NULL. It leaves out what a run was merely too short to have. */
    const char *sentence;
};

struct unchecked unchecked_of(const struct subject *subject, const struct findings *findings);
json_t *unchecked_json(const struct unchecked *unchecked);

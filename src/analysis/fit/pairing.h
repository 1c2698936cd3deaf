/* For each request of one run, the request of another that shows how its size changes. */
#pragma once

#include "analysis/fit/align.h"

struct pairing {
    const struct fit_run *theirs;
    /* For each of our requests; NO_PARTNER if it has none. A step that only our run has takes the partners of a like
     * step, so several may have the same. */
    uint32_t *partners;
    /* For each of our requests: the most blocks like it that were live at once, in our run and in theirs. Both
     * are 0 where that is not known. */
    struct crowd {
        uint32_t ours, theirs;
    } * crowds;
    bool *is_only_theirs; /* for each of their requests: ours has nothing like it */
};

/* It lives as long as the arena. */
struct pairing pairing_of(const struct fit_run *ours, const struct fit_run *theirs, struct arena *arena);

/* The remedies that a reader of the page can tick, and the curve that each set of them would give. */
#pragma once

#include "advice/advice.h"

struct remedy_choice {
    const char *kind, *title, *how, *cost;
    const struct predicted_set *alone;
};

struct predicted_set {
    uint32_t choices; /* a bit for each */
    struct tried_set tried;
    const char *label;    /* its peak, such as "at least 4.51 GiB" */
    const char *verdict;  /* "fits", "should fit", "not enough", or "" */
    const char *sentence; /* the two together */
};

/* It lives as long as the subject's arena. Each choice has a set of its own. The first few also have one for each way
 * of combining them; how many depends on the length of the run. */
struct remedy_choices {
    struct remedy_choice *items; /* the best first */
    size_t count;
    struct {
        struct predicted_set *items;
        size_t count;
    } sets;
    const char *caveat; /* on their figures, or why there are none; or NULL */
};

/* `capacity_bytes` is as for advice_of. */
struct remedy_choices remedy_choices_of(const struct subject *subject, const struct findings *findings,
                                        uint64_t capacity_bytes);

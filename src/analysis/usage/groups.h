/* What was live at one moment, grouped as the user asks. */
#pragma once

#include "analysis/subject.h"
#include "analysis/usage/peak.h"

enum grouping {
    BY_SITE,
    BY_STACK,
    BY_FILE,
    BY_RANGE,
    BY_SIZE,
    BY_CATEGORY,
    BY_MODULE,
    BY_OPERATOR,
    BY_TENSOR,
    GROUPINGS
};
/* Ends with NULL. */
extern const char *const grouping_names[GROUPINGS + 1];

struct group {
    const char *name;
    uint64_t bytes, blocks;
    stack_id stack; /* the one that holds most of it */
};

/* Largest first. They add up to `bytes`, and live as long as the subject's arena. */
struct groups {
    struct group *items;
    size_t count;
    uint64_t bytes;
};

struct group_question {
    enum grouping by;
    size_t moment;
    /* `NAME=PATTERN` texts, ending with NULL, or NULL. A stack with a frame that matches is grouped under NAME. */
    const char *const *patterns;
};

/* Whether this grouping can be asked for at NO_MOMENT, which is a peak that the history lacks. */
bool grouping_outlasts_history(enum grouping by, const struct device *device);

/* BY_CATEGORY needs a subject that has training frames. */
struct groups groups_at(const struct subject *subject, struct group_question question);
/* Empty unless the subject has training frames, the peak's blocks are known and so is some category. */
struct groups groups_of_categories_at_peak(const struct subject *subject);
/* The peak by what a person can change: what each part is for, and whose it is. Empty unless those were recorded. */
struct groups groups_of_uses_at_peak(const struct subject *subject);

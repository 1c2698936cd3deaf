/* What was live at one moment, grouped as the user asks. */
#pragma once

#include "analysis/subject.h"
#include "analysis/usage/peak.h"

enum grouping { BY_SITE, BY_STACK, BY_FILE, BY_RANGE, BY_SIZE, BY_CATEGORY, GROUPINGS };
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

/* The others need single blocks, and so cannot be asked for at NO_MOMENT. */
static inline bool grouping_needs_only_stacks(enum grouping by) {
    return by == BY_SITE || by == BY_STACK || by == BY_FILE;
}

/* BY_CATEGORY needs a subject that has training frames. */
struct groups groups_at(const struct subject *subject, struct group_question question);
/* Empty unless the subject has training frames, its history holds the peak and some category is known. */
struct groups groups_of_categories_at_peak(const struct subject *subject);

/* Tries sets of remedies on a run: what its peak would be, and whether it would fit. */
#pragma once

#include "advice/remedy.h"

/* How much is asked of a set before it is said to fit, the most first. */
enum standard {
    STANDARD_SAFE,     /* every doubt is settled against it */
    STANDARD_LIKELY,   /* the same, but a run that was cut off is taken to need no further state */
    STANDARD_POSSIBLE, /* every doubt is settled in its favour */
    STANDARDS
};

/* It points into itself, so it may not be moved. */
struct trial {
    const struct run *run;
    struct remedies remedies; /* in the order in which their rewrites must be made */
    uint64_t kept_peak_bytes; /* of the run's history, with nothing changed */
    uint64_t peak_bytes;      /* of the whole run; of one that was cut off, what it needs at least */
    uint64_t room_bytes;      /* that its blocks and their holes may take; 0 if there is nothing to fit in */
    bool has_original;
    struct original original;
};

void trial_free(struct trial *trial);

/* `chosen` has one truth for each remedy. */
struct draft_peak trial_peak(const struct trial *trial, const bool *chosen, enum outlook outlook);
/* The same in the hopeful outlook, with the curve that leads to it. */
struct draft_peak trial_curve(const struct trial *trial, const bool *chosen, struct draft_curve *curve);
/* `peak_bytes` gets the peak that the answer rests on. */
bool trial_fits(struct trial *trial, const bool *chosen, enum standard standard, uint64_t *peak_bytes);
/* The most that the allocator would reserve for the unchanged history, with expandable segments. */
uint64_t trial_reserved_if_expandable(struct trial *trial);

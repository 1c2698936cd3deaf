/* How far the floor of one site rose, along a run's steps or its allocations. A floor is the least that a stack held
 * between two of its records, which its temporaries do not move. */
#pragma once

#include "analysis/training/climbs.h"
#include "analysis/training/steps.h"

/* Turns a record into a place. */
struct axis {
    const struct loop_steps *steps; /* NULL counts the device's allocations instead */
    uint64_t all_allocs;            /* if it is not 0, the step is estimated from the share of these that came before */
};

struct rise {
    const struct climb *leader;              /* the stack whose floor rose most often */
    const struct stack_record *first, *last; /* the leader's first record, and the site's last */
    int64_t fell_ns;                         /* when the leader gave half of it back, or INT64_MAX */
    double first_place, last_place;
    double gap;    /* from one of the leader's records to the next, on average */
    size_t places; /* at which the site set a record, as far as those were kept */

    /* The rate is measured over this stretch, which leaves out the warm-up and the unfinished end. */
    double from_place, length;
    double gained_bytes, gained_blocks;
    bool is_steady; /* it gained nearly as much in the second half as in the first */

    uint64_t first_bytes, last_bytes; /* that it kept, at the first place and at the last */
};

/* `climbs` are those of one site. False if its floor did not rise at several places. */
bool rise_measure(struct climbs climbs, struct axis axis, struct rise *rise);

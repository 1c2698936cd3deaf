/* What would lower a device's peak, and by how much. docs/advise.md gives the rules. */
#pragma once

#include "advice/trial.h"
#include "analysis/replay/bounds.h"

/* The peak with some remedies. */
struct outcome {
    uint64_t peak_bytes;
    bool is_lower_bound; /* so the saving is an upper bound */
    uint64_t most_bytes; /* with a lower bound: what it would be at most, or 0 if that is not known */
};

struct advised {
    struct remedy remedy;
    size_t place; /* among the trial's remedies */
    struct outcome after;
    struct draft_curve curve; /* that leads to that */
    uint64_t saved_bytes;
    uint64_t reserved_bytes; /* afterwards, for a remedy that lowers only that; `saved_bytes` is then of it too */
    bool is_enough;          /* alone, for a run that ran out of memory */
};

struct advised_list {
    struct advised *items;
    size_t count, capacity;
};

struct plan {
    enum fit fit;
    bool is_likely;           /* with FIT_UNKNOWN: it fits as far as the file tells, and not only at best */
    struct remedies remedies; /* the cheapest first; none if the run fits as it is, or if no set would do */
    const bool *chosen;       /* the same set, as a truth for each of the trial's remedies */
    struct outcome after;     /* with FIT_NO, of all remedies together */
};

/* Its lists and texts live as long as the subject's arena. */
struct advice {
    const struct subject *subject;
    const struct findings *findings;
    const struct out_of_memory_facts *failure; /* that ended the run, or NULL */
    uint64_t peak_bytes;                       /* with a failure, what the run needs at least */
    bool is_partial;                           /* the run did not finish, or the file is of a window */
    bool lacks_peak;                           /* the steps that the history keeps do not reach it */
    bool has_facts, has_passes, lacks_rank_count;
    uint64_t batch_size;          /* 0 if it is not known */
    struct advised_list remedies; /* the largest saving first */

    uint64_t capacity_bytes; /* that the plan is for; 0 if there is no plan */
    uint64_t other_bytes;    /* of it, that the driver and other processes were seen to take */
    struct plan plan;
};

/* `findings` are the subject's. With a capacity of 0, a run that ran out of memory is planned for its own device. */
struct advice advice_of(const struct subject *subject, const struct findings *findings, uint64_t capacity_bytes);

/* The advice, with all that is needed to try further sets of its remedies. It points into itself, so it may not be
 * moved. */
struct advisor {
    struct advice advice;
    struct run run;
    struct trial trial;
};

void advisor_init(struct advisor *advisor, const struct subject *subject, const struct findings *findings,
                  uint64_t capacity_bytes);
/* The advice stays valid. */
void advisor_free(struct advisor *advisor);

struct tried_set {
    struct outcome after;
    struct draft_curve curve;
    enum fit fit;   /* in the advice's capacity; FIT_UNKNOWN if that has none */
    bool is_likely; /* with FIT_UNKNOWN: it fits as far as the file tells */
};

/* `chosen` has one truth for each of the trial's remedies. The curve lives as long as the subject's arena. */
struct tried_set advisor_try(struct advisor *advisor, const bool *chosen);
/* The same for one of the advice's remedies, whose figure and curve are known already. */
struct tried_set advisor_try_alone(struct advisor *advisor, const struct advised *advised);

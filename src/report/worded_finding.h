/* A finding in words, as the terminal, JSON and the page all give it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

enum { MOST_EVIDENCE = 12 };

struct worded_remedy {
    const char *title;
    const char *outcome; /* NULL in a plan, which has one for all of them */
    const char *how;     /* lines of code */
    bool is_enough;
};

struct worded_remedies {
    struct worded_remedy *items;
    size_t count;
};

/* What to do about a failure that ended the run. Any part may be missing. */
struct way_out {
    struct worded_remedies best;
    const char *plan_title; /* where none of those is enough alone */
    struct worded_remedies plan;
    const char *fit_purpose, *fit_command;
};

/* Its texts live in an arena, and none refers to a profile. */
struct worded_finding {
    const char *kind, *title, *advice;
    const char *site;                    /* NULL if none is to blame */
    const char *holder;                  /* the path that keeps its memory alive; NULL if that is not known */
    const char *verdict;                 /* only of an out-of-memory error */
    const char *cause;                   /* the finer reason, where its kind has several; else NULL */
    uint64_t bytes;                      /* at stake */
    uint64_t bytes_per_step, steps_left; /* of a leak; 0 if unknown */
    uint64_t needed_bytes;               /* of an out-of-memory error; 0 if unknown */
    bool was_survived;                   /* likewise */
    uint64_t identity;                   /* equal where two processes of one program have the same trouble */
    const char *evidence[MOST_EVIDENCE];
    size_t evidence_count;
    uint32_t essential_evidence; /* a bit for each line that even the shortest account must have */
    uint32_t evidence_of_peak;   /* and one for each that only says what the peak was made of */
    const char *closing;         /* whole lines that follow the advice, or NULL */
    struct way_out way_out;      /* the same, in parts */
};

struct worded_findings {
    struct worded_finding *items;
    size_t count, capacity;
};

void worded_add_evidence(struct worded_finding *finding, struct arena *arena, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Makes the line that was added last an essential one. */
void worded_insist(struct worded_finding *finding);
/* A copy whose texts live in `arena`. */
struct worded_finding worded_copy(const struct worded_finding *finding, struct arena *arena);
/* Whether it is a failure that the program did not get past. */
bool worded_is_fatal(const struct worded_finding *finding);
json_t *worded_json(struct worded_findings findings);

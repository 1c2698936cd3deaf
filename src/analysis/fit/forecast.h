/* From runs of one program at several values of a parameter: its peaks at another, and the largest that fits. */
#pragma once

#include "analysis/fit/doubts.h"
#include "analysis/fit/largest.h"
#include "analysis/fit/parts.h"
#include "analysis/replay/bounds.h"

struct forecast_question {
    size_t count;                   /* from 2 to FIT_MOST_RUNS */
    uint64_t values[FIT_MOST_RUNS]; /* rising */
    const struct subject *subjects[FIT_MOST_RUNS];
    uint64_t at, capacity_bytes; /* each 0 if it was not given */
    bool wants_sites;            /* even where modules are known */
};

struct forecast_point {
    uint64_t value; /* 0 if there is no such point */
    bool is_known;  /* false past LAW_MOST_BYTES */
    uint64_t peak_bytes;
    uint64_t peak_reserved_bytes; /* within the capacity if it fits there, and else with no bound */
    enum fit fit;
};

/* A run's peak beside what the laws give for it. */
struct forecast_check {
    const struct fit_run *run; /* NULL if there was nothing to check */
    uint64_t predicted_bytes;
    bool has_passed;
};

/* What keeps a forecast from being trusted. Each has its facts in struct forecast. */
enum forecast_flaw {
    FLAW_NOTHING_GROWS,
    FLAW_RUNS_PART,
    FLAW_NO_PARTNER,
    FLAW_CROWD,
    FLAW_SIZES,
    FLAW_FAILED_CHECK,
    FLAW_GAP,
    FLAW_UNKNOWN_HOLES,
    FLAW_SURVIVED_FAILURE,
    FLAW_LEAK,
    FLAW_STOPPED_BEFORE_TRAINING,
    FLAW_STOPPED_AMONG_UNLIKE_STEPS,
    FLAW_UNKNOWN_SETTINGS,
    FLAW_UNMODELLED_POOL,
    FORECAST_FLAWS
};

/* It may not be moved. */
struct forecast {
    struct fit_run runs[FIT_MOST_RUNS];
    size_t count;
    struct fit_model model;
    struct fit_room room;

    bool has_answer;     /* false if too little lines up; then there are no points and no parts */
    bool is_lower_bound; /* the peaks may be higher, and so the largest value lower */
    struct forecast_point at, largest;
    bool none_fits;
    uint64_t parts_value; /* that of `at`, or else of `largest`, or else of the model's run */
    struct fit_parts parts;
    const char *recorded_phase; /* of the peak in the model's run, or NULL */

    struct forecast_check third_run; /* the largest run, predicted from the others alone */
    struct forecast_check misfit;    /* the run that the laws miss by most */
    struct parting parting;          /* from that run, or from the next largest */
    struct weighed_doubt doubts[DOUBTS];
    const struct fit_run *flawed_runs[FORECAST_FLAWS]; /* the run that shows each flaw; NULL where there is none */
    const char *leak_site;
    bool has_workspaces;          /* a library that chooses its algorithms by size allocates */
    uint64_t largest_block_bytes; /* at `parts_value` */
    struct arena arena;
};

/* The subjects must outlive it. */
void forecast_init(struct forecast *forecast, const struct forecast_question *question);
void forecast_free(struct forecast *forecast);

struct forecast_point forecast_at(struct forecast *forecast, uint64_t value);
/* Whether its device sets the lower limit; or with no capacity, has the higher peak. */
bool forecast_is_tighter(const struct forecast *one, const struct forecast *other);
bool forecast_is_reliable(const struct forecast *forecast);

static inline bool forecast_is_near(uint64_t predicted_bytes, uint64_t measured_bytes) {
    uint64_t miss_bytes = GREATER(predicted_bytes, measured_bytes) - LESSER(predicted_bytes, measured_bytes);
    return (double)miss_bytes <= FIT_TOLERANCE * (double)measured_bytes;
}

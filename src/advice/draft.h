/* A run's history as remedies change it: when each block begins and ends, and how large it is. */
#pragma once

#include "advice/run.h"
#include "analysis/replay/rewrite.h"

/* A history does not tell all that a change would do. So each is written twice, with every doubt settled one way. */
enum outlook {
    OUTLOOK_HOPEFUL, /* in the way that needs the least memory */
    OUTLOOK_WARY,
};

struct draft_piece {
    const struct tensor *tensor; /* that it is, or is made like */
    tick born, freed;
    uint64_t asked_bytes, bytes; /* both 0 once it is dropped */
    bool is_of_weight;           /* a remedy made it a weight's copy or gradient, so it does not depend on the batch */
};

struct draft {
    const struct run *run;
    enum outlook outlook;
    VEC(struct draft_piece) pieces; /* first one for each of the run's tensors, in their order */
    /* These are for what a run that was cut off did not get to. */
    double batch_share;
    bool has_small_state, stops_growth;
    bool has_expandable_segments;
};

void draft_init(struct draft *draft, const struct run *run, enum outlook outlook);
void draft_free(struct draft *draft);

static inline struct draft_piece *draft_piece_of(struct draft *draft, const struct tensor *tensor) {
    return &draft->pieces.items[tensor - draft->run->tensors.items];
}

static inline bool draft_is_hopeful(const struct draft *draft) {
    return draft->outlook == OUTLOOK_HOPEFUL;
}

/* This moves the other pieces. */
struct draft_piece *draft_add(struct draft *draft, const struct tensor *like, uint64_t bytes, tick born, tick freed);
void piece_scale(struct draft_piece *piece, double factor);

static inline void piece_drop(struct draft_piece *piece) {
    piece->asked_bytes = piece->bytes = 0;
}

static inline void piece_free_by(struct draft_piece *piece, tick latest) {
    piece->freed = piece->freed < latest ? piece->freed : latest;
}

struct draft_peak {
    uint64_t bytes;       /* as the recording counts its own */
    uint64_t asked_bytes; /* without the allocator's rounding, which another run would not repeat */
};

/* The most that is live in each stretch of the run's events. The last also has what a failure kept from happening. */
struct draft_curve {
    size_t first_event, end_event, events_per_point, count;
    uint64_t *bytes;
};

/* It has at most that many points, all 0, and lives as long as the subject's arena. */
struct draft_curve draft_curve_for(const struct run *run, size_t most_points);
/* Fills in the curve too, unless that is NULL. */
struct draft_peak draft_peak(const struct draft *draft, struct draft_curve *curve);
/* Plays it through the model of the allocator. */
bool draft_fits(const struct draft *draft, const struct original *original, uint64_t capacity_bytes);

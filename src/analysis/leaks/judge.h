/* What is gathered once about a run, and the questions that both kinds of loop ask of it. */
#pragma once

#include "analysis/leaks/piles.h"
#include "analysis/leaks/rise.h"
#include "analysis/training/roles.h"

/* The bytes of a site's known blocks, by what they were for. */
struct site_uses {
    uint64_t all_bytes, by_use[TENSOR_USES];
    uint64_t kv_cache_bytes, bytes_at_end;
    uint64_t captured_bytes; /* made as a CUDA graph was captured */
};

struct pile_judge {
    const struct subject *subject;
    const struct loop_steps *steps;
    struct climbs climbs;
    struct roles *roles;
    struct site_uses *uses; /* for each site */
    bool *makes_inputs;     /* for each stack */
    /* For each kind, and each number of steps begun: how many of those were of the kind. */
    size_t *steps_of_kind[STEP_KINDS];
    size_t *generating_steps;
    /* The latest record that each of two places in the job set by working on larger and larger things. */
    struct larger_work {
        uint64_t origin;
        int64_t time_ns;
    } larger_work[2];
};

/* It must be freed with judge_free. */
struct pile_judge judge_of(const struct subject *subject, const struct loop_steps *steps, struct climbs climbs);
void judge_free(struct pile_judge *judge);

unsigned judge_traits(const struct pile_judge *judge, stack_id stack);
bool judge_is_mostly(const struct pile_judge *judge, site_id site, enum tensor_use use);
/* Whether the growth is that of a model's forward or backward pass, or of its optimizer. */
bool judge_is_in_pass(const struct pile_judge *judge, const struct rise *rise);
/* The pile, but for what depends on the kind of loop. */
struct pile judge_pile_of(const struct pile_judge *judge, const struct rise *rise);

/* All are in one unit: how long nothing has grown, the usual gap between turns, and how long the growth lasted. */
bool growth_has_stopped(double idle, double gap, double length);

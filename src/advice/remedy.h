/* A change to a job that would lower its peak. Each kind has a file in remedies/, and a row in the table of advice.c.
 */
#pragma once

#include "advice/draft.h"

/* What a remedy costs, the least first. Any number of changes at one price cost less than one at the next. */
enum price {
    PRICE_NOTHING,
    PRICE_SAME_RESULTS, /* the job runs other kernels, and no slower */
    PRICE_SMALLER_BATCHES,
    PRICE_RECOMPUTING,
    PRICE_NEW_CODE,
    PRICE_OTHER_NUMBERS,
    PRICE_OTHER_TRAINING,
    PRICES
};

/* Its texts and its details live in the subject's arena. */
struct remedy {
    const char *kind;
    const char *title, *how, *cost;
    enum price price;
    void (*rewrite)(struct draft *draft, const void *details);
    const void *details;

    /* Remedies that follow each other and share a number above 0 are degrees of one change, the mildest first. */
    unsigned degrees_of;
    const struct finding *finding; /* that gives the same advice with a saving of its own, or NULL */
    bool stops_growth;
    bool lowers_only_reserved;
    bool is_rough;       /* the history cannot show what it does, so only its hopeful outlook means anything */
    uint64_t batch_size; /* that the job has, if this changes it and that is known; else 0 */
};

struct remedies {
    struct remedy *items;
    size_t count, capacity;
};

/* Adds those of its kind that apply to the run, and that it does not use already. */
typedef void proposer(const struct run *run, struct remedies *remedies);
proposer propose_no_grad, propose_release, propose_set_to_none, propose_attention, propose_half_precision,
    propose_chunked_loss, propose_micro_batch, propose_checkpointing, propose_fused_optimizer,
    propose_smaller_optimizer, propose_sharding, propose_allocator;

#define run_format(run, ...) arena_format((run)->subject->arena, __VA_ARGS__)
/* The details of a remedy, from a variable. */
#define run_keep(run, value) arena_copy((run)->subject->arena, &(value), sizeof(value))

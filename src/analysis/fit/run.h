/* One run at one value of the parameter, as the series of requests that it made. */
#pragma once

#include "analysis/fit/keys.h"
#include "analysis/replay/rewrite.h"
#include "analysis/training/steps.h"
#include "profile/coverage.h"

struct request {
    uint64_t line;   /* see struct stack_key */
    uint64_t detail; /* that, with its operators and its module */
    uint64_t bytes;  /* as asked for */
    uint32_t block;
    /* Little was allocated during its life, and nothing that outlived it, as with an operator's scratch memory. Such
     * blocks come and go with the size, and the others hardly do. */
    bool is_scratch;
    /* How many of those others were freed since the last of them was allocated. This tells requests apart where a file
     * has no stacks for them. */
    uint8_t frees_before;
    bool has_stack, is_in_tuned_library;
};

/* The same for requests of one size from one place. */
static inline uint64_t request_kind(const struct request *request) {
    return hash_step(request->detail, request->bytes);
}

/* A request, or the moment at which the program gives its block up. */
struct move {
    uint32_t request;
    bool is_free;
};

/* Why a run's history may lack its peak at another value. */
enum run_gap {
    GAP_NONE,
    GAP_CUT_SHORT,     /* `shortfall` says how */
    GAP_NO_HISTORY,    /* the file has only a final state */
    GAP_LACKS_PEAK,    /* the ring dropped it */
    GAP_NO_WHOLE_STEP, /* the ring kept less than one */
};

/* It may not be moved. */
struct fit_run {
    uint64_t value;
    const struct subject *subject;
    struct original original;
    /* Of the original's history. A ring that has wrapped is used from the start of its first whole step. */
    size_t first_event;
    VEC(struct request) requests; /* those whose blocks were live at that event, oldest first, and then the others */
    size_t older_count;
    size_t end_event; /* the events from this one on are of a step that was cut short, and are left out */
    VEC(struct move) moves;
    bool sizes_are_rounded;

    uint64_t peak_bytes, peak_reserved_bytes; /* of the whole run, as it was measured */
    uint64_t kept_peak_bytes;                 /* of the part that is used */
    enum run_gap gap;
    enum shortfall shortfall;
    struct loop_steps steps;
    bool was_stopped;  /* it was still running when it was saved */
    bool steps_differ; /* most of its steps allocate less than the largest one does */
};

void fit_run_init(struct fit_run *run, uint64_t value, const struct subject *subject, const struct stack_key *keys);
void fit_run_free(struct fit_run *run);

static inline const struct block *fit_run_block(const struct fit_run *run, const struct request *request) {
    return &run->original.asked.device.blocks.items[request->block];
}

static inline const char *fit_run_site(const struct fit_run *run, const struct request *request) {
    return sites_label_of_stack(run->subject->sites, fit_run_block(run, request)->stack);
}

/* Whether it holds all that its program does in a step. */
static inline bool fit_run_is_whole(const struct fit_run *run) {
    return run->gap == GAP_NONE || run->gap == GAP_LACKS_PEAK;
}

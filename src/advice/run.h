/* The part of a run on which remedies are tried: its passes, and each block with all that is known of it. */
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/training/categories.h"
#include "base/numbers.h"
#include "base/tensor.h"
#include "frameworks/pytorch_training.h"

/* A place in the order of events. There is room for new events on both sides of each recorded one. */
typedef uint64_t tick;
#define TICK_START UINT64_C(0)
#define TICK_NEVER UINT64_MAX
#define NUDGE (UINT64_C(1) << 28)

static inline tick tick_of_event(size_t event) {
    return ((tick)event + 1) << 32 | 8 * NUDGE;
}

/* After the first `event_count` events, and before all that is put around the next. */
static inline tick tick_after_events(size_t event_count) {
    return tick_of_event(event_count) - 6 * NUDGE;
}

/* What all tensors with the same recorded facts share. Texts are empty, and numbers 0, where they are not known. */
struct form {
    uint64_t sizes[SHAPE_MAX_SIZES], elements;
    size_t rank;
    unsigned element_bytes;
    bool is_floating;
    const char *module, *module_class;
    uint64_t module_key, name_key; /* these differ from one model to another */
};

struct pass {
    tick start, end;
    tick step_start;
    uint32_t first_tensor, end_tensor; /* those that were made in it */
    enum job_phase phase;
    bool is_in_training_step; /* its step has a backward pass, or was cut off before that */
    text_id model;            /* that a forward pass called; 0 if it is not known */
    bool is_in_training_mode; /* that model was, and gradients were on */
};

struct tensor {
    const struct block *block;
    const struct form *form;
    const struct pass *pass;
    tick born, freed;
    uint64_t asked_bytes, bytes;
    uint32_t like; /* the block of the history whose stream and pool it has */
    uint32_t copy; /* above 0 in a layer that a failure kept from running: how far that is from the one it repeats */
    enum category category;
    enum operation operation;
    enum job_phase phase;  /* that of its pass, unless it is older than all passes */
    bool is_saved;         /* for the backward pass */
    bool is_scratch;       /* a workspace that an operator sized to its operands, unlike cuBLAS's */
    bool is_piled_up;      /* it is part of a leak: the program keeps it beyond its step */
    bool is_presumed_loss; /* it stands for logits that a failure kept from being made */
};

struct run {
    const struct subject *subject;
    const struct findings *findings;
    const struct out_of_memory_facts *failure; /* that ended it, or NULL */
    struct training_code code;
    bool has_facts;             /* shapes, modules and roles were recorded */
    bool failed_beside_teacher; /* in its first step, so that its need is not known */

    VEC(struct pass) passes;    /* the first is empty, and stands for all that came earlier */
    VEC(struct tensor) tensors; /* in the order of their births */
    size_t first_event, end_event;
    tick counted_from, end; /* a program may have reset its peak */
};

/* It has the whole steps that the history keeps. One that ends at a failure has the last few, and is carried on through
 * the layers that it did not reach. */
void run_init(struct run *run, const struct subject *subject, const struct findings *findings);
void run_free(struct run *run);

/* The first tick that is not before a time. */
tick run_tick_at(const struct run *run, int64_t time_ns);
const struct pass *run_pass_at(const struct run *run, tick at);
/* The next pass of that phase in the same step, or NULL. */
const struct pass *run_next_in_step(const struct run *run, const struct pass *pass, enum job_phase phase);
bool run_has_phase(const struct run *run, enum job_phase phase);
bool run_trains(const struct run *run);

#define each_tensor_of(tensor, run, pass)                                                                              \
    for (const struct tensor *(tensor) = (run)->tensors.items + (pass)->first_tensor;                                  \
         (tensor) < (run)->tensors.items + (pass)->end_tensor; (tensor)++)

static inline bool run_was_cut_off_in(const struct run *run, const struct pass *pass) {
    return run->failure && pass == vec_last(&run->passes);
}

static inline bool failure_is_of_size(const struct out_of_memory_facts *failure) {
    return failure->cause == CAUSE_TOO_LARGE || failure->cause == CAUSE_LARGER_INPUT;
}

/* Whether it failed with nothing to tell what would have been enough. */
bool run_is_open_ended(const struct run *run);

/* Whether a forward or a backward pass made it from the data, and not for the model or for a library. */
static inline bool tensor_is_of_data(const struct tensor *tensor) {
    enum category category = tensor->category;
    return (tensor->phase == JOB_FORWARD || tensor->phase == JOB_BACKWARD) &&
           (category == CATEGORY_ACTIVATIONS || category == CATEGORY_TEMPORARIES || category == CATEGORY_AUTOCAST ||
            category == CATEGORY_KV_CACHE);
}

static inline bool tensor_is_optimizers_temporary(const struct tensor *tensor) {
    return tensor->phase == JOB_OPTIMIZER && tensor->category != CATEGORY_OPTIMIZER_STATE &&
           tensor->category != CATEGORY_OUTSIDE && tensor->freed <= tensor->pass->end;
}

static inline text_id tensor_model(const struct tensor *tensor) {
    return (text_id)(tensor->form->module_key >> 32);
}

static inline uint64_t form_last_size(const struct form *form) {
    return form->rank ? form->sizes[form->rank - 1] : 0;
}

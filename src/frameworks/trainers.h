/* The libraries that run a PyTorch job's training loop, and what each calls the settings that save memory. */
#pragma once

#include "profile/profile.h"

enum training_loop { LOOP_OF_PROGRAM, LOOP_OF_TRAINER, LOOP_OF_LIGHTNING, TRAINING_LOOPS };

/* Each text is a piece of advice, in the imperative. */
struct trainer {
    enum training_loop loop;
    const char *path; /* a part of the path of its loop's file */
    const char *smaller_batch, *smaller_evaluation_batch, *checkpointing, *fused_optimizer, *smaller_state;
};

/* What the frames of a whole run show. */
struct training_setup {
    const struct trainer *trainer; /* never NULL: a loop of the program's own has a row too */
    bool has_checkpointing;
};

struct training_setup trainers_recognize(const struct profile *profile);
/* The least that the loss of a model of this class takes for each logit. 0 unless it is a causal language model, and no
 * library that computes the loss in pieces is in use. */
unsigned trainers_bytes_per_logit(const struct profile *profile, const char *model_class);
/* Whether a stack is in a function that checkpointing will run again. */
bool trainers_is_checkpointed(const struct profile *profile, stack_id stack);
/* Whether it is in an optimizer that updates all parameters at once, with a temporary for each, and could be fused. */
bool trainers_is_in_unfused_optimizer(const struct profile *profile, stack_id stack);

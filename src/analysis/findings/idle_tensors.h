/* Which tensors wait, and since when, from what the recorder saw of them and of their stacks. */
#pragma once

#include "analysis/findings/waiting.h"
#include "analysis/training/roles.h"

#define NEVER_IDLE INT64_MAX

struct idle_tensor {
    const struct block *block;
    const struct origin *origin;
    /* When the first of the other tensors was born that is of a later turn, and of a later step. */
    int64_t next_turn_ns, next_step_ns;
    int64_t idle_since_ns; /* for the cause that was last asked about */
};

/* The tensors of one moment or of a whole history, in the order of their births. */
struct idle_tensors {
    struct idle_tensor *items;
    size_t count;
    bool is_history;
    const struct failure *failure; /* if they are those that were live at one */
};

/* A place in the job's code that makes tensors: all the stacks that have one roles_origin_key. */
struct origin {
    unsigned habits; /* enum stack_habit */
    uint32_t needed_blocks;
    text_id keeper;
    bool is_compiled;
};

struct idle_judge {
    const struct subject *subject;
    struct roles roles;
    struct origin **origin_of_stack;
    bool has_finished; /* the job ran to its end, and all of it was recorded */
};

/* Both live as long as the subject's arena. */
struct idle_judge idle_judge_of(const struct subject *subject);
struct idle_tensors idle_tensors_of(const struct idle_judge *judge, const struct block *blocks, size_t count);

/* Sets each tensor's `idle_since_ns`. The cause is garbage, outputs, a checkpoint, a model or a graph. */
void idle_tensors_judge(struct idle_judge *judge, struct idle_tensors *tensors, enum waiting_cause cause);
/* Whether an output is of no use from its own step's backward pass on. */
bool idle_through_backward(const struct idle_judge *judge, const struct block *block);
/* Whether a graph at a failure is known to be of no use only from the mode of its model. */
bool idle_graph_is_presumed(const struct idle_judge *judge, const struct block *block);

/* What is recorded of memory that waits: memory that is still taken, although the program has no more use for it.
 * docs/waste.md gives the rules. Snapshots store these numbers: add, never renumber. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* ---- Waits whose start and end are both seen, so that their cost is known exactly ---- */

enum wait_kind {
    WAIT_QUEUED, /* the program has released it, and queued commands keep it alive */
    WAIT_STREAM, /* it counts as freed, but its pool cannot hand it out until another stream is done with it */
    WAIT_ZEROED, /* a gradient that has been set to zero, and not added to since */
    WAIT_KINDS
};

/* What the waits of one kind cost a device over the whole run. All zero if it had none. */
struct wait_cost {
    uint64_t highest_with_bytes, highest_without_bytes; /* the peak with the waiting blocks, and without them */
    uint64_t bytes_at_peak, blocks_at_peak;             /* at the first of those two */
    uint64_t bytes_at_failure, blocks_at_failure;       /* at the latest failure */
};

/* ---- Turns ---- */

/* Each step of a job has two turns: an even one from its first call of a model, and an odd one from its first backward
 * pass. The number wraps round, so turns are only ever compared for equality. */
typedef uint16_t job_turn;

static inline bool turns_share_step(job_turn a, job_turn b) {
    return a / 2 == b / 2;
}

static inline bool turn_is_before_steps(job_turn turn) {
    return turns_share_step(turn, 0);
}

/* ---- What was seen of one tensor ---- */

enum tensor_mark {
    MARK_USED_LATER = 1,      /* an operator took it in a later step than the one that made it */
    MARK_IN_GRAPH = 2,        /* an autograd graph kept it, and no backward pass ran in all its life */
    MARK_GRAPH_DROPPED = 4,   /* with the last: it was freed, and not on account of a failed allocation */
    MARK_GARBAGE = 8,         /* a walk found that only a cycle kept it */
    MARK_ALWAYS_WATCHED = 16, /* a parameter, all of whose uses since the first step would have been seen */
};

/* ---- What was seen of one stack's tensors ---- */

/* Operators are watched for a few steps only. A loop's other steps are taken to be like those. */
enum stack_habit {
    /* These four are of tensors that a forward pass made. */
    HABIT_OUTLIVES_BACKWARD = 1,   /* one that no graph needed was still there after the backward pass */
    HABIT_LINGERS = 2,             /* one was watched all its life, and outlived its turn */
    HABIT_USED_AFTER_BACKWARD = 4, /* one that no graph needed was used once the backward pass had begun */
    HABIT_USED_IN_LATER_STEP = 8,

    HABIT_GRAPH_DROPPED = 16,
    HABIT_GRAPH_USED = 32,
    HABIT_LOADED = 64, /* a model's weights were copied from one of them */
    /* New ones turn into garbage, as was seen at the start of a step, or in a loop that has no steps. */
    HABIT_GARBAGE_OF_STEPS = 128,
    HABIT_GARBAGE_OF_LOOP = 256,
};

/* The agent puts these in the names of holders. No name from a job's code has a space in it. */
#define KEEPER_IS_GARBAGE "garbage in a cycle"
#define KEEPER_IS_GRAPH "the graph of"

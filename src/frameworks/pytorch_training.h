/* What a PyTorch job's frames tell of how it trains: its operators, its optimizer and the libraries around them. */
#pragma once

#include "frameworks/trainers.h"

/* The operators that a remedy has to tell apart. */
enum operation {
    OPERATION_OTHER,
    OPERATION_LINEAR,
    OPERATION_PRODUCT, /* of two matrices, or of two batches of them */
    OPERATION_CONVOLUTION,
    OPERATION_NORM,
    OPERATION_SOFTMAX,
    OPERATION_LOG_SOFTMAX,
    OPERATION_CROSS_ENTROPY, /* whole, or the part that follows a log_softmax */
};

static inline bool operation_is_of_loss(enum operation operation) {
    return operation == OPERATION_LOG_SOFTMAX || operation == OPERATION_CROSS_ENTROPY;
}

/* `name` is the operator that the program called, or NULL. A stack with no native frames may still show one. */
enum operation pytorch_operation(const struct profile *profile, stack_id stack, const char *name);
/* Whether a function or a file in the stack is named after attention. */
bool pytorch_stack_is_of_attention(const struct profile *profile, stack_id stack);

enum optimizer_form {
    OPTIMIZER_OTHER,
    OPTIMIZER_CAN_FUSE,    /* it has a fused form, and is not using it */
    OPTIMIZER_ALL_AT_ONCE, /* it has none, and makes its temporaries for all parameters together */
};

enum optimizer_form pytorch_optimizer_form(const struct profile *profile, stack_id stack);

/* What the frames of a whole run show. */
struct training_code {
    enum training_loop loop;
    bool has_transformers_model;
    bool has_checkpointing;
    bool has_adapters; /* so most of its parameters are frozen */
    bool has_replicas; /* DistributedDataParallel */
    bool has_sharding;
};

struct training_code pytorch_training_code(const struct profile *profile);
/* The size of the largest group that ran a collective. 0 if the timeline has none. */
unsigned pytorch_rank_count(const struct profile *profile);

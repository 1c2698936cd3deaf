/* What each block is for, from the facts that were recorded of it. docs/tensors.md gives the rules. */
#pragma once

#include "analysis/training/categories.h"

/* Whether the subject's categories rest on recorded facts, and need not be inferred. */
static inline bool roles_are_recorded(const struct subject *subject) {
    return subject->profile->knows_uses && subject->framework;
}

/* What a stack tells of the tensors that it allocates. */
struct stack_facts {
    const char *operator_name; /* the one that the program called, or NULL */
    enum frame_purpose purpose;
    bool is_compiled; /* they are made by code that a compiler wrote from a model */
    bool is_read;
};

/* Works each stack out when it is first needed. */
struct roles {
    const struct subject *subject;
    struct stack_facts *of_stack, *of_frame;
};

/* They live as long as the subject's arena. */
struct roles roles_of(const struct subject *subject);
const struct stack_facts *roles_of_stack(struct roles *roles, stack_id stack);
/* The same for stacks with the same Python frames and operator. The native frames in between change as the interpreter
 * specializes the code, so one place in a job may have several stacks. */
uint64_t roles_origin_key(struct roles *roles, stack_id stack);
/* The roles must be recorded. The block need not be one of the history's. */
enum category roles_of_block(struct roles *roles, const struct block *block);

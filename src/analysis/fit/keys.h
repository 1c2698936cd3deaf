/* Names for stacks that are the same in every run of one program. */
#pragma once

#include "analysis/subject.h"

struct stack_key {
    /* Of the program's and its libraries' frames. A framework's native frames are left out, since it chooses its
     * kernels by size. */
    uint64_t line;
    uint64_t operators;       /* that ran below those */
    bool is_in_tuned_library; /* one that chooses its algorithm, and so its scratch memory, by size */
};

/* Fills `keys[i]` with a key for each stack of `subjects[i]`. They live as long as the arena. */
void keys_find(const struct subject *const *subjects, size_t count, const struct stack_key **keys, struct arena *arena);

/* The blocks that were live at one moment, with all that is known of each. */
#pragma once

#include "analysis/training/roles.h"
#include "analysis/usage/peak.h"

struct live_tensor {
    const struct block *block;
    enum category category;
    const char *operator_name; /* NULL if it is not known */
};

/* They live as long as the subject's arena. */
struct live_tensors {
    struct live_tensor *items;
    size_t count;
};

/* Whether the blocks at the peak are known apart from the history. */
bool tensors_at_peak_are_kept(const struct device *device);
/* NO_MOMENT stands for a peak that the history lacks, and gives none unless its blocks are kept. */
struct live_tensors tensors_at(const struct subject *subject, size_t moment);

/* One for each block of the history, in their order. */
struct live_tensors tensors_of_history(const struct subject *subject);

/* Blocks that are alike in every fact, in category and in site. */
struct tensor_group {
    struct live_tensor example;
    uint64_t bytes, blocks;
};

/* Largest first. */
struct tensor_groups {
    struct tensor_group *items;
    size_t count;
};

struct tensor_groups tensors_group_alike(const struct subject *subject, struct live_tensors tensors);

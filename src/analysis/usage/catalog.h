/* Every block that a picture or a page can show, with its role and its module. */
#pragma once

#include "analysis/usage/module_tree.h"
#include "profile/history.h"

/* It lives as long as the subject's arena. */
struct catalog {
    const struct subject *subject;
    /* The history's blocks in their order, and then those of a peak that the history lacks, if they were kept. */
    struct live_tensors rows;
    /* The peak's moment if its blocks are known, and else the fullest moment of the history. */
    size_t fullest;
    bool has_roles, has_modules;
    struct module_tree modules; /* of all the rows; its sizes mean nothing */
    uint32_t *module_of_facts;  /* a place in that tree, for each block's `tensor` */
};

const struct catalog *catalog_of(const struct subject *subject);

static inline bool catalog_knows_peak(const struct catalog *catalog) {
    return catalog->fullest == catalog->subject->peak_moment;
}

/* NO_MOMENT stands for a peak that the history lacks. */
static inline bool catalog_is_live(const struct catalog *catalog, size_t row, size_t moment) {
    if (row >= catalog->subject->device->blocks.count)
        return moment == NO_MOMENT;
    return moment != NO_MOMENT && block_is_live(catalog->rows.items[row].block, moment);
}

/* What the files that make sites share while they do so. */
#pragma once

#include "analysis/naming/sites.h"

/* The places that a frame can stand for, each worked out when first needed. */
struct frame_places {
    const struct place *own, *function, *node, *operator_name;
    bool is_compiled, runs_compiled_backward, is_recognized;
};

struct site_builder {
    const struct profile *profile;
    struct sites *sites;
    struct frame_places *of_frame;
    struct map places; /* a hash of each place -> the place */
};

/* Each gives the one copy of its place. The second leaves out the offset into a function that has no lines. */
const struct place *builder_place(struct site_builder *builder, frame_id id);
const struct place *builder_function(struct site_builder *builder, frame_id id);

/* Where the user's nth frame is, counted from the innermost and from 0; or the stack's length. */
size_t builder_find_own(const struct site_builder *builder, struct id_list stack, size_t nth);
/* Where the innermost frame that stands for this place is; or the stack's length. */
size_t builder_find_place(struct site_builder *builder, struct id_list stack, const struct place *place);

/* The outermost operator is the one that the program asked for. NULL if there is none. */
const struct place *builder_outermost_operator(struct site_builder *builder, struct id_list frames);
/* The pass that a site's key has for these frames, or NULL. */
const struct place *builder_pass(struct site_builder *builder, struct id_list frames);
/* The part of a compiled graph that these frames are in, unless the user's innermost line is that already; or NULL. */
const struct place *builder_compiled_part(struct site_builder *builder, struct id_list frames);
/* What best describes frames none of which is the user's; NULL if nothing does. */
const struct place *builder_best_of_others(struct site_builder *builder, struct id_list frames);
/* For frames that are all a framework's plumbing, as in a thread of its own; else NULL. */
const struct place *builder_framework_thread(struct site_builder *builder, struct id_list frames);

struct site_key builder_key(const struct site_builder *builder, stack_id stack);
void builder_set_site(struct site_builder *builder, stack_id stack, struct site_key key);

/* The site that holds more than half of those bytes of a device's peak that have a stack. */
struct dominant {
    stack_id example; /* one of its stacks; 0 if there is no such site */
    uint64_t bytes, known_bytes;
};

struct dominant builder_find_dominant(const struct site_builder *builder, const struct device *device);

/* A split is worth making if it takes more than this many bytes out of a site. */
static inline uint64_t least_worth_splitting(uint64_t site_bytes) {
    return site_bytes / 20;
}

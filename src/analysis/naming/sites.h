/* The sites under which tables and charts group bytes. docs/numbers.md gives the rules. */
#pragma once

#include "analysis/naming/frames.h"
#include "analysis/naming/places.h"

typedef uint32_t site_id;
#define NO_SITE UINT32_MAX

/* What makes a site the one that it is. Each place exists once, so two keys are equal if their pointers are. All may
 * be NULL, as for a block with no stack. */
struct site_key {
    const struct place *place;           /* where its blocks were allocated; or, if that is not known, freed */
    const struct place *reason;          /* why that is not known */
    const struct framework *hidden_pool; /* which that place grew */
    /* A site that holds most of the peak is split by what it calls, or else by what calls it. */
    const struct place *callee, *caller;
    const struct place
        *through; /* a library's frame between the place and its callee, where that does not say enough */
    /* Set for a compiled backward graph, whose frames are the lines of its forward. */
    const struct place *pass;
};

/* Equal for the same site in two processes of one build, wherever that is installed. */
uint64_t site_key_hash(const struct site_key *key);

/* They refer to the profile's texts, and so must not outlive it. */
struct sites {
    site_id *of_stack;
    uint8_t *roles; /* enum frame_role, for each frame */
    struct intern_table keys;
    const char **labels;
    struct arena arena;
};

void sites_build(struct sites *sites, const struct profile *profile, const struct frame_rules *rules);
void sites_free(struct sites *sites);

/* Whether a frame stays in view when the framework's are folded. */
bool sites_frame_is_shown(const struct sites *sites, const struct profile *profile, frame_id frame,
                          struct arena *arena);

static inline size_t sites_count(const struct sites *sites) {
    return sites->keys.all.count;
}

static inline const struct site_key *sites_key(const struct sites *sites, site_id site) {
    return sites->keys.all.items[site].bytes;
}

/* For people only. To tell sites apart, use their ids or keys. */
static inline const char *sites_label(const struct sites *sites, site_id site) {
    return sites->labels[site];
}

static inline const char *sites_label_of_stack(const struct sites *sites, stack_id stack) {
    return sites->labels[sites->of_stack[stack]];
}

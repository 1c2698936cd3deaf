/* One device of one run, with what several analyses need of it worked out once. */
#pragma once

#include "analysis/naming/sites.h"
#include "analysis/training/passes.h"
#include "analysis/training/phases.h"
#include "analysis/usage/waste.h"
#include "profile/launches.h"

/* What is costly and not always needed. Each is NULL until its function is first called, which keeps it here. */
struct subject_cache {
    const struct launches *launches;         /* subject_launches */
    const uint8_t *inferred_categories;      /* categories_infer */
    struct stack_facts *of_stack, *of_frame; /* roles_of */
    const struct findings *leaks;            /* find_leaks */
};

struct subject {
    const struct profile *profile;
    const struct sites *sites;
    const struct device *device;
    const struct framework *framework; /* that owns a pool on the device, or NULL */
    struct phases phases;              /* none, unless the framework's frames tell them */
    struct recorded_steps steps;
    struct waste waste;
    size_t peak_moment; /* as `peak_moment` gives it */
    struct subject_cache *cache;
    struct arena *arena; /* holds this, and what is worked out from it */
};

const struct subject *subject_of(const struct profile *profile, const struct sites *sites, const struct device *device,
                                 struct arena *arena);

const struct launches *subject_launches(const struct subject *subject);

static inline site_id subject_site(const struct subject *subject, stack_id stack) {
    return subject->sites->of_stack[stack];
}

/* Whether its stacks can tell modules, backward passes and optimizers. */
static inline bool subject_has_training_frames(const struct subject *subject) {
    return subject->framework && subject->framework->traits;
}

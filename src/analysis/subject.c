#include "analysis/subject.h"

#include "profile/pools.h"

const struct subject *subject_of(const struct profile *profile, const struct sites *sites, const struct device *device,
                                 struct arena *arena) {
    const struct pool *pool = pools_of_framework(device);
    struct subject *subject = arena_array(arena, struct subject, 1);
    *subject = (struct subject){.profile = profile,
                                .sites = sites,
                                .device = device,
                                .framework = pool ? framework_of_owner(pool->owner) : NULL,
                                .steps = passes_find_steps(profile, arena),
                                .waste = waste_at_reserved_peak(profile, device, arena),
                                .arena = arena};
    if (subject_has_training_frames(subject))
        subject->phases = phases_find(profile, device, arena);
    return subject;
}

#include "analysis/subject.h"

#include "analysis/usage/peak.h"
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
                                .peak_moment = peak_moment(profile, device),
                                .cache = arena_array(arena, struct subject_cache, 1),
                                .arena = arena};
    if (subject_has_training_frames(subject))
        subject->phases = phases_find(profile, device, arena);
    return subject;
}

const struct launches *subject_launches(const struct subject *subject) {
    if (!subject->cache->launches) {
        struct launches launches = launches_of(subject->profile, subject->arena);
        subject->cache->launches = arena_copy(subject->arena, &launches, sizeof launches);
    }
    return subject->cache->launches;
}

/* What a history shows of the allocator that made it, worked out once for all its replays. */
#pragma once

#include "analysis/replay/shortages.h"
#include "profile/layout.h"

/* A private pool is released when its graph or MemPool is deleted, which leaves no trace until its segments go back.
 * It may have happened as early as just after this event. */
struct last_sign {
    uint32_t event, pool;
};

/* The settings that a run had from this time on. */
struct stage {
    int64_t start_ns;
    struct allocator_settings settings;
};

struct survey {
    const struct profile *profile;
    const struct device *device;
    const struct pool *modelled; /* NULL if only live bytes are replayed */
    struct allocator_settings settings;
    bool knows_settings;
    struct error settings_error;              /* if not */
    uint64_t peak_bytes, peak_reserved_bytes; /* of the history */
    VEC(struct stage) stages;                 /* none if they never changed; `settings` are the last */
    struct layout start;
    struct homes homes;
    struct shortages shortages;
    VEC(struct last_sign) last_signs; /* in order */
    bool *gives_back;                 /* for each pool, whether segments were given back for one of its requests */
    struct arena arena;
};

/* With `may_assume_pools`, deleted pools are guessed where the file does not name them. */
void survey_init(struct survey *survey, const struct profile *profile, const struct device *device,
                 bool may_assume_pools);
void survey_free(struct survey *survey);

/* The shortage for which a segment was given back, or NULL if the program asked for that. */
const struct shortage *survey_shortage_of(const struct survey *survey, const struct event *segment_free);
/* The private pool that this giving back shows to have been released, or DEFAULT_POOL. */
uint32_t survey_released_pool(const struct survey *survey, const struct event *segment_free);

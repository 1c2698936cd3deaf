#include "analysis/replay/baseline.h"

#include "analysis/replay/room.h"

static struct replay play_as_recorded(const struct survey *survey, struct guesses guesses) {
    struct script script = {.survey = survey,
                            .guesses = guesses,
                            .settings = survey->settings,
                            .room.range_bytes = room_recorded_range(survey, guesses),
                            .rule = ROOM_AS_RECORDED};
    if (guesses.has_limit)
        script.room.collect_above_bytes = room_collection_level(&survey->settings, room_recorded_limit(survey));
    return player_play(&script);
}

static bool is_exact(const struct baseline *baseline) {
    return replay_is_exact(&baseline->replay, baseline->survey.peak_reserved_bytes);
}

static bool is_better(const struct replay *replay, const struct baseline *baseline) {
    return replay->same_addresses > baseline->replay.same_addresses ||
           replay_is_exact(replay, baseline->survey.peak_reserved_bytes);
}

static bool has_pool_that_never_split(const struct homes *homes) {
    for (uint32_t pool = DEFAULT_POOL + 1; pool < homes->pool_count; pool++)
        if (!homes->pools[pool].has_split && !homes->pools[pool].is_of_graph)
            return true;
    return false;
}

struct open_guesses {
    bool *items[sizeof(struct guesses) / sizeof(bool)];
    size_t count;
};

/* Those members of `guesses` that the file leaves open, and that could change the replay. */
static struct open_guesses open_guesses_in(struct guesses *guesses, const struct survey *survey) {
    const struct shortages *shortages = &survey->shortages;
    struct open_guesses open = {0};
    if (survey->modelled)
        open.items[open.count++] = &guesses->prefers_older;
    if (!guesses->has_limit && survey->settings.collection_threshold > 0 && shortages->list.count)
        open.items[open.count++] = &guesses->has_limit;
    if (survey->settings.expandable && shortages->list.count && !room_recorded_range(survey, *guesses))
        open.items[open.count++] = &guesses->filled_device;
    if (shortages->has_doubtful)
        open.items[open.count++] = &guesses->trusts_doubtful;
    if (has_pool_that_never_split(&survey->homes))
        open.items[open.count++] = &guesses->has_unsplit_pools;
    return open;
}

/* Starts from the likeliest guesses, and tries every way of changing those that are open until one is exact. */
static void fit_guesses(struct baseline *baseline) {
    const struct survey *survey = &baseline->survey;
    const struct guesses likeliest = {.prefers_older = survey->modelled && !(survey->modelled->unknown & UNKNOWN_POOLS),
                                      .has_limit =
                                          survey->settings.memory_fraction > 0 || survey->shortages.shows_limit};
    baseline->guesses = likeliest;
    baseline->replay = play_as_recorded(survey, likeliest);
    struct guesses tried = likeliest;
    struct open_guesses open = open_guesses_in(&tried, survey);
    /* Each bit of `changes` stands for one open guess. */
    for (unsigned changes = 1; changes < 1U << open.count && !is_exact(baseline); changes++) {
        tried = likeliest;
        for (size_t i = 0; i < open.count; i++)
            if (changes & (1U << i))
                *open.items[i] = !*open.items[i];
        struct replay replay = play_as_recorded(survey, tried);
        if (is_better(&replay, baseline)) {
            baseline->guesses = tried;
            baseline->replay = replay;
        }
    }
}

void baseline_init(struct baseline *baseline, const struct profile *profile, const struct device *device) {
    survey_init(&baseline->survey, profile, device, true);
    fit_guesses(baseline);
    if (!baseline->survey.homes.has_assumed_pools || is_exact(baseline))
        return;
    /* What looks like a deleted pool may be a warm-up on the capture's stream, or cuDNN emptying the cache. */
    struct baseline plain;
    survey_init(&plain.survey, profile, device, false);
    fit_guesses(&plain);
    if (is_better(&plain.replay, baseline)) {
        survey_free(&baseline->survey);
        *baseline = plain;
    } else {
        survey_free(&plain.survey);
    }
}

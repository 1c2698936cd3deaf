#include "analysis/replay/whatif.h"

#include <math.h>

#include "profile/history.h"

#define CAPACITY_STEP (2 * MIB)
#define MOST_CAPACITY (UINT64_C(1) << 62)

static uint64_t share_of(uint64_t bytes, double share) {
    return (uint64_t)GREATER(round((double)LESSER(bytes, MOST_CAPACITY) * share), 1);
}

static uint64_t whole_of(uint64_t bytes, double share) {
    return (uint64_t)LESSER((double)bytes / share, (double)MOST_CAPACITY);
}

/* PyTorch reserves addresses for an eighth more than the device has. */
static uint64_t range_on(uint64_t device_bytes) {
    uint64_t bytes = LESSER(device_bytes, MOST_CAPACITY);
    return bytes + bytes / 8;
}

/* The least limit that allows all that the run was given, and all the garbage that it left alone. */
static uint64_t recorded_limit(const struct survey *survey) {
    double threshold = survey->settings.collection_threshold;
    if (survey->settings.memory_fraction > 0 && survey->device->total_bytes)
        return share_of(survey->device->total_bytes, survey->settings.memory_fraction);
    uint64_t limit_bytes = survey->shortages.least_limit_bytes;
    if (threshold > 0)
        limit_bytes = GREATER(limit_bytes, whole_of(survey->shortages.least_collected_bytes + 1, threshold));
    return limit_bytes;
}

static bool knows_limit(const struct survey *survey) {
    return survey->settings.memory_fraction > 0 && survey->device->total_bytes;
}

static uint64_t collection_level(const struct allocator_settings *settings, uint64_t limit_bytes) {
    if (!limit_bytes || settings->collection_threshold == 0)
        return 0;
    return share_of(limit_bytes, settings->collection_threshold);
}

static uint64_t recorded_range(const struct survey *survey) {
    if (!survey->modelled)
        return 0;
    return range_on(survey->device->total_bytes);
}

static struct script script_as_recorded(const struct survey *survey, struct guesses guesses) {
    struct script script = {.survey = survey,
                            .guesses = guesses,
                            .settings = survey->settings,
                            .room.range_bytes = recorded_range(survey),
                            .rule = ROOM_AS_RECORDED};
    if (guesses.has_limit)
        script.room.collect_above_bytes = collection_level(&survey->settings, recorded_limit(survey));
    return script;
}

static bool is_exact(const struct replay *replay, const struct whatif *answer) {
    return replay->same_addresses == replay->allocs && replay->peak_reserved_bytes == answer->recorded_reserved_bytes;
}

static bool has_pool_that_never_split(const struct homes *homes) {
    for (uint32_t pool = 1; pool < homes->pool_count; pool++)
        if (!homes->pools[pool].has_split && !homes->pools[pool].is_of_graph)
            return true;
    return false;
}

/* Starts from the likeliest guesses, and tries every way of changing those that are open until one is exact. */
static struct guesses fit_guesses(const struct survey *survey, struct whatif *answer) {
    const struct shortages *shortages = &survey->shortages;
    struct guesses likeliest = {.prefers_older = survey->modelled && !(survey->modelled->unknown & UNKNOWN_POOLS),
                                .has_limit = survey->settings.memory_fraction > 0 || shortages->shows_limit};
    struct guesses tried;
    bool *open[sizeof tried / sizeof(bool)];
    size_t open_count = 0;
    if (survey->modelled)
        open[open_count++] = &tried.prefers_older;
    if (!likeliest.has_limit && survey->settings.collection_threshold > 0 && shortages->list.count)
        open[open_count++] = &tried.has_limit;
    if (shortages->has_doubtful)
        open[open_count++] = &tried.trusts_doubtful;
    if (has_pool_that_never_split(&survey->homes))
        open[open_count++] = &tried.has_unsplit_pools;

    struct guesses best = likeliest;
    for (unsigned changes = 0; changes < 1U << open_count; changes++) {
        tried = likeliest;
        for (size_t i = 0; i < open_count; i++)
            if (changes & 1U << i)
                *open[i] = !*open[i];
        struct script script = script_as_recorded(survey, tried);
        struct replay replay = player_play(&script);
        if (changes == 0 || replay.same_addresses > answer->unchanged.same_addresses || is_exact(&replay, answer)) {
            best = tried;
            answer->unchanged = replay;
        }
        if (is_exact(&replay, answer))
            break;
    }
    return best;
}

static bool was_short(const struct script *script) {
    const struct shortages *shortages = &script->survey->shortages;
    return shortages->has_sure || (shortages->has_doubtful && script->guesses.trusts_doubtful);
}

/* The program set a fraction itself, so the file does not have it. */
static bool has_unknown_fraction(const struct script *script) {
    return script->guesses.has_limit && script->survey->settings.memory_fraction == 0 &&
           script->settings.memory_fraction == 0;
}

/* With no capacity asked about, the run is on its own device again, whose size shows only where it was reached. */
static void give_recorded_room(struct script *script, uint64_t recorded_reserved_bytes) {
    const struct survey *survey = script->survey;
    script->rule = ROOM_IF_POSSIBLE;
    script->room = (struct room){.range_bytes = recorded_range(survey)};
    bool keeps_limit = script->settings.memory_fraction == survey->settings.memory_fraction;
    if (script->guesses.has_limit) {
        if (keeps_limit && (was_short(script) || knows_limit(survey)))
            script->room.limit_bytes = recorded_limit(survey);
        script->room.collect_above_bytes = collection_level(&script->settings, script->room.limit_bytes);
    } else if (was_short(script)) {
        script->room.capacity_bytes = GREATER(recorded_reserved_bytes, survey->shortages.device_room_bytes);
    }
}

static struct replay play_within(struct script script, uint64_t capacity_bytes) {
    script.rule = ROOM_OR_FAIL;
    script.room = (struct room){.capacity_bytes = capacity_bytes, .range_bytes = range_on(capacity_bytes)};
    if (script.settings.memory_fraction > 0)
        script.room.limit_bytes = share_of(capacity_bytes, script.settings.memory_fraction);
    else if (has_unknown_fraction(&script))
        script.room.limit_bytes = capacity_bytes;
    script.room.collect_above_bytes = collection_level(&script.settings, script.room.limit_bytes);
    return player_play(&script);
}

/* By bisection: the run fits in the result, and not in one step less. */
static uint64_t least_capacity(struct script script) {
    struct replay roomy = play_within(script, MOST_CAPACITY);
    if (!roomy.fits)
        return NO_CAPACITY;
    if (!script.survey->modelled)
        return roomy.peak_reserved_bytes;
    uint64_t too_little = roomy.peak_held_bytes ? (roomy.peak_held_bytes - 1) / CAPACITY_STEP : 0;
    uint64_t enough = round_up(LESSER(roomy.peak_reserved_bytes, MOST_CAPACITY), CAPACITY_STEP) / CAPACITY_STEP;
    /* What it reserves with room to spare is not always enough: a fraction leaves less, and a smaller device gives an
     * expandable segment fewer addresses. */
    while (enough && !play_within(script, enough * CAPACITY_STEP).fits) {
        too_little = enough;
        enough = LESSER(2 * enough, MOST_CAPACITY / CAPACITY_STEP);
    }
    while (too_little + 1 < enough) {
        uint64_t middle = too_little + (enough - too_little) / 2;
        if (play_within(script, middle * CAPACITY_STEP).fits)
            enough = middle;
        else
            too_little = middle;
    }
    return enough * CAPACITY_STEP;
}

static void measure_recorded(const struct device *device, struct whatif *answer) {
    struct level level = level_at_start(device);
    answer->recorded_peak_bytes = level.live_bytes;
    answer->recorded_reserved_bytes = level.reserved_bytes;
    vec_each (event, &device->events) {
        level_apply(&level, device, event);
        answer->recorded_peak_bytes = GREATER(answer->recorded_peak_bytes, level.live_bytes);
        answer->recorded_reserved_bytes = GREATER(answer->recorded_reserved_bytes, level.reserved_bytes);
    }
}

static bool changes_history(const struct script *script) {
    return script->has_other_settings || script->is_left_out;
}

static void play_changed(struct script *script, struct whatif_question question, struct whatif *answer) {
    const struct survey *survey = script->survey;
    const struct allocator_settings *own = &survey->settings;
    bool has_new_fraction =
        script->settings.memory_fraction > 0 && script->settings.memory_fraction != own->memory_fraction;
    answer->device_bytes = question.capacity_bytes;
    if (!answer->device_bytes && has_new_fraction)
        answer->device_bytes = survey->device->total_bytes;
    answer->needs_capacity = has_new_fraction && !answer->device_bytes;
    answer->collects_nothing = script->settings.collection_threshold > 0 &&
                               script->settings.collection_threshold != own->collection_threshold &&
                               script->settings.memory_fraction == 0 && !has_unknown_fraction(script);
    answer->changed = answer->unchanged;
    if (answer->device_bytes) {
        answer->changed = play_within(*script, answer->device_bytes);
    } else if (changes_history(script)) {
        give_recorded_room(script, answer->recorded_reserved_bytes);
        answer->changed = player_play(script);
    }
}

/* Whether the run would need less if its private pools were released as early as the file allows. */
static bool depends_on_pools(struct script script, struct whatif_question question, const struct whatif *answer) {
    if (script.survey->homes.pool_count <= 1)
        return false;
    script.is_hopeful = true;
    if (answer->device_bytes && !answer->changed.fits && play_within(script, answer->device_bytes).fits)
        return true;
    uint64_t least_bytes = answer->least_capacity_bytes;
    return question.wants_least_capacity && least_bytes != NO_CAPACITY && least_bytes > CAPACITY_STEP &&
           play_within(script, least_bytes - CAPACITY_STEP).fits;
}

static void list_caveats(const struct script *script, struct whatif_question question, struct whatif *answer) {
    const struct survey *survey = script->survey;
    const struct pool *modelled = survey->modelled;
    bool tries_capacity = question.capacity_bytes || question.wants_least_capacity;
    bool moves_blocks = question.settings || tries_capacity;
    bool guesses_room = changes_history(script) && !answer->device_bytes && !answer->needs_capacity &&
                        (was_short(script) || script->guesses.has_limit) && !knows_limit(survey);
    bool *caveats = answer->caveats;
    caveats[CAVEAT_UNKNOWN_SETTINGS] = !survey->knows_settings;
    caveats[CAVEAT_PARTIAL_RUN] = survey->profile->dropped_entries || survey->profile->pauses.count;
    caveats[CAVEAT_OLDER_MEMORY] = moves_blocks && modelled && survey->start.segments.count;
    caveats[CAVEAT_COARSE_SOURCE] = modelled && (modelled->unknown & (UNKNOWN_ASKED_SIZES | UNKNOWN_STREAMS));
    caveats[CAVEAT_RAN_OUT] = survey->device->failures.count > 0;
    caveats[CAVEAT_INEXACT_MODEL] = modelled && !is_exact(&answer->unchanged, answer);
    caveats[CAVEAT_NO_MODEL] = moves_blocks && !modelled;
    caveats[CAVEAT_UNKNOWN_ROOM] = guesses_room;
    caveats[CAVEAT_UNKNOWN_FRACTION] = tries_capacity && has_unknown_fraction(script);
    caveats[CAVEAT_DOUBTFUL_EMPTYING] = moves_blocks && survey->shortages.has_doubtful;
    caveats[CAVEAT_POOL_LIVES] = depends_on_pools(*script, question, answer);
    caveats[CAVEAT_ASSUMED_POOLS] = survey->homes.has_assumed_pools;
}

struct whatif whatif_answer(const struct profile *profile, const struct sites *sites, const struct device *device,
                            struct whatif_question question) {
    struct survey survey;
    survey_init(&survey, profile, device);
    struct whatif answer = {.has_model = survey.modelled != NULL, .settings_error = survey.settings_error};
    measure_recorded(device, &answer);
    struct script script = script_as_recorded(&survey, fit_guesses(&survey, &answer));
    script.sites = sites;
    script.is_left_out = question.is_left_out;
    if (question.settings) {
        script.settings = *question.settings;
        script.has_other_settings = !allocator_settings_are_same(question.settings, &survey.settings);
    }
    answer.memory_fraction = script.settings.memory_fraction;
    play_changed(&script, question, &answer);
    if (question.wants_least_capacity)
        answer.least_capacity_bytes = least_capacity(script);
    list_caveats(&script, question, &answer);
    survey_free(&survey);
    return answer;
}

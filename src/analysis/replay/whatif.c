#include "analysis/replay/whatif.h"

#include "analysis/replay/baseline.h"
#include "analysis/replay/room.h"

#define CAPACITY_STEP (2 * MIB)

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
static void give_recorded_room(struct script *script) {
    const struct survey *survey = script->survey;
    script->rule = ROOM_IF_POSSIBLE;
    script->room = (struct room){.range_bytes = room_recorded_range(survey, script->guesses)};
    bool keeps_limit = script->settings.memory_fraction == survey->settings.memory_fraction;
    if (script->guesses.has_limit) {
        if (keeps_limit && (was_short(script) || room_knows_limit(survey)))
            script->room.limit_bytes = room_recorded_limit(survey);
        script->room.collect_above_bytes = room_collection_level(&script->settings, script->room.limit_bytes);
    } else if (was_short(script)) {
        script->room.capacity_bytes = room_recorded_capacity(survey);
    }
}

struct replay whatif_play_within(struct script script, uint64_t capacity_bytes) {
    script.rule = ROOM_OR_FAIL;
    script.room = (struct room){.capacity_bytes = capacity_bytes, .range_bytes = room_range_on(capacity_bytes)};
    if (script.settings.memory_fraction > 0)
        script.room.limit_bytes = room_share(capacity_bytes, script.settings.memory_fraction);
    else if (has_unknown_fraction(&script))
        script.room.limit_bytes = capacity_bytes;
    script.room.collect_above_bytes = room_collection_level(&script.settings, script.room.limit_bytes);
    return player_play(&script);
}

uint64_t whatif_least_capacity(struct script script) {
    struct replay roomy = whatif_play_within(script, ROOM_MOST_BYTES);
    if (!roomy.fits)
        return NO_CAPACITY;
    if (!script.survey->modelled)
        return roomy.peak_reserved_bytes;
    uint64_t too_little = roomy.peak_held_bytes ? (roomy.peak_held_bytes - 1) / CAPACITY_STEP : 0;
    uint64_t enough = round_up(LESSER(roomy.peak_reserved_bytes, ROOM_MOST_BYTES), CAPACITY_STEP) / CAPACITY_STEP;
    /* What it reserves with room to spare is not always enough: a fraction leaves less, and a smaller device gives an
     * expandable segment fewer addresses. */
    while (enough && !whatif_play_within(script, enough * CAPACITY_STEP).fits) {
        too_little = enough;
        enough = LESSER(2 * enough, ROOM_MOST_BYTES / CAPACITY_STEP);
    }
    while (too_little + 1 < enough) {
        uint64_t middle = too_little + (enough - too_little) / 2;
        if (whatif_play_within(script, middle * CAPACITY_STEP).fits)
            enough = middle;
        else
            too_little = middle;
    }
    return enough * CAPACITY_STEP;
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
        answer->changed = whatif_play_within(*script, answer->device_bytes);
    } else if (changes_history(script)) {
        give_recorded_room(script);
        answer->changed = player_play(script);
    }
}

/* Whether the run would need less if its private pools were released as early as the file allows. */
static bool depends_on_pools(struct script script, struct whatif_question question, const struct whatif *answer) {
    if (script.survey->homes.pool_count <= 1)
        return false;
    script.is_hopeful = true;
    if (answer->device_bytes && !answer->changed.fits && whatif_play_within(script, answer->device_bytes).fits)
        return true;
    uint64_t least_bytes = answer->least_capacity_bytes;
    return question.wants_least_capacity && least_bytes != NO_CAPACITY && least_bytes > CAPACITY_STEP &&
           whatif_play_within(script, least_bytes - CAPACITY_STEP).fits;
}

static void list_caveats(const struct script *script, struct whatif_question question, struct whatif *answer) {
    const struct survey *survey = script->survey;
    const struct pool *modelled = survey->modelled;
    bool tries_capacity = question.capacity_bytes || question.wants_least_capacity;
    bool moves_blocks = question.settings || tries_capacity;
    bool guesses_room = changes_history(script) && !answer->device_bytes && !answer->needs_capacity &&
                        (was_short(script) || script->guesses.has_limit) && !room_knows_limit(survey);
    bool *caveats = answer->caveats;
    caveats[CAVEAT_UNKNOWN_SETTINGS] = !survey->knows_settings;
    caveats[CAVEAT_PARTIAL_RUN] = survey->profile->dropped_entries || survey->profile->pauses.count;
    caveats[CAVEAT_OLDER_MEMORY] = moves_blocks && modelled && survey->start.segments.count;
    caveats[CAVEAT_COARSE_SOURCE] = modelled && (modelled->unknown & (UNKNOWN_ASKED_SIZES | UNKNOWN_STREAMS));
    caveats[CAVEAT_RAN_OUT] = survey->device->failures.count > 0;
    caveats[CAVEAT_INEXACT_MODEL] = modelled && !replay_is_exact(&answer->unchanged, answer->recorded_reserved_bytes);
    caveats[CAVEAT_NO_MODEL] = moves_blocks && !modelled;
    caveats[CAVEAT_UNKNOWN_ROOM] = guesses_room;
    caveats[CAVEAT_UNKNOWN_FRACTION] = tries_capacity && has_unknown_fraction(script);
    caveats[CAVEAT_DOUBTFUL_EMPTYING] = moves_blocks && survey->shortages.has_doubtful;
    caveats[CAVEAT_POOL_LIVES] = depends_on_pools(*script, question, answer);
    caveats[CAVEAT_ASSUMED_POOLS] = survey->homes.has_assumed_pools;
}

struct whatif whatif_answer(const struct profile *profile, const struct sites *sites, const struct device *device,
                            struct whatif_question question) {
    struct baseline baseline;
    baseline_init(&baseline, profile, device);
    const struct survey *survey = &baseline.survey;
    struct whatif answer = {.has_model = survey->modelled != NULL,
                            .recorded_peak_bytes = survey->peak_bytes,
                            .recorded_reserved_bytes = survey->peak_reserved_bytes,
                            .unchanged = baseline.replay,
                            .settings_error = survey->settings_error};
    struct script script = {.survey = survey, .guesses = baseline.guesses, .settings = survey->settings};
    script.sites = sites;
    script.is_left_out = question.is_left_out;
    if (question.settings) {
        script.settings = *question.settings;
        script.has_other_settings = !allocator_settings_are_same(question.settings, &survey->settings);
    }
    answer.has_other_settings = script.has_other_settings;
    answer.memory_fraction = script.settings.memory_fraction;
    play_changed(&script, question, &answer);
    if (question.wants_least_capacity)
        answer.least_capacity_bytes = whatif_least_capacity(script);
    list_caveats(&script, question, &answer);
    survey_free(&baseline.survey);
    return answer;
}

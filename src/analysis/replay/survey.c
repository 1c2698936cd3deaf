#include "analysis/replay/survey.h"

#include "profile/history.h"
#include "profile/pools.h"

const struct shortage *survey_shortage_of(const struct survey *survey, const struct event *segment_free) {
    uint32_t number = survey->shortages.of_segment[segment_free->subject];
    return number ? &survey->shortages.list.items[number - 1] : NULL;
}

uint32_t survey_released_pool(const struct survey *survey, const struct event *segment_free) {
    uint32_t pool = survey->homes.pool_of_segment[segment_free->subject];
    const struct shortage *shortage = survey_shortage_of(survey, segment_free);
    /* With max_split_size_mb, a pool that lives gives up oversize segments for its own requests. */
    return shortage && shortage->pool == pool ? DEFAULT_POOL : pool;
}

static int by_event(const void *left, const void *right) {
    return ORDER(((const struct last_sign *)left)->event, ((const struct last_sign *)right)->event);
}

struct lives {
    uint32_t *last_request; /* for each pool; NO_EVENT once it is released */
    uint32_t last_emptying; /* the last that is over */
    uint32_t emptying;
};

static void end_life(struct survey *survey, struct lives *lives, uint32_t pool) {
    if (pool == DEFAULT_POOL || lives->last_request[pool] == NO_EVENT)
        return;
    vec_push(&survey->last_signs, (struct last_sign){GREATER(lives->last_request[pool], lives->last_emptying), pool});
    lives->last_request[pool] = NO_EVENT;
}

/* A pool is known to live when it is asked for a block, and when it outlasts an emptying of the cache. */
static void find_last_signs(struct survey *survey) {
    const struct homes *homes = &survey->homes;
    struct lives lives = {.last_request = arena_array(&survey->arena, uint32_t, homes->pool_count)};
    for (uint32_t i = 0; i < survey->device->events.count; i++) {
        const struct event *event = &survey->device->events.items[i];
        if (event->kind == EVENT_SEGMENT_FREE) {
            if (homes->pool_of_segment[event->subject] == DEFAULT_POOL && !survey_shortage_of(survey, event))
                lives.emptying = i;
            end_life(survey, &lives, survey_released_pool(survey, event));
            continue;
        }
        if (event->kind == EVENT_ALLOC)
            lives.last_request[homes->pool_of_block[event->subject]] = i;
        if (event->kind == EVENT_FAILURE) {
            lives.last_request[homes->pool_of_failure[event->subject]] = i;
            if (homes->pool_of_failure[event->subject] == DEFAULT_POOL)
                lives.emptying = i;
        }
        lives.last_emptying = lives.emptying;
    }
    for (uint32_t pool = 0; pool < homes->pool_count; pool++)
        end_life(survey, &lives, pool);
    vec_sort(&survey->last_signs, by_event);
}

static void find_pools_that_give_back(struct survey *survey) {
    survey->gives_back = arena_array(&survey->arena, bool, survey->homes.pool_count);
    vec_each (shortage, &survey->shortages.list)
        if (shortage->gave_back && !shortage->is_doubtful)
            survey->gives_back[shortage->pool] = true;
}

static void measure_peaks(struct survey *survey) {
    struct level level = level_at_start(survey->device);
    survey->peak_bytes = level.live_bytes;
    survey->peak_reserved_bytes = level.reserved_bytes;
    vec_each (event, &survey->device->events) {
        level_apply(&level, survey->device, event);
        survey->peak_bytes = GREATER(survey->peak_bytes, level.live_bytes);
        survey->peak_reserved_bytes = GREATER(survey->peak_reserved_bytes, level.reserved_bytes);
    }
}

static void read_stages(struct survey *survey) {
    vec_each (change, &survey->device->settings_changes) {
        struct stage stage = {.start_ns = change->time_ns};
        struct error error;
        if (!allocator_settings_parse(&stage.settings, profile_text(survey->profile, change->settings), &error)) {
            survey->knows_settings = false;
            survey->settings_error = error;
        }
        vec_push(&survey->stages, stage);
    }
}

void survey_init(struct survey *survey, const struct profile *profile, const struct device *device,
                 bool may_assume_pools) {
    *survey = (struct survey){
        .profile = profile, .device = device, .modelled = pools_with_model(device), .start = layout_after(device, 0)};
    measure_peaks(survey);
    survey->knows_settings = allocator_settings_of(profile, device, &survey->settings, &survey->settings_error);
    if (!survey->modelled)
        return;
    read_stages(survey);
    unsigned unknown = survey->modelled->unknown;
    bool assumes_pools = may_assume_pools && (unknown & UNKNOWN_POOLS) && !(unknown & UNKNOWN_STREAMS);
    survey->homes = homes_find(profile, device, survey->settings.expandable, assumes_pools, &survey->arena);
    survey->shortages = shortages_find(profile, device, &survey->homes, &survey->settings, &survey->arena);
    find_last_signs(survey);
    find_pools_that_give_back(survey);
}

void survey_free(struct survey *survey) {
    layout_free(&survey->start);
    map_free(&survey->homes.named_pools);
    vec_free(&survey->shortages.list);
    vec_free(&survey->last_signs);
    vec_free(&survey->stages);
    arena_free(&survey->arena);
}

#include "analysis/failure/bulk.h"

static enum bulk_kind choose_kind(const struct failure_scene *scene, const struct failure_need *need,
                                  const struct failure_bulk *bulk) {
    const uint64_t *bytes = bulk->category_bytes;
    if (bulk->is_loading)
        return BULK_OF_WEIGHTS;
    if (scene->phase == JOB_OPTIMIZER) {
        bool could_fuse = trainers_is_in_unfused_optimizer(scene->subject->profile, scene->failure->stack);
        return could_fuse ? BULK_OF_OPTIMIZER_TEMPORARIES : BULK_OF_OPTIMIZER_STATE;
    }
    uint64_t model_bytes = bytes[CATEGORY_PARAMETERS] + bytes[CATEGORY_GRADIENTS] + bytes[CATEGORY_OPTIMIZER_STATE];
    uint64_t batch_bytes = bytes[CATEGORY_ACTIVATIONS] + bytes[CATEGORY_TEMPORARIES] + bytes[CATEGORY_INPUTS];
    uint64_t cache_bytes = bytes[CATEGORY_KV_CACHE];
    /* What a forward pass has yet to make depends on the batch as well. */
    if (scene->phase == JOB_FORWARD)
        batch_bytes += need->bytes - scene->failure->live_bytes;
    else if (model_bytes + batch_bytes + cache_bytes < scene->failure->live_bytes / 2)
        return BULK_UNKNOWN;
    /* The batch is the easiest thing to change, so it is chosen even where it is the smaller part. */
    bool batch_matters = batch_bytes + cache_bytes > model_bytes / 4 && need->basis != NEED_OF_GRADIENTS;
    if (batch_matters)
        return cache_bytes > bytes[CATEGORY_ACTIVATIONS] && !bulk->keeps_graph ? BULK_OF_KV_CACHE : BULK_OF_BATCH;
    if (bytes[CATEGORY_OPTIMIZER_STATE] > bytes[CATEGORY_PARAMETERS])
        return BULK_OF_OPTIMIZER_STATE;
    return model_bytes ? BULK_OF_WEIGHTS : BULK_UNKNOWN;
}

static bool is_evaluating(const struct failure_scene *scene) {
    const struct phase_start *start = scene_recorded_pass(scene);
    return start && start->phase == JOB_FORWARD && !(start->flags & PHASE_IS_TRAINING);
}

/* An input is made just before its step, so it dates from the step before at the earliest. */
static const struct block *find_input(const struct failure_scene *scene) {
    const struct block *largest = NULL;
    int64_t since_ns = scene->steps.count > 1 ? scene->steps.items[scene->steps.count - 2].time_ns : INT64_MIN;
    vec_each (tensor, &scene->live) {
        const struct block *block = tensor->block;
        if (block->use == USE_INPUT && block->born_ns >= since_ns &&
            (!largest || block->size_bytes >= largest->size_bytes))
            largest = block;
    }
    return largest;
}

struct failure_bulk bulk_at_failure(const struct failure_scene *scene, const struct failure_need *need) {
    const struct subject *subject = scene->subject;
    if (!subject_has_training_frames(subject))
        return (struct failure_bulk){0};
    unsigned traits = subject->phases.traits[scene->failure->stack];
    struct failure_bulk bulk = {.input = find_input(scene),
                                .is_loading = (traits & IN_MODULE_SETUP) && scene->phase == JOB_BETWEEN_PHASES,
                                .is_evaluating = is_evaluating(scene),
                                .setup = trainers_recognize(subject->profile)};
    uint64_t saved_bytes = 0, made_bytes = 0;
    vec_each (tensor, &scene->live) {
        const struct block *block = tensor->block;
        bulk.category_bytes[tensor->category] += block->size_bytes;
        if (block->phase == JOB_FORWARD)
            made_bytes += block->size_bytes;
        if (block->phase == JOB_FORWARD && block->use == USE_SAVED)
            saved_bytes += block->size_bytes;
    }
    bulk.keeps_graph = saved_bytes > made_bytes / 2;
    bulk.kind = choose_kind(scene, need, &bulk);
    return bulk;
}

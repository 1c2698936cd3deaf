#include "analysis/failure/need.h"

#include <string.h>

#include "analysis/failure/logits.h"
#include "base/numbers.h"
#include "profile/history.h"
#include "profile/tensors.h"

/* ---- Gradients and optimizer state ---- */

/* The same for a parameter, its gradient and its state. */
static uint64_t parameter_key(const struct profile *profile, const struct block *block) {
    return (uint64_t)tensor_fact(profile, block, FACT_MODEL) << 32 | tensor_fact(profile, block, FACT_NAME);
}

/* A name such as `layers.7.mlp.weight`, split at its first number. */
struct numbered_name {
    uint64_t list, number;
    uint64_t kind; /* the same for this part of every layer of the list */
};

static bool split_name(const struct profile *profile, const struct block *block, enum tensor_fact fact,
                       struct numbered_name *split) {
    const char *name = profile_text(profile, tensor_fact(profile, block, fact));
    const char *number = layers_next_number(name);
    if (!number)
        return false;
    char *rest;
    split->number = strtoull(number, &rest, 10);
    split->list = hash_step(hash_bytes(name, (size_t)(number - name)), tensor_fact(profile, block, FACT_MODEL));
    split->kind = hash_step(split->list, hash_bytes(rest, strlen(rest)));
    return true;
}

/* A parameter will get a gradient if its like in another layer has one, and the graph reaches down to it. */
static uint64_t missing_gradient_bytes(const struct failure_scene *scene) {
    const struct profile *profile = scene->subject->profile;
    struct map done = {0}, trained_kinds = {0};
    struct map lowest_saved = {0}; /* a list -> 1 + the first of its layers that has a saved tensor */
    struct numbered_name name;
    vec_each (tensor, &scene->live) {
        const struct block *block = tensor->block;
        if (block->use == USE_GRADIENT && split_name(profile, block, FACT_NAME, &name)) {
            map_put(&done, parameter_key(profile, block), true);
            map_put(&trained_kinds, name.kind, true);
        } else if (block->use == USE_SAVED && split_name(profile, block, FACT_MODULE, &name)) {
            uint64_t known = map_get(&lowest_saved, name.list);
            if (name.number < UINT64_MAX && (!known || name.number < known))
                map_put(&lowest_saved, name.list, name.number + 1);
        }
    }
    uint64_t missing_bytes = 0;
    vec_each (tensor, &scene->live) {
        const struct block *block = tensor->block;
        if (block->use != USE_PARAMETER || !split_name(profile, block, FACT_NAME, &name))
            continue;
        uint64_t first_reached = map_get(&lowest_saved, name.list);
        if (first_reached && name.number >= first_reached && map_get(&trained_kinds, name.kind) &&
            !map_get(&done, parameter_key(profile, block)))
            missing_bytes += block_asked_bytes(block);
    }
    map_free(&done);
    map_free(&trained_kinds);
    map_free(&lowest_saved);
    return missing_bytes;
}

/* By the end of the backward pass, the activations are gone. */
static uint64_t need_of_gradients(const struct failure_scene *scene) {
    uint64_t bytes = missing_gradient_bytes(scene);
    vec_each (tensor, &scene->live) {
        enum tensor_use use = tensor->block->use;
        if (use == USE_PARAMETER || use == USE_BUFFER || use == USE_GRADIENT || use == USE_OPTIMIZER_STATE)
            bytes += tensor->block->size_bytes;
    }
    return bytes;
}

struct gradient {
    uint64_t shape, state_bytes;
};

/* Each parameter that has a gradient will get as much state as any other of its shape. */
static uint64_t need_of_optimizer_state(const struct failure_scene *scene) {
    const struct profile *profile = scene->subject->profile;
    struct map of_parameter = {0}, of_shape = {0};
    vec_each (tensor, &scene->live) {
        const struct block *block = tensor->block;
        uint64_t key = parameter_key(profile, block);
        if (block->use == USE_OPTIMIZER_STATE && tensor_fact(profile, block, FACT_NAME) && block->size_bytes)
            map_put(&of_parameter, key, map_get(&of_parameter, key) + block_asked_bytes(block));
    }
    VEC(struct gradient) gradients = {0};
    vec_each (tensor, &scene->live) {
        const struct block *block = tensor->block;
        if (block->use != USE_GRADIENT || !tensor_fact(profile, block, FACT_NAME))
            continue;
        struct gradient gradient = {hash_step(block_asked_bytes(block), tensor_fact(profile, block, FACT_MODEL)),
                                    map_get(&of_parameter, parameter_key(profile, block))};
        if (gradient.state_bytes > map_get(&of_shape, gradient.shape))
            map_put(&of_shape, gradient.shape, gradient.state_bytes);
        vec_push(&gradients, gradient);
    }
    uint64_t bytes = scene->failure->live_bytes;
    vec_each (gradient, &gradients)
        bytes += map_get(&of_shape, gradient->shape) - gradient->state_bytes;
    vec_free(&gradients);
    map_free(&of_parameter);
    map_free(&of_shape);
    return bytes;
}

/* ---- The step before ---- */

/* The sizes that the failed step gave to what the step before allocated. */
struct scaling {
    const struct failure_scene *scene;
    size_t first_event, end_event; /* of the step before */
    struct map sizes;              /* a line and a size of the step before -> the least that it was in this one */
    double least_ratio;            /* of all those, but at most 1. It stands for what this step did not reach. */
    uint64_t matched_bytes, unmatched_bytes;
};

static uint64_t size_key(const struct failure_scene *scene, stack_id stack, uint64_t size_bytes) {
    return hash_step(hash_step(1, scene->line_of_stack[stack]), size_bytes);
}

/* NULL for another kind of event, and for a library's workspace, which has a rhythm of its own. */
static const struct block *block_allocated_at(const struct subject *subject, size_t event) {
    const struct event *at = &subject->device->events.items[event];
    if (at->kind != EVENT_ALLOC)
        return NULL;
    const struct block *block = &subject->device->blocks.items[at->subject];
    bool is_workspace = subject_has_training_frames(subject) && (subject->phases.traits[block->stack] & IN_WORKSPACE);
    return is_workspace ? NULL : block;
}

static void note_pair(struct scaling *scaling, const struct block *before, uint64_t size_bytes) {
    uint64_t before_bytes = block_asked_bytes(before);
    if (!before_bytes || !size_bytes)
        return;
    uint64_t key = size_key(scaling->scene, before->stack, before_bytes), known = map_get(&scaling->sizes, key);
    map_put(&scaling->sizes, key, known ? LESSER(known, size_bytes) : size_bytes);
    scaling->least_ratio = LESSER(scaling->least_ratio, (double)size_bytes / (double)before_bytes);
    scaling->matched_bytes += size_bytes;
}

/* Pairs each line's first allocation in one step with its first in the other, and so on. */
static void pair_allocations(struct scaling *scaling) {
    const struct failure_scene *scene = scaling->scene;
    const struct device *device = scene->subject->device;
    /* For each line, a chain of its events in the step before. A link is an event + 1, and 0 ends the chain. */
    size_t *heads = xcalloc(scene->line_count, sizeof *heads);
    size_t *links = xcalloc(scaling->end_event - scaling->first_event + 1, sizeof *links);
    for (size_t link = scaling->end_event; link > scaling->first_event; link--) {
        const struct block *block = block_allocated_at(scene->subject, link - 1);
        if (!block)
            continue;
        links[link - scaling->first_event] = heads[scene->line_of_stack[block->stack]];
        heads[scene->line_of_stack[block->stack]] = link;
    }
    size_t end = history_events_until(device, scene->failure->time_ns);
    for (size_t event = scaling->end_event; event < end; event++) {
        const struct block *block = block_allocated_at(scene->subject, event);
        if (!block)
            continue;
        size_t *head = &heads[scene->line_of_stack[block->stack]];
        if (*head) {
            note_pair(scaling, block_allocated_at(scene->subject, *head - 1), block_asked_bytes(block));
            *head = links[*head - scaling->first_event];
        } else {
            scaling->unmatched_bytes += block->size_bytes;
        }
    }
    free(links);
    free(heads);
}

static uint64_t scaled_bytes(const struct scaling *scaling, const struct block *block) {
    if (block->alloc_event == NO_EVENT || block->alloc_event < scaling->first_event)
        return block->size_bytes;
    uint64_t bytes = map_get(&scaling->sizes, size_key(scaling->scene, block->stack, block_asked_bytes(block)));
    return bytes ? bytes : (uint64_t)(scaling->least_ratio * (double)block_asked_bytes(block));
}

/* It starts from the lower of the two steps' first levels, so that what a first step makes once is not counted twice.
 */
static uint64_t scaled_peak(const struct scaling *scaling) {
    const struct device *device = scaling->scene->subject->device;
    uint64_t level_before = scene_level_after(scaling->scene, scaling->first_event);
    uint64_t level_now = scene_level_after(scaling->scene, scaling->end_event);
    double level = (double)LESSER(level_before, level_now), peak = 0;
    for (size_t i = scaling->first_event; i < scaling->end_event; i++) {
        const struct event *event = &device->events.items[i];
        if (event->kind == EVENT_ALLOC)
            level += (double)scaled_bytes(scaling, &device->blocks.items[event->subject]);
        else if (event->kind == EVENT_FREE)
            level -= (double)scaled_bytes(scaling, &device->blocks.items[event->subject]);
        peak = GREATER(peak, level);
    }
    return peak < (double)INT64_MAX ? (uint64_t)peak : 0;
}

/* 0 unless the history has all of the step before, and the two ran the same code. */
static uint64_t need_of_step_before(const struct failure_scene *scene) {
    const struct device *device = scene->subject->device;
    if (!scene->finished_steps)
        return 0;
    int64_t start_ns = scene->steps.items[scene->steps.count - 2].time_ns;
    bool has_failed_too = device->failures.count > 1 && scene->failure[-1].time_ns >= start_ns;
    if (start_ns < scene->subject->profile->history_start_ns || has_failed_too)
        return 0;
    struct scaling scaling = {.scene = scene,
                              .first_event = history_events_until(device, start_ns - 1),
                              .end_event = history_events_until(device, scene_step_start(scene) - 1),
                              .least_ratio = 1};
    pair_allocations(&scaling);
    bool is_same_code = scaling.unmatched_bytes < scaling.matched_bytes / 10;
    uint64_t bytes = is_same_code ? scaled_peak(&scaling) : 0;
    map_free(&scaling.sizes);
    return bytes;
}

/* ---- The highest of them ---- */

static void raise_need(struct failure_need *need, uint64_t bytes, enum need_basis basis) {
    if (bytes <= need->bytes)
        return;
    need->bytes = bytes;
    need->basis = basis;
}

struct failure_need need_at_failure(const struct failure_scene *scene) {
    const struct failure *failure = scene->failure;
    struct failure_need need = {.progress = layers_progress(scene)};
    /* A size that was computed wrongly can be close to 2^64. */
    if (failure->size_bytes > INT64_MAX - LESSER(failure->live_bytes, INT64_MAX)) {
        need.bytes = INT64_MAX;
        return need;
    }
    need.bytes = failure->live_bytes + failure->size_bytes;
    raise_need(&need, need.progress.needed_bytes, NEED_OF_LAYERS);
    if (scene->phase == JOB_FORWARD)
        raise_need(&need, logits_need(scene, &need.progress), NEED_OF_LOGITS);
    if (scene->phase == JOB_BACKWARD)
        raise_need(&need, need_of_gradients(scene), NEED_OF_GRADIENTS);
    if (scene->phase == JOB_OPTIMIZER)
        raise_need(&need, need_of_optimizer_state(scene), NEED_OF_OPTIMIZER_STATE);
    uint64_t scaled_bytes = need_of_step_before(scene);
    raise_need(&need, scaled_bytes, NEED_OF_STEP_BEFORE);
    /* The first step is not like the others: it ends by making the optimizer's state. */
    need.covers_whole_step = scaled_bytes && scene->finished_steps > 1;
    return need;
}

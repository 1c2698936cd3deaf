#include "analysis/failure/scene.h"

#include "analysis/failure/attempts.h"
#include "base/numbers.h"
#include "frameworks/recognize.h"
#include "profile/history.h"

static int by_birth(const void *left, const void *right) {
    const struct block *a = ((const struct live_tensor *)left)->block, *b = ((const struct live_tensor *)right)->block;
    return a->born_ns != b->born_ns ? ORDER(a->born_ns, b->born_ns) : ORDER(a->alloc_event, b->alloc_event);
}

static void list_live_blocks(struct failure_scene *scene) {
    const struct subject *subject = scene->subject;
    struct roles roles = roles_of(subject);
    const uint8_t *inferred = NULL;
    /* Categories are inferred for the history's blocks, and a failure that has its own list has none of those. */
    if (!roles_are_recorded(subject) && subject_has_training_frames(subject) && !scene->failure->has_state)
        inferred = categories_infer(subject);
    scene->live.items = arena_array(subject->arena, struct live_tensor, scene->layout.blocks.count + 1);
    vec_each (laid, &scene->layout.blocks) {
        struct live_tensor tensor = {.block = laid->block};
        if (roles_are_recorded(subject))
            tensor.category = roles_of_block(&roles, laid->block);
        else if (inferred)
            tensor.category = inferred[laid->block - subject->device->blocks.items];
        scene->live.items[scene->live.count++] = tensor;
    }
    vec_sort(&scene->live, by_birth);
}

static void number_lines(struct failure_scene *scene) {
    const struct subject *subject = scene->subject;
    size_t stack_count = subject->profile->stacks.all.count;
    struct map numbers = {0}; /* a hash of a line's frames -> the line + 1 */
    scene->line_of_stack = arena_array(subject->arena, line_id, stack_count);
    for (stack_id id = 0; id < stack_count; id++) {
        struct id_list stack = profile_stack(subject->profile, id);
        uint64_t key = 0;
        for (size_t i = 0; i < stack.count; i++)
            if (subject->sites->roles[stack.ids[i]] != ROLE_PLUMBING)
                key = hash_step(key, stack.ids[i]);
        if (!map_get(&numbers, key))
            map_put(&numbers, key, numbers.count + 1);
        scene->line_of_stack[id] = (line_id)(map_get(&numbers, key) - 1);
    }
    scene->line_count = numbers.count;
    map_free(&numbers);
}

static enum job_phase find_phase(const struct failure_scene *scene) {
    const struct subject *subject = scene->subject;
    const struct failure *failure = scene->failure;
    /* Checkpointing runs a module's forward again inside the backward pass. */
    if (failure->phase == JOB_FORWARD &&
        passes_position_at(subject->profile, &subject->steps, failure->time_ns).phase == JOB_BACKWARD)
        return JOB_BACKWARD;
    if (failure->tensor && failure->phase < JOB_PHASES)
        return failure->phase;
    unsigned traits = subject_has_training_frames(subject) ? subject->phases.traits[failure->stack] : 0;
    if (traits & IN_BACKWARD)
        return JOB_BACKWARD;
    if (traits & IN_OPTIMIZER)
        return JOB_OPTIMIZER;
    return traits & IN_MODULE_CALL ? JOB_FORWARD : JOB_BETWEEN_PHASES;
}

struct failure_scene scene_of_last_failure(const struct subject *subject) {
    struct failure_scene scene = {.subject = subject, .failure = vec_last(&subject->device->failures)};
    scene.layout = layout_at_failure(subject->device, scene.failure);
    list_live_blocks(&scene);
    number_lines(&scene);
    attempts_find(&scene);
    scene.phase = find_phase(&scene);
    return scene;
}

void scene_free(struct failure_scene *scene) {
    layout_free(&scene->layout);
    vec_free(&scene->steps);
}

const struct phase_start *scene_recorded_pass(const struct failure_scene *scene) {
    const struct profile *profile = scene->subject->profile;
    size_t begun = vec_count_up_to(&profile->phases, time_ns, scene->failure->time_ns);
    return begun ? &profile->phases.items[begun - 1] : NULL;
}

uint64_t scene_level_after(const struct failure_scene *scene, size_t event_count) {
    const struct device *device = scene->subject->device;
    struct level level = level_at_start(device);
    for (size_t i = 0; i < event_count; i++)
        level_apply(&level, device, &device->events.items[i]);
    return level.live_bytes;
}

uint64_t scene_highest_before(const struct failure_scene *scene, int64_t time_ns) {
    const struct device *device = scene->subject->device;
    uint64_t highest_bytes = device->figures.peak_ns < time_ns ? device->figures.peak_bytes : 0;
    struct level level = level_at_start(device);
    vec_each (event, &device->events) {
        if (event->time_ns >= time_ns)
            break;
        level_apply(&level, device, event);
        highest_bytes = GREATER(highest_bytes, level.live_bytes);
    }
    for (size_t i = 0; i < device->outline.count && (int64_t)(i + 1) * device->outline_ns <= time_ns; i++)
        highest_bytes = GREATER(highest_bytes, device->outline.items[i].highest_bytes);
    return highest_bytes;
}

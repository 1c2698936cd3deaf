#include "analysis/training/phases.h"

#include "base/numbers.h"
#include "frameworks/recognize.h"
#include "profile/history.h"

const char *const phase_names[PHASES] = {"forward", "backward", "optimizer"};

enum { IN_MODEL_WORK = IN_BACKWARD | IN_MODULE_CALL | IN_ZERO_GRAD };

/* The innermost frame that is an optimizer's, or 0. `below` gets the traits of the frames that it calls. */
static frame_id find_optimizer(struct id_list stack, const uint8_t *of_frame, unsigned *below) {
    *below = 0;
    for (size_t i = 0; i < stack.count; i++) {
        if (of_frame[stack.ids[i]] & IN_OPTIMIZER)
            return stack.ids[i];
        *below |= of_frame[stack.ids[i]];
    }
    return 0;
}

/* An optimizer's step may call a closure, which runs the model and computes the loss. A line of a step that was once
 * seen to call the model is such a call, whatever else is found below it. */
static void leave_closures_out_of_steps(const struct profile *profile, const uint8_t *of_frame, uint8_t *of_stack,
                                        struct arena *arena) {
    bool *calls_closure = arena_array(arena, bool, profile->frames.all.count);
    unsigned below;
    for (stack_id id = 0; id < profile->stacks.all.count; id++) {
        frame_id step = find_optimizer(profile_stack(profile, id), of_frame, &below);
        calls_closure[step] |= (of_frame[step] & MAY_CALL_CLOSURE) && (below & IN_MODEL_WORK);
    }
    for (stack_id id = 0; id < profile->stacks.all.count; id++) {
        frame_id step = find_optimizer(profile_stack(profile, id), of_frame, &below);
        if (calls_closure[step] || (below & IN_CLOSURE) || (of_stack[id] & IN_MODEL_WORK))
            of_stack[id] &= (uint8_t)~IN_OPTIMIZER;
        of_stack[id] &= (uint8_t) ~(IN_CLOSURE | MAY_CALL_CLOSURE);
    }
}

static uint8_t *traits_of_stacks(const struct profile *profile, struct arena *arena) {
    uint8_t *of_frame = arena_array(arena, uint8_t, profile->frames.all.count);
    uint8_t *of_stack = arena_array(arena, uint8_t, profile->stacks.all.count);
    for (frame_id id = 1; id < profile->frames.all.count; id++)
        of_frame[id] = (uint8_t)recognize_traits(profile, profile_frame(profile, id));
    for (stack_id id = 0; id < profile->stacks.all.count; id++) {
        struct id_list stack = profile_stack(profile, id);
        /* After a note that a block has no stack come the frames of its free, which say nothing of its allocation. */
        size_t count = profile_stack_is_known(profile, id) ? stack.count : LESSER(stack.count, 1);
        for (size_t i = 0; i < count; i++)
            of_stack[id] |= of_frame[stack.ids[i]];
    }
    leave_closures_out_of_steps(profile, of_frame, of_stack, arena);
    return of_stack;
}

static enum phase phase_of(unsigned traits) {
    if (traits & IN_BACKWARD)
        return PHASE_BACKWARD;
    return traits & IN_OPTIMIZER ? PHASE_OPTIMIZER : PHASE_FORWARD;
}

static enum phase recorded_phase_at(const struct profile *profile, int64_t time_ns) {
    size_t begun = vec_count_up_to(&profile->phases, time_ns, time_ns);
    uint8_t phase = begun ? profile->phases.items[begun - 1].phase : JOB_BETWEEN_PHASES;
    if (phase == JOB_BACKWARD)
        return PHASE_BACKWARD;
    return phase == JOB_OPTIMIZER ? PHASE_OPTIMIZER : PHASE_FORWARD;
}

struct phases phases_find(const struct profile *profile, const struct device *device, struct arena *arena) {
    struct phases phases = {traits_of_stacks(profile, arena)};
    VEC(struct phase_run) runs = {0};
    vec_each (event, &device->events) {
        if (event->kind != EVENT_ALLOC)
            continue;
        enum phase phase = phase_of(phases.traits[device->blocks.items[event->subject].stack]);
        if (profile->phases.count)
            phase = recorded_phase_at(profile, event->time_ns);
        uint32_t index = (uint32_t)(event - device->events.items);
        if (!runs.count || vec_last(&runs)->phase != phase)
            vec_push(&runs, (struct phase_run){phase, index});
        vec_last(&runs)->last_alloc_event = index;
    }
    phases.count = runs.count;
    phases.items = runs.count ? arena_copy(arena, runs.items, runs.count * sizeof *runs.items) : NULL;
    vec_free(&runs);
    return phases;
}

size_t phases_run_at(const struct phases *phases, uint32_t event) {
    size_t begun = vec_count_up_to(phases, first_event, event);
    return begun ? begun - 1 : 0;
}

static int by_peak(const void *left, const void *right) {
    return ORDER(((const struct phase_peak *)right)->peak_bytes, ((const struct phase_peak *)left)->peak_bytes);
}

static void replay_peaks(const struct profile *profile, const struct device *device, const struct phases *phases,
                         uint64_t highest[PHASES]) {
    struct level level = level_at_start(device);
    size_t at = 0, first_counted = history_events_before_reset(profile, device);
    vec_each (run, phases) {
        for (; at <= run->last_alloc_event; at++) {
            level_apply(&level, device, &device->events.items[at]);
            if (at >= run->first_event && at >= first_counted)
                highest[run->phase] = GREATER(highest[run->phase], level.live_bytes);
        }
    }
}

struct phase_peaks phase_peaks(const struct profile *profile, const struct device *device,
                               const struct phases *phases) {
    const uint64_t *recorded = device->figures.phase_peak_bytes;
    uint64_t highest[PHASES] = {[PHASE_FORWARD] = recorded[JOB_FORWARD],
                                [PHASE_BACKWARD] = recorded[JOB_BACKWARD],
                                [PHASE_OPTIMIZER] = recorded[JOB_OPTIMIZER]};
    if (!highest[PHASE_FORWARD] && !highest[PHASE_BACKWARD] && !highest[PHASE_OPTIMIZER])
        replay_peaks(profile, device, phases, highest);
    struct phase_peaks peaks = {.are_recorded = profile->phases.count != 0};
    for (size_t phase = 0; phase < PHASES; phase++)
        if (highest[phase])
            peaks.items[peaks.count++] = (struct phase_peak){phase_names[phase], highest[phase]};
    vec_sort(&peaks, by_peak);
    bool holds_the_peak = peaks.items[0].peak_bytes == device->figures.peak_bytes;
    return peaks.count > 1 && holds_the_peak ? peaks : (struct phase_peaks){0};
}

#include "analysis/training/phases.h"

#include "analysis/usage/peak.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/history.h"

const char *const phase_names[PHASES] = {"forward", "backward", "optimizer"};

bool device_is_torch(const struct profile *profile, const struct device *device) {
    if (!text_is(profile_text(profile, profile->source), PROFILE_FROM_MEMPROF) || device->kind == DEVICE_CPU)
        return true;
    vec_each (block, &device->blocks)
        if (block->pool && text_is(profile_text(profile, block->pool), "PyTorch"))
            return true;
    return false;
}

static unsigned traits_of_frame(const struct profile *profile, const struct frame *frame) {
    static const char *const backward[] = {"autograd::Engine::", "autograd::engine::", "as in backward", NULL};
    static const char *const engine_calls[] = {"grad",
                                               "_engine_run_backward",
                                               "recompute_fn",
                                               "_pre_backward_hook",
                                               "_post_backward_hook",
                                               "pre_backward",
                                               "post_backward",
                                               NULL};
    static const char *const setup[] = {"__init__", "_apply", "load_state_dict", NULL};
    static const char *const workspace[] = {"Workspace", "BlasHandle", NULL};
    const char *name = profile_text(profile, frame->name), *file = profile_text(profile, frame->file);
    bool in_module = strstr(file, "nn/modules/");
    if (text_has_any(name, backward) || text_is(name, "backward") ||
        (strstr(file, "torch/") && text_is_any(name, engine_calls)))
        return IN_BACKWARD;
    if (text_is(name, "zero_grad") || text_starts(name, "Optimizer.zero_grad"))
        return IN_ZERO_GRAD;
    if (strstr(file, "torch/optim/") || text_starts(name, "Optimizer.step"))
        return IN_OPTIMIZER;
    if ((in_module && text_is(name, "_call_impl")) || text_starts(name, "nn.Module: "))
        return IN_MODULE_CALL;
    if ((in_module && text_is_any(name, setup)) || text_is(name, "from_pretrained"))
        return IN_MODULE_SETUP;
    return text_has_any(name, workspace) ? IN_WORKSPACE : 0;
}

static uint8_t *traits_of_stacks(const struct profile *profile, struct arena *arena) {
    uint8_t *of_frame = arena_array(arena, uint8_t, profile->frames.all.count);
    uint8_t *of_stack = arena_array(arena, uint8_t, profile->stacks.all.count);
    for (frame_id id = 0; id < profile->frames.all.count; id++)
        of_frame[id] = id ? (uint8_t)traits_of_frame(profile, profile_frame(profile, id)) : 0;
    for (stack_id id = 0; id < profile->stacks.all.count; id++) {
        struct id_list stack = profile_stack(profile, id);
        /* After an excuse come the frames of the block's free, which say nothing of its allocation. */
        size_t count = profile_stack_is_known(profile, id) ? stack.count : LESSER(stack.count, 1);
        for (size_t i = 0; i < count; i++)
            of_stack[id] |= of_frame[stack.ids[i]];
        /* An optimizer's step may call a closure, which runs the whole model. */
        if (of_stack[id] & (IN_BACKWARD | IN_MODULE_CALL | IN_ZERO_GRAD))
            of_stack[id] &= (uint8_t)~IN_OPTIMIZER;
    }
    return of_stack;
}

struct phases phases_find(const struct profile *profile, const struct device *device, struct arena *arena) {
    struct phases phases = {traits_of_stacks(profile, arena)};
    VEC(struct phase_run) runs = {0};
    vec_each (event, &device->events) {
        if (event->kind != EVENT_ALLOC)
            continue;
        unsigned traits = phases.traits[device->blocks.items[event->subject].stack];
        enum phase phase = traits & IN_BACKWARD    ? PHASE_BACKWARD
                           : traits & IN_OPTIMIZER ? PHASE_OPTIMIZER
                                                   : PHASE_FORWARD;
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

struct phase_peaks phase_peaks(const struct profile *profile, const struct device *device, struct arena *arena) {
    struct phase_peaks peaks = {0};
    if (!device_is_torch(profile, device))
        return peaks;
    struct phases phases = phases_find(profile, device, arena);
    uint64_t highest[PHASES] = {0};
    struct level level = level_at_start(device);
    size_t at = 0;
    vec_each (run, &phases) {
        for (; at <= run->last_alloc_event; at++) {
            level_apply(&level, device, &device->events.items[at]);
            if (at >= run->first_event)
                highest[run->phase] = GREATER(highest[run->phase], level.live_bytes);
        }
    }
    for (size_t phase = 0; phase < PHASES; phase++)
        if (highest[phase])
            peaks.items[peaks.count++] = (struct phase_peak){phase_names[phase], highest[phase]};
    vec_sort(&peaks, by_peak);
    return peaks.count > 1 && peaks.items[0].peak_bytes == device->figures.peak_bytes ? peaks : (struct phase_peaks){0};
}

const char *phase_peaks_text(struct phase_peaks peaks, struct arena *arena) {
    const char *text = "Peak by phase (inferred):";
    if (!peaks.count)
        return NULL;
    for (size_t i = 0; i < peaks.count; i++)
        text = arena_format(arena, "%s %s %s%s", text, peaks.items[i].name, units_bytes(peaks.items[i].peak_bytes).text,
                            i + 1 < peaks.count ? "," : ".");
    return arena_format(arena, "%s Trimming the %s phase alone saves at most %s.", text, peaks.items[0].name,
                        units_bytes(peaks.items[0].peak_bytes - peaks.items[1].peak_bytes).text);
}

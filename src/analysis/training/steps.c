#include "analysis/training/steps.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "profile/history.h"

struct recurrence {
    size_t count;
    int64_t first_ns, last_ns;
    double covered_ns; /* overlapping ranges can add up to more than any time */
    bool frees;
};

/* From the first allocation to the last allocation or kernel. */
static struct pause working_time(const struct subject *subject) {
    struct pause time = {INT64_MAX, 0};
    vec_each (event, &subject->device->events)
        if (event->kind == EVENT_ALLOC)
            time = (struct pause){LESSER(time.start_ns, event->time_ns), event->time_ns};
    vec_each (span, &subject->profile->spans)
        if (span->kind == SPAN_KERNEL)
            time.end_ns = GREATER(time.end_ns, span->start_ns);
    return time;
}

/* A loop that stopped well before the work did was setting up. */
static bool runs_to_the_end(const struct recurrence *seen, struct pause time) {
    int64_t length = seen->last_ns - seen->first_ns;
    return seen->count >= LEAST_STEPS && time.end_ns - seen->last_ns <= length / 2;
}

static void note(struct recurrence *seen, int64_t time_ns) {
    if (!seen->count)
        seen->first_ns = time_ns;
    seen->count++;
    seen->last_ns = time_ns;
}

/* "step 7" and "step 8" are one range. */
static uint64_t family_of(const struct profile *profile, const struct span *span) {
    const char *name = profile_text(profile, span->name);
    size_t size = strlen(name);
    while (size && isdigit((unsigned char)name[size - 1]))
        size--;
    return hash_bytes(name, size);
}

static bool is_step_range(const struct subject *subject, const struct span *span, int64_t *covered_until_ns) {
    if (span->kind != SPAN_RANGE || span->start_ns < subject->profile->history_start_ns)
        return false;
    const char *name = profile_text(subject->profile, span->name);
    if (strcasestr(name, "step") || strcasestr(name, "iter"))
        return true;
    /* A range with another name counts only if no range is around it, since an inner one may be a layer. A framework
     * puts ranges around layers and operators with nothing around them, so there none counts. */
    bool is_outermost = span->start_ns >= *covered_until_ns;
    *covered_until_ns = GREATER(*covered_until_ns, span->end_ns);
    return is_outermost && !subject->framework && !strcasestr(name, "layer") && !strcasestr(name, "load");
}

static void from_ranges(const struct subject *subject, struct pause time, struct step_starts *steps) {
    VEC(struct recurrence) families = {0};
    struct map places = {0};
    int64_t covered_until_ns = 0;
    vec_each (span, &subject->profile->spans) {
        if (!is_step_range(subject, span, &covered_until_ns))
            continue;
        uint64_t family = family_of(subject->profile, span);
        if (!map_get(&places, family)) {
            vec_push(&families, (struct recurrence){0});
            map_put(&places, family, families.count);
        }
        struct recurrence *seen = &families.items[map_get(&places, family) - 1];
        note(seen, span->start_ns); // NOLINT(clang-analyzer-core.NullDereference)
        seen->covered_ns += (double)(span->end_ns - span->start_ns);
    }
    const struct recurrence *best = NULL;
    vec_each (seen, &families)
        if (runs_to_the_end(seen, time) && (!best || seen->covered_ns > best->covered_ns))
            best = seen;
    covered_until_ns = 0;
    vec_each (span, &subject->profile->spans)
        if (best && is_step_range(subject, span, &covered_until_ns) &&
            map_get(&places, family_of(subject->profile, span)) == (size_t)(best - families.items) + 1)
            vec_push(steps, history_events_until(subject->device, span->start_ns - 1));
    map_free(&places);
    vec_free(&families);
}

static size_t kernels_during(const struct profile *profile, const struct recurrence *seen) {
    size_t count = 0;
    vec_each (span, &profile->spans)
        if (span->kind == SPAN_KERNEL && span->start_ns >= seen->first_ns && span->start_ns <= seen->last_ns)
            count++;
    return count;
}

static bool marks_steps_better(const struct recurrence *seen, const struct recurrence *other) {
    return seen->frees != other->frees ? seen->frees : seen->count < other->count;
}

/* The rarest stack that recurs to the end, or 0. Loading a model also allocates in a loop; it is told from steps by
 * freeing nothing and running no kernel between its allocations. */
static stack_id choose_marker(const struct subject *subject, struct pause time) {
    struct recurrence *of_stack = arena_array(subject->arena, struct recurrence, subject->profile->stacks.all.count);
    const struct recurrence *best = NULL;
    int64_t last_alloc_ns = 0;
    vec_each (block, &subject->device->blocks)
        if (block->alloc_event != NO_EVENT)
            last_alloc_ns = GREATER(last_alloc_ns, block->born_ns);
    vec_each (event, &subject->device->events) {
        if (event->kind == EVENT_ALLOC)
            note(&of_stack[subject->device->blocks.items[event->subject].stack], event->time_ns);
        if (event->kind == EVENT_FREE && event->time_ns < last_alloc_ns)
            of_stack[subject->device->blocks.items[event->subject].stack].frees = true;
    }
    for (const struct recurrence *seen = of_stack + 1; seen < of_stack + subject->profile->stacks.all.count; seen++)
        if (runs_to_the_end(seen, time) && profile_stack_is_known(subject->profile, (stack_id)(seen - of_stack)) &&
            (!best || marks_steps_better(seen, best)))
            best = seen;
    if (!best || (!best->frees && kernels_during(subject->profile, best) < best->count - 1))
        return 0;
    return (stack_id)(best - of_stack);
}

/* A model's layers recur too, but its first and last operations come once in a pass. The history may start or stop in
 * the middle of one, so this is the rarer of the two; 0 if no model was called. */
static stack_id edge_of_model(const struct device *device, const uint8_t *traits) {
    stack_id first = 0, last = 0;
    size_t first_count = 0, last_count = 0;
    vec_each (block, &device->blocks) {
        if (block->alloc_event != NO_EVENT &&
            (traits[block->stack] & (IN_MODULE_CALL | IN_WORKSPACE)) == IN_MODULE_CALL) {
            last = block->stack;
            first = first ? first : last;
        }
    }
    vec_each (block, &device->blocks) {
        if (block->stack == first)
            first_count++;
        if (block->stack == last)
            last_count++;
    }
    return first_count < last_count ? first : last;
}

static void from_stacks(const struct subject *subject, struct pause time, struct step_starts *steps) {
    const struct device *device = subject->device;
    stack_id marker = 0;
    if (subject_has_training_frames(subject)) {
        vec_each (run, &subject->phases)
            if (run->phase == PHASE_BACKWARD)
                vec_push(steps, run->first_event);
        if (steps->count)
            return;
        marker = edge_of_model(device, subject->phases.traits);
    }
    marker = marker ? marker : choose_marker(subject, time);
    vec_each (event, &device->events)
        if (marker && event->kind == EVENT_ALLOC && device->blocks.items[event->subject].stack == marker)
            vec_push(steps, (size_t)(event - device->events.items));
}

/* What memprof.step() and torch.profiler's schedule call theirs. The program's own word beats what its phases show. */
static bool has_ranges_named_step(const struct profile *profile) {
    vec_each (range, &profile->ranges) {
        const char *name = profile_text(profile, range->name);
        if (text_is(name, "step") || text_starts(name, "ProfilerStep#"))
            return true;
    }
    return false;
}

static void from_phases(const struct subject *subject, struct step_starts *steps) {
    vec_each (step, &subject->steps)
        if (step->time_ns >= subject->profile->history_start_ns)
            vec_push(steps, history_events_until(subject->device, step->time_ns));
}

struct step_starts steps_find(const struct subject *subject) {
    struct step_starts steps = {0};
    struct pause time = working_time(subject);
    if (subject->steps.count && !has_ranges_named_step(subject->profile))
        from_phases(subject, &steps);
    if (!steps.count)
        from_ranges(subject, time, &steps);
    if (!steps.count)
        from_stacks(subject, time, &steps);
    struct step_starts kept = {0};
    if (steps.count >= LEAST_STEPS) {
        kept.items = arena_copy(subject->arena, steps.items, steps.count * sizeof *steps.items);
        kept.count = steps.count;
    }
    vec_free(&steps);
    return kept;
}

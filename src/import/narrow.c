/* Takes out of a profile what a request did not ask for. */
#include "base/numbers.h"
#include "base/text.h"
#include "import/import.h"

static bool wants_span_kind(const struct trace_request *request, enum span_kind kind) {
    return (request->span_kinds >> kind) & 1;
}

static bool any_operator_has(const struct profile *profile, const char *key) {
    vec_each (span, &profile->spans) {
        if (span->kind != SPAN_OPERATOR)
            continue;
        struct id_list pairs = profile_metadata(profile, span->metadata);
        for (size_t i = 0; i < pairs.count; i += 2)
            if (text_is(profile_text(profile, pairs.ids[i]), key))
                return true;
    }
    return false;
}

static void warn_of_idle_switches(struct profile *profile, const struct trace_request *request) {
    static const struct {
        enum trace_switch which;
        const char *name, *key, *need;
    } switches[] = {
        {TRACE_SHAPES, "PROFILE_REPORT_INPUT_SHAPES", "Input Dims", "PyTorch operator"},
        {TRACE_FLOPS, "PROFILE_WITH_FLOPS", "flops", "PyTorch matrix product, convolution or attention"},
        {TRACE_MODULES, "PROFILE_WITH_MODULES", "Module Hierarchy", "operator of a PyTorch module"},
    };
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        if (!(request->switches & switches[i].which) || any_operator_has(profile, switches[i].key))
            continue;
        if (wants_span_kind(request, SPAN_OPERATOR))
            profile_warn(profile, "%s does not apply: no %s ran in Python's main thread while it was on.",
                         switches[i].name, switches[i].need);
        else
            profile_warn(profile, "%s does not apply: ACTIVITY_TYPES lacks cpu_op.", switches[i].name);
    }
}

static void narrow_spans(struct profile *profile, const struct trace_request *request, struct pause window) {
    size_t kept = 0;
    vec_each (span, &profile->spans) {
        bool is_in_window = span->end_ns >= window.start_ns && span->start_ns < window.end_ns;
        if (is_in_window && wants_span_kind(request, span->kind))
            profile->spans.items[kept++] = *span;
    }
    profile->spans.count = kept;
}

static void drop_histories(struct profile *profile) {
    vec_each (device, &profile->devices)
        profile_drop_history(device);
    profile->history_start_ns = profile->end_ns;
    profile->dropped_entries += profile->kept_entries;
    profile->kept_entries = 0;
    profile_warn(profile,
                 "PROFILE_PROFILE_MEMORY is off, so the timeline has no allocations. Peaks and totals are kept.");
}

static void drop_event_stacks(struct profile *profile) {
    vec_each (device, &profile->devices)
        vec_each (event, &device->events)
            event->stack = 0;
}

static int by_start(const void *left, const void *right) {
    return ORDER(((const struct pause *)left)->start_ns, ((const struct pause *)right)->start_ns);
}

void import_narrow(struct profile *profile, const struct trace_request *request, struct pause window) {
    narrow_spans(profile, request, window);
    if (window.start_ns)
        vec_push(&profile->pauses, (struct pause){0, window.start_ns});
    if (window.end_ns < profile->end_ns)
        vec_push(&profile->pauses, (struct pause){window.end_ns, profile->end_ns});
    vec_sort(&profile->pauses, by_start);
    if (!(request->switches & TRACE_MEMORY))
        drop_histories(profile);
    if (!(request->switches & TRACE_STACKS))
        drop_event_stacks(profile);
    warn_of_idle_switches(profile, request);
}

/* Takes out of a profile what a request did not ask for. */
#include "base/text.h"
#include "import/import.h"

static bool any_span_has(const struct profile *profile, const char *key) {
    vec_each (span, &profile->spans) {
        struct id_list pairs = profile_metadata(profile, span->kind == SPAN_OPERATOR ? span->metadata : 0);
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
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if ((request->switches & switches[i].which) && !any_span_has(profile, switches[i].key))
            profile_warn(profile, "%s does not apply: %s%s%s.", switches[i].name,
                         request->span_kinds >> SPAN_OPERATOR & 1 ? "no " : "ACTIVITY_TYPES lacks cpu_op",
                         request->span_kinds >> SPAN_OPERATOR & 1 ? switches[i].need : "",
                         request->span_kinds >> SPAN_OPERATOR & 1 ? " ran in Python's main thread while it was on"
                                                                  : "");
}

void import_narrow(struct profile *profile, const struct trace_request *request, struct pause window) {
    size_t kept = 0;
    vec_each (span, &profile->spans)
        if ((request->span_kinds >> span->kind & 1) && span->end_ns >= window.start_ns &&
            span->start_ns < window.end_ns)
            profile->spans.items[kept++] = *span;
    profile->spans.count = kept;
    if (window.start_ns)
        vec_push(&profile->pauses, (struct pause){0, window.start_ns});
    if (window.end_ns < profile->end_ns)
        vec_push(&profile->pauses, (struct pause){window.end_ns, profile->end_ns});
    vec_each (device, &profile->devices) {
        if (!(request->switches & TRACE_MEMORY))
            profile_drop_history(device);
        vec_each (event, &device->events)
            event->stack = request->switches & TRACE_STACKS ? event->stack : 0;
    }
    if (!(request->switches & TRACE_MEMORY)) {
        profile->history_start_ns = profile->end_ns;
        profile->dropped_entries += profile->kept_entries;
        profile->kept_entries = 0;
        profile_warn(profile,
                     "PROFILE_PROFILE_MEMORY is off, so the timeline has no allocations. Peaks and totals are kept.");
    }
    warn_of_idle_switches(profile, request);
}

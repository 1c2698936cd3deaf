#include "report/summary.h"

#include "analysis/training/phases.h"
#include "base/numbers.h"
#include "base/units.h"

enum { END_SITES = 3, SHOWN_RANGES = 10, SHOWN_FINDINGS = 5 };

struct summary {
    FILE *stream;
    const struct profile *profile;
    const struct sites *sites;
    struct summary_options options;
    struct arena arena;
};

static void print_stack(struct summary *summary, stack_id id) {
    struct id_list stack = profile_stack(summary->profile, id);
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame *frame = profile_frame(summary->profile, stack.ids[i]);
        fprintf(summary->stream, "%21s%s%s\n", "", frame_label(summary->profile, frame, &summary->arena),
                frame->flags & FRAME_INLINED ? " (inlined)" : "");
    }
}

static void print_shares(struct summary *summary, struct shares shares, uint64_t total_bytes, size_t most) {
    /* A line for "1 more site" could as well name it. */
    size_t shown = shares.count <= most + 1 ? shares.count : most;
    uint64_t rest_bytes = total_bytes;
    for (const struct share *share = shares.items; share < shares.items + shown; share++) {
        fprintf(summary->stream, "%11s %4s  %s\n", units_bytes(share->bytes).text,
                units_percent(share->bytes, total_bytes).text, sites_label(summary->sites, share->id));
        if (summary->options.with_stacks)
            print_stack(summary, share->stack);
        rest_bytes -= share->bytes;
    }
    if (shown < shares.count)
        fprintf(summary->stream, "%11s %4s  %zu more sites\n", units_bytes(rest_bytes).text,
                units_percent(rest_bytes, total_bytes).text, shares.count - shown);
    if (shares.count)
        fputc('\n', summary->stream);
}

void summary_print_findings(FILE *stream, struct findings findings) {
    for (size_t i = 0; i < findings.count && i < SHOWN_FINDINGS; i++) {
        const struct finding *finding = &findings.items[i];
        fprintf(stream, "%s\n", finding->title);
        for (size_t line = 0; line < finding->evidence_count; line++)
            fprintf(stream, "  %s\n", finding->evidence[line]);
        fprintf(stream, "  Try: %s\n\n", finding->advice);
    }
    if (findings.count > SHOWN_FINDINGS)
        fprintf(stream, "`memprof stats --json` lists %zu smaller findings.\n\n", findings.count - SHOWN_FINDINGS);
}

static void print_answers(struct summary *summary, const struct device *device) {
    struct subject subject = {summary->profile, summary->sites, device, &summary->arena};
    const char *categories = categories_text(subject);
    const char *phases = phase_peaks_text(phase_peaks(subject.profile, device, subject.arena), subject.arena);
    if (categories)
        fprintf(summary->stream, "%s\n%s", categories, phases ? "" : "\n");
    if (phases)
        fprintf(summary->stream, "%s\n\n", phases);
    struct findings findings = findings_of(subject);
    summary_print_findings(summary->stream, findings);
    vec_free(&findings);
}

static void print_driver_view(const struct summary *summary, const struct device *device) {
    const struct figures *figures = &device->figures;
    if (figures->driver_used_bytes <= figures->driver_tracked_bytes)
        return;
    fprintf(summary->stream,
            "The driver reported up to %s in use (sampled), %s more than was reserved then: contexts, loaded "
            "code,\nrounding and other processes.",
            units_bytes(figures->driver_used_bytes).text,
            units_bytes(figures->driver_used_bytes - figures->driver_tracked_bytes).text);
    fprintf(summary->stream, device->context_stack ? " The context was created at %s.\n\n" : "\n\n",
            sites_label(summary->sites, summary->sites->of_stack[device->context_stack]));
}

static void print_device(struct summary *summary, const struct device *device) {
    const struct figures *figures = &device->figures;
    FILE *stream = summary->stream;
    fprintf(stream, "%s\n\n", peak_headline(summary->profile, device, &summary->arena));
    print_shares(summary, peak_by_site(device, summary->sites, &summary->arena), figures->peak_bytes,
                 summary->options.site_count);
    vec_each (pause, &summary->profile->pauses)
        if (figures->peak_bytes && figures->peak_ns >= pause->start_ns && figures->peak_ns <= pause->end_ns)
            fputs("This peak came while recording was off. For a region's own, call memprof_reset_peak() as it "
                  "starts.\n\n",
                  stream);
    print_answers(summary, device);
    if (summary->options.is_brief || (device->unknown & UNKNOWN_HISTORY))
        return;
    print_driver_view(summary, device);
    fprintf(stream, "%s allocation%s and %s free%s", units_count(figures->allocs).text, units_plural(figures->allocs),
            units_count(figures->frees).text, units_plural(figures->frees));
    fprintf(stream, device->name ? " on %s. " : ". ", profile_text(summary->profile, device->name));
    if (!figures->live_blocks) {
        fputs("Nothing was live at the end.\n\n", stream);
        return;
    }
    fprintf(stream,
            device->unknown & UNKNOWN_BLOCK_COUNT ? "Live at the end: %s\n\n" : "Live at the end: %s in %s block%s\n\n",
            units_bytes(figures->live_bytes).text, units_count(figures->live_blocks).text,
            units_plural(figures->live_blocks));
    print_shares(summary, end_by_site(device, summary->sites, &summary->arena), figures->live_bytes, END_SITES);
}

static int by_peak(const void *left, const void *right) {
    const struct range_totals *a = left, *b = right;
    return a->peak_bytes != b->peak_bytes ? ORDER(b->peak_bytes, a->peak_bytes) : ORDER(b->total_ns, a->total_ns);
}

static void print_ranges(struct summary *summary) {
    size_t count = summary->profile->ranges.count;
    if (!count)
        return;
    struct range_totals *ranges = arena_copy(&summary->arena, summary->profile->ranges.items, count * sizeof *ranges);
    qsort(ranges, count, sizeof *ranges, by_peak);
    fprintf(summary->stream, "%11s %8s  %s\n", "peak", "times", "range");
    for (size_t i = 0; i < count && i < SHOWN_RANGES; i++)
        fprintf(summary->stream, "%11s %8s  %s\n",
                ranges[i].peak_unknown ? "unknown" : units_bytes(ranges[i].peak_bytes).text,
                units_count(ranges[i].count).text, profile_text(summary->profile, ranges[i].name));
    if (count > SHOWN_RANGES)
        fprintf(summary->stream, "%22s%zu more\n", "", count - SHOWN_RANGES);
    fputc('\n', summary->stream);
}

static const char *kernel_time(const struct activity_totals *activity, struct arena *arena) {
    if (activity->untimed_kernels && !activity->kernel_ns)
        return "time unknown";
    return arena_format(arena, "%s%s", activity->untimed_kernels ? "at least " : "",
                        units_duration((int64_t)activity->kernel_ns).text);
}

static void print_run(struct summary *summary) {
    const struct profile *profile = summary->profile;
    const struct activity_totals *activity = &profile->activity;
    FILE *stream = summary->stream;
    bool has_activity = activity->kernels || activity->copies || activity->fills;
    if (has_activity)
        fprintf(stream, "%s kernel%s (%s on the device), %s cop%s, %s fill%s\n", units_count(activity->kernels).text,
                units_plural(activity->kernels), kernel_time(activity, &summary->arena),
                units_count(activity->copies).text, activity->copies == 1 ? "y" : "ies",
                units_count(activity->fills).text, units_plural(activity->fills));
    if (activity->is_unknown)
        fputs("Kernels, copies and fills were not recorded (--no-kernels).\n", stream);
    if (profile->dropped_entries)
        fprintf(stream, "The timeline holds the last %s of %s entries; the figures above cover the whole run.\n",
                units_count(profile->kept_entries).text,
                units_count(profile->kept_entries + profile->dropped_entries).text);
    if (profile->ending)
        fprintf(stream, "The program %s.\n", profile_text(profile, profile->ending));
    if (has_activity || activity->is_unknown || profile->dropped_entries || profile->ending)
        fputc('\n', stream);
}

void summary_print(FILE *stream, const struct profile *profile, const struct sites *sites,
                   struct summary_options options) {
    struct summary summary = {stream, profile, sites, options, {0}};
    const struct device *first = device_to_show(profile);
    if (first)
        print_device(&summary, first);
    else
        fputs("No memory was allocated on any device, or this file does not record it.\n\n", stream);
    vec_each (device, &profile->devices)
        if (device != first && device_has_memory(device))
            print_device(&summary, device);
    if (profile->peak_reset_ns)
        fprintf(stream, "The program reset its peak at %s; peaks are since then.\n\n",
                units_duration(profile->peak_reset_ns).text);
    if (!options.is_brief) {
        print_ranges(&summary);
        print_run(&summary);
    }
    vec_each (warning, &profile->warnings)
        fprintf(stream, "Warning: %s\n%s", profile_text(profile, *warning),
                warning == vec_last(&profile->warnings) ? "\n" : "");
    arena_free(&summary.arena);
}

#include "report/summary.h"

#include "base/numbers.h"
#include "base/units.h"
#include "report/stacks.h"

enum { END_SITES = 3, SHOWN_RANGES = 10, STACK_INDENT = 21 };

struct summary {
    FILE *stream;
    const struct profile *profile;
    const struct sites *sites;
    struct summary_options options;
    struct arena arena;
};

static void print_shares(struct summary *summary, struct shares shares, uint64_t total_bytes, size_t most) {
    /* A line for "1 more site" could as well name it. */
    size_t shown = shares.count <= most + 1 ? shares.count : most;
    uint64_t rest_bytes = total_bytes;
    for (const struct share *share = shares.items; share < shares.items + shown; share++) {
        fprintf(summary->stream, "%11s %4s  %s\n", units_bytes(share->bytes).text,
                units_percent(share->bytes, total_bytes).text, sites_label(summary->sites, share->id));
        stack_print(summary->stream, summary->profile, share->stack, summary->options.stacks, STACK_INDENT);
        rest_bytes -= share->bytes;
    }
    if (shown < shares.count)
        fprintf(summary->stream, "%11s %4s  %zu more sites\n", units_bytes(rest_bytes).text,
                units_percent(rest_bytes, total_bytes).text, shares.count - shown);
    if (shares.count)
        fputc('\n', summary->stream);
}

static void print_uses(struct summary *summary, struct groups uses) {
    size_t most = summary->options.site_count;
    size_t shown = uses.count <= most + 1 ? uses.count : most;
    uint64_t rest_bytes = uses.bytes;
    for (const struct group *use = uses.items; use < uses.items + shown; use++) {
        fprintf(summary->stream, "%11s %4s  %s\n", units_bytes(use->bytes).text,
                units_percent(use->bytes, uses.bytes).text, use->name);
        rest_bytes -= use->bytes;
    }
    if (shown < uses.count)
        fprintf(summary->stream, "%11s %4s  %zu more\n", units_bytes(rest_bytes).text,
                units_percent(rest_bytes, uses.bytes).text, uses.count - shown);
    fputc('\n', summary->stream);
}

static void print_inferences(FILE *stream, const struct device_report *report) {
    if (report->categories_line)
        fprintf(stream, "%s\n", report->categories_line);
    if (report->phases_line)
        fprintf(stream, "%s\n", report->phases_line);
    if (report->categories_line || report->phases_line)
        fputc('\n', stream);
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
    if (device->context_stack)
        fprintf(summary->stream, " The context was created at %s.",
                sites_label_of_stack(summary->sites, device->context_stack));
    fputs("\n\n", summary->stream);
}

static void print_end(struct summary *summary, const struct device_report *report) {
    const struct device *device = report->device;
    const struct figures *figures = &device->figures;
    FILE *stream = summary->stream;
    fprintf(stream, "%s allocation%s and %s free%s", units_count(figures->allocs).text, units_plural(figures->allocs),
            units_count(figures->frees).text, units_plural(figures->frees));
    if (device->name)
        fprintf(stream, " on %s", profile_text(summary->profile, device->name));
    if (!figures->live_blocks) {
        fputs(". Nothing was live at the end.\n\n", stream);
        return;
    }
    fprintf(stream, ". Live at the end: %s", units_bytes(figures->live_bytes).text);
    if (!(device->unknown & UNKNOWN_BLOCK_COUNT))
        fprintf(stream, " in %s block%s", units_count(figures->live_blocks).text, units_plural(figures->live_blocks));
    fputs("\n\n", stream);
    print_shares(summary, report->end_sites, figures->live_bytes, END_SITES);
}

static void print_device(struct summary *summary, const struct device_report *report) {
    const struct device *device = report->device;
    FILE *stream = summary->stream;
    fprintf(stream, "%s\n\n", report->headline);
    if (report->uses.count && summary->options.stacks == STACK_HIDDEN)
        print_uses(summary, report->uses);
    else
        print_shares(summary, report->peak_sites, device->figures.peak_bytes, summary->options.site_count);
    if (report->peak_is_in_pause)
        fputs("This peak came while recording was off. For a region's own, call memprof_reset_peak() as it starts.\n\n",
              stream);
    print_inferences(stream, report);
    worded_print(stream, report->findings);
    /* Host memory beside a GPU is seldom what the user came for. */
    if (report->unchecked.sentence &&
        (!device_kind_is_host(device->kind) || device == device_to_show(summary->profile)))
        fprintf(stream, "%s\n\n", report->unchecked.sentence);
    holders_print(stream, device, report->holders, summary->options.site_count);
    if (summary->options.is_brief || (device->unknown & UNKNOWN_HISTORY))
        return;
    print_driver_view(summary, device);
    print_end(summary, report);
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
    /* Of another tool's file, a warning says why they are unknown, unless its format never has any. */
    bool was_left_out =
        activity->is_unknown && strcmp(profile_text(profile, profile->source), PROFILE_FROM_MEMPROF) == 0;
    if (was_left_out)
        fputs("Kernels, copies and fills were not recorded (--no-kernels); ACTIVITIES_ENABLED=false does the same.\n",
              stream);
    if (profile->dropped_entries)
        fprintf(stream, "The timeline holds the last %s of %s entries; the figures above cover the whole run.\n",
                units_count(profile->kept_entries).text,
                units_count(profile->kept_entries + profile->dropped_entries).text);
    if (profile->ending)
        fprintf(stream, "The program %s.\n", profile_text(profile, profile->ending));
    if (has_activity || was_left_out || profile->dropped_entries || profile->ending)
        fputc('\n', stream);
}

void summary_print(FILE *stream, const struct report *report, struct summary_options options) {
    const struct profile *profile = report->profile;
    struct summary summary = {.stream = stream, .profile = profile, .sites = report->sites, .options = options};
    const struct device_report *first = report_of_device(report, device_to_show(profile));
    if (first)
        print_device(&summary, first);
    else
        fputs("No memory was allocated on any device, or this file does not record it.\n\n", stream);
    vec_each (device, report)
        if (device != first)
            print_device(&summary, device);
    if (profile->peak_reset_ns)
        fprintf(stream, "The program reset its peak at %s; peaks are since then%s.\n\n",
                units_duration(profile->peak_reset_ns).text, profile->ranges.count ? ", except those of ranges" : "");
    if (!options.is_brief) {
        print_ranges(&summary);
        print_run(&summary);
    }
    vec_each (warning, &profile->warnings)
        fprintf(stream, "Warning: %s\n", profile_text(profile, *warning));
    if (profile->warnings.count)
        fputc('\n', stream);
    arena_free(&summary.arena);
}

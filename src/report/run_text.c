#include "report/run_text.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

static int by_peak(const void *left, const void *right) {
    const struct range_totals *a = left, *b = right;
    return a->peak_bytes != b->peak_bytes ? ORDER(b->peak_bytes, a->peak_bytes) : ORDER(b->total_ns, a->total_ns);
}

void run_print_ranges(struct terminal *terminal, const struct profile *profile, size_t most) {
    size_t count = profile->ranges.count;
    if (!count || !most)
        return;
    struct arena arena = {0};
    struct range_totals *ranges = arena_copy(&arena, profile->ranges.items, count * sizeof *ranges);
    qsort(ranges, count, sizeof *ranges, by_peak);
    terminal_styled(terminal, STYLE_FAINT, "%11s %8s  %s\n", "peak", "times", "range");
    for (size_t i = 0; i < count && i < most; i++)
        terminal_print(terminal, "%11s %8s  %s\n",
                       ranges[i].peak_unknown ? "unknown" : units_bytes(ranges[i].peak_bytes).text,
                       units_count(ranges[i].count).text, profile_text(profile, ranges[i].name));
    if (count > most)
        terminal_styled(terminal, STYLE_FAINT, "%22s%zu more\n", "", count - most);
    terminal_print(terminal, "\n");
    arena_free(&arena);
}

static void print_activity(struct terminal *terminal, const struct activity_totals *activity) {
    terminal_print(terminal, "%s kernel%s (", units_count(activity->kernels).text, units_plural(activity->kernels));
    if (activity->untimed_kernels && !activity->kernel_ns)
        terminal_print(terminal, "time unknown");
    else
        terminal_print(terminal, "%s%s", activity->untimed_kernels ? "at least " : "",
                       units_duration((int64_t)activity->kernel_ns).text);
    terminal_print(terminal, " on the device), %s cop%s, %s fill%s\n", units_count(activity->copies).text,
                   activity->copies == 1 ? "y" : "ies", units_count(activity->fills).text,
                   units_plural(activity->fills));
}

bool run_print_totals(struct terminal *terminal, const struct profile *profile) {
    const struct activity_totals *activity = &profile->activity;
    bool has_activity = activity->kernels || activity->copies || activity->fills;
    if (has_activity)
        print_activity(terminal, activity);
    /* Of another tool's file, a warning says why they are unknown, unless its format never has any. */
    bool was_left_out = activity->is_unknown && text_is(profile_text(profile, profile->source), PROFILE_FROM_MEMPROF);
    if (was_left_out)
        terminal_print(terminal, "Kernels, copies and fills were not recorded (--no-kernels); "
                                 "ACTIVITIES_ENABLED=false does the same.\n");
    if (profile->dropped_entries)
        terminal_print(terminal,
                       "The timeline holds the last %s of %s entries; the figures above cover the whole run.\n",
                       units_count(profile->kept_entries).text,
                       units_count(profile->kept_entries + profile->dropped_entries).text);
    return has_activity || was_left_out || profile->dropped_entries;
}

bool run_print_caveats(struct terminal *terminal, const struct profile *profile, bool tells_ending) {
    if (profile->peak_reset_ns)
        terminal_print(terminal, "The program reset its peak at %s; peaks are since then%s.\n",
                       units_duration(profile->peak_reset_ns).text,
                       profile->ranges.count ? ", except those of ranges" : "");
    if (tells_ending && profile->ending)
        terminal_print(terminal, "The program %s.\n", profile_text(profile, profile->ending));
    vec_each (warning, &profile->warnings) {
        terminal_styled(terminal, STYLE_WARNING, "Warning:");
        terminal_print(terminal, " %s\n", profile_text(profile, *warning));
    }
    return profile->peak_reset_ns || (tells_ending && profile->ending) || profile->warnings.count;
}

#include "report/summary.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "report/bar.h"
#include "report/capacity.h"
#include "report/finding_text.h"
#include "report/run_text.h"
#include "report/tensors.h"

enum { END_SITES = 3, MOST_TENSORS = 5, STACK_INDENT = 21 };

struct summary {
    const struct report *report;
    struct summary_options options;
    const struct device_report *main; /* the device that the short form is about; NULL if none has memory */
    struct worded_findings findings;  /* of all devices, the most urgent first */
    struct tensor_kinds tensors;      /* the largest at the main device's peak */
};

/* ---- Tables ---- */

static void print_row(struct terminal *terminal, uint64_t bytes, uint64_t total_bytes, const char *name) {
    terminal_print(terminal, "%11s ", units_bytes(bytes).text);
    terminal_styled(terminal, STYLE_FAINT, "%4s", units_percent(bytes, total_bytes).text);
    terminal_print(terminal, "  %s\n", name);
}

static void print_rest(struct terminal *terminal, uint64_t bytes, uint64_t total_bytes, size_t count,
                       const char *what) {
    if (count)
        terminal_styled(terminal, STYLE_FAINT, "%11s %4s  %zu more%s\n", units_bytes(bytes).text,
                        units_percent(bytes, total_bytes).text, count, what);
}

/* A line for "1 more" could as well name it. */
static size_t count_shown(size_t count, size_t most) {
    return count <= most + 1 ? count : most;
}

static void print_sites(struct terminal *terminal, const struct summary *summary, struct shares shares,
                        uint64_t total_bytes, size_t most) {
    size_t shown = count_shown(shares.count, most);
    uint64_t rest_bytes = total_bytes;
    for (const struct share *share = shares.items; share < shares.items + shown; share++) {
        print_row(terminal, share->bytes, total_bytes, sites_label(summary->report->sites, share->id));
        stack_print(terminal, summary->report->profile, summary->report->sites, share->stack, summary->options.stacks,
                    STACK_INDENT);
        rest_bytes -= share->bytes;
    }
    print_rest(terminal, rest_bytes, total_bytes, shares.count - shown, " sites");
}

static void print_uses(struct terminal *terminal, struct groups uses, size_t most) {
    size_t shown = count_shown(uses.count, most);
    uint64_t rest_bytes = uses.bytes;
    for (const struct group *use = uses.items; use < uses.items + shown; use++) {
        print_row(terminal, use->bytes, uses.bytes, use->name);
        rest_bytes -= use->bytes;
    }
    print_rest(terminal, rest_bytes, uses.bytes, uses.count - shown, "");
}

/* ---- A device ---- */

static bool has_failed(const struct device_report *report) {
    return report->findings.count && worded_is_fatal(&report->findings.items[0]);
}

static void print_headline(struct terminal *terminal, const struct device_report *report, const struct detail *detail) {
    const struct device *device = report->device;
    const struct figures *figures = &device->figures;
    uint64_t reserved_bytes = device->unknown & UNKNOWN_RESERVED ? 0 : figures->peak_reserved_bytes;
    /* The failure has told when and where already. */
    if (!detail->is_whole && has_failed(report) && !(device->unknown & UNKNOWN_HISTORY)) {
        terminal_styled(terminal, STYLE_STRONG, "Peak %s on %s", units_bytes(figures->peak_bytes).text,
                        device_label(device->kind, device->index).text);
        if (reserved_bytes > figures->peak_bytes)
            terminal_styled(terminal, STYLE_STRONG, " (reserved up to %s)", units_bytes(reserved_bytes).text);
        terminal_print(terminal, "\n");
    } else {
        terminal_styled(terminal, STYLE_STRONG, "%s\n", report->headline);
    }
    struct capacity capacity = capacity_of(report->subject, &report->found, 0);
    bar_print_memory(terminal, &(struct memory_bar){.used_bytes = figures->peak_bytes,
                                                    .reserved_bytes = reserved_bytes,
                                                    .capacity_bytes = capacity.total_bytes,
                                                    .categories = report->categories,
                                                    .are_inferred = !report->categories_are_recorded});
}

static void print_peak(struct terminal *terminal, const struct summary *summary, const struct device_report *report,
                       const struct detail *detail) {
    print_headline(terminal, report, detail);
    struct tensor_kinds tensors = report == summary->main ? summary->tensors : (struct tensor_kinds){0};
    bool has_both = tensors.count && detail->has_sites_and_tensors;
    if (report->uses.count && summary->options.stacks == STACK_HIDDEN && (has_both || !tensors.count))
        print_uses(terminal, report->uses, detail->sites);
    else if (has_both || !tensors.count)
        print_sites(terminal, summary, report->peak_sites, report->device->figures.peak_bytes, detail->sites);
    if (has_both)
        terminal_styled(terminal, STYLE_FAINT, "  The largest tensors:\n");
    for (size_t i = 0; i < tensors.count && i < detail->tensors; i++)
        print_row(terminal, tensors.items[i].bytes, tensors.bytes, tensors.items[i].name);
    if (detail->has_holders && !detail->is_whole) {
        const struct worded_finding *first = summary->findings.count ? summary->findings.items : NULL;
        bool has_named_it = first && first->holder && (!first->verdict || text_is(first->cause, "growth"));
        holders_print_largest(terminal, report->device, report->holders, has_named_it ? first->holder : NULL);
    }
    terminal_print(terminal, "\n");
}

static void print_driver_view(struct terminal *terminal, const struct summary *summary, const struct device *device) {
    const struct figures *figures = &device->figures;
    if (!figures_other_bytes(figures))
        return;
    terminal_print(terminal,
                   "The driver reported up to %s in use (sampled), %s more than was reserved then: contexts, loaded "
                   "code, rounding and other processes.",
                   units_bytes(figures->driver_used_bytes).text, units_bytes(figures_other_bytes(figures)).text);
    if (device->context_stack)
        terminal_print(terminal, " The context was created at %s.",
                       sites_label_of_stack(summary->report->sites, device->context_stack));
    terminal_print(terminal, "\n\n");
}

static void print_counts(struct terminal *terminal, const struct profile *profile, const struct device *device) {
    const struct figures *figures = &device->figures;
    terminal_print(terminal, "%s allocation%s and %s free%s", units_count(figures->allocs).text,
                   units_plural(figures->allocs), units_count(figures->frees).text, units_plural(figures->frees));
    if (device->name)
        terminal_print(terminal, " on %s", profile_text(profile, device->name));
    if (!figures->live_blocks) {
        terminal_print(terminal, ". Nothing was live at the end.\n");
        return;
    }
    terminal_print(terminal, ". Live at the end: %s", units_bytes(figures->live_bytes).text);
    if (!(device->unknown & UNKNOWN_BLOCK_COUNT))
        terminal_print(terminal, " in %s block%s", units_count(figures->live_blocks).text,
                       units_plural(figures->live_blocks));
    terminal_print(terminal, "\n");
}

/* What only the long form has. */
static void print_particulars(struct terminal *terminal, const struct summary *summary,
                              const struct device_report *report, const struct detail *detail) {
    const struct device *device = report->device;
    if (report->categories_line)
        terminal_print(terminal, "%s\n", report->categories_line);
    if (report->phases_line)
        terminal_print(terminal, "%s\n", report->phases_line);
    if (report->categories_line || report->phases_line)
        terminal_print(terminal, "\n");
    holders_print(terminal, device, report->holders, detail->sites);
    if (device->unknown & UNKNOWN_HISTORY)
        return;
    print_driver_view(terminal, summary, device);
    print_counts(terminal, summary->report->profile, device);
    if (device->figures.live_blocks)
        print_sites(terminal, summary, report->end_sites, device->figures.live_bytes, END_SITES);
    terminal_print(terminal, "\n");
}

/* ---- The whole ---- */

static bool print_other_peaks(struct terminal *terminal, const struct summary *summary) {
    size_t count = 0;
    vec_each (report, summary->report) {
        const struct device *device = report->device;
        /* A framework keeps a few bytes of pinned memory for itself. */
        bool is_slight = device_kind_is_host(device->kind) && device->figures.peak_bytes < MIB;
        if (report == summary->main || is_slight)
            continue;
        terminal_print(terminal, "%s%s on %s",
                       count++ ? ", " : "Other devices: ", units_bytes(device->figures.peak_bytes).text,
                       device_label(device->kind, device->index).text);
    }
    if (count)
        terminal_print(terminal, "\n");
    return count > 0;
}

/* The short form has each kind of caveat once, since devices are recorded alike. */
static bool print_caveats_of_devices(struct terminal *terminal, const struct summary *summary, bool is_whole) {
    bool has_pause = false, has_unchecked = false;
    vec_each (report, summary->report) {
        /* Host memory beside a GPU is seldom what the user came for. */
        bool matters = report == summary->main || !device_kind_is_host(report->device->kind);
        if (report->peak_is_in_pause && (is_whole || (matters && !has_pause))) {
            terminal_print(terminal,
                           "The peak on %s came while recording was off. For a region's own, call "
                           "memprof_reset_peak() as it starts.\n",
                           device_label(report->device->kind, report->device->index).text);
            has_pause = true;
        }
        if (report->unchecked.sentence && matters && (is_whole || !has_unchecked)) {
            terminal_print(terminal, "%s\n", report->unchecked.sentence);
            has_unchecked = true;
        }
    }
    return has_pause || has_unchecked;
}

static void print_notes(struct terminal *terminal, const struct summary *summary, const struct detail *detail) {
    const struct profile *profile = summary->report->profile;
    const struct device_report *main = summary->main;
    bool has_notes = !detail->is_whole && print_other_peaks(terminal, summary);
    bool shows_totals = detail->is_whole || (detail->has_totals && !(main && has_failed(main)));
    if (shows_totals && !detail->is_whole && main && !(main->device->unknown & UNKNOWN_HISTORY)) {
        print_counts(terminal, profile, main->device);
        has_notes = true;
    }
    if (shows_totals)
        has_notes |= run_print_totals(terminal, profile);
    has_notes |= print_caveats_of_devices(terminal, summary, detail->is_whole);
    bool ending_is_known = summary->options.omits_ending || (main && has_failed(main));
    has_notes |= run_print_caveats(terminal, profile, detail->is_whole || !ending_is_known);
    if (has_notes)
        terminal_print(terminal, "\n");
}

static size_t print_summary(struct terminal *terminal, const void *answer, const struct detail *detail) {
    const struct summary *summary = answer;
    const struct worded_finding *first = summary->findings.count ? summary->findings.items : NULL;
    /* The peak of the device that failed follows anyway. */
    uint32_t hidden = first && worded_is_fatal(first) && !detail->is_whole ? first->evidence_of_peak : 0;
    if (first && finding_leads(first))
        finding_print(terminal, first, hidden, detail);
    if (summary->main)
        print_peak(terminal, summary, summary->main, detail);
    else
        terminal_print(terminal, "No memory was allocated on any device, or this file does not record it.\n\n");
    if (first && !finding_leads(first))
        finding_print(terminal, first, hidden, detail);
    if (first)
        finding_print_remedies(terminal, first, detail);
    size_t left_out = findings_print_further(terminal, summary->findings, detail);
    if (detail->is_whole && summary->main) {
        print_particulars(terminal, summary, summary->main, detail);
        vec_each (report, summary->report) {
            if (report == summary->main)
                continue;
            print_peak(terminal, summary, report, detail);
            print_particulars(terminal, summary, report, detail);
        }
    }
    run_print_ranges(terminal, summary->report->profile, detail->ranges);
    print_notes(terminal, summary, detail);
    return left_out;
}

/* The fullest, unless it was another that ran out of memory. */
static const struct device_report *choose_main(const struct report *report) {
    const struct device_report *fullest = report_of_device(report, device_to_show(report->profile));
    if (!fullest || has_failed(fullest))
        return fullest;
    vec_each (each, report)
        if (has_failed(each))
            return each;
    return fullest;
}

enum urgency { URGENCY_OF_FAILURE, URGENCY_OF_LEAK, URGENCY_OF_CAUGHT_FAILURE, URGENCY_OF_OTHERS, URGENCIES };

static enum urgency urgency_of(const struct worded_finding *finding) {
    if (finding->verdict)
        return finding->was_survived ? URGENCY_OF_CAUGHT_FAILURE : URGENCY_OF_FAILURE;
    return text_is(finding->kind, "leak") ? URGENCY_OF_LEAK : URGENCY_OF_OTHERS;
}

static void add_findings(struct summary *summary, const struct device_report *report, enum urgency urgency) {
    const struct device *device = report->device;
    vec_each (finding, &report->findings) {
        if (urgency_of(finding) != urgency)
            continue;
        vec_push(&summary->findings, *finding);
        if (report != summary->main && !finding->verdict)
            vec_last(&summary->findings)->title = arena_format(report->subject->arena, "%s, on %s", finding->title,
                                                               device_label(device->kind, device->index).text);
    }
}

void summary_print(struct terminal *terminal, const struct report *report, struct summary_options options) {
    struct summary summary = {.report = report, .options = options, .main = choose_main(report)};
    for (enum urgency urgency = 0; summary.main && urgency < URGENCIES; urgency++) {
        add_findings(&summary, summary.main, urgency);
        vec_each (other, report)
            if (other != summary.main)
                add_findings(&summary, other, urgency);
    }
    if (summary.main && summary.main->uses.count && options.stacks == STACK_HIDDEN)
        summary.tensors = largest_tensors(summary.main->subject, summary.main->tensors, MOST_TENSORS);
    struct next_step next = summary.findings.count ? finding_next_step(summary.findings.items) : (struct next_step){0};
    screenful_print(terminal, print_summary, &summary, next, &options.screen);
    vec_free(&summary.findings);
}

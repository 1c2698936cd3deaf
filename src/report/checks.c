#include "report/checks.h"

#include "analysis/training/steps.h"
#include "base/units.h"
#include "report/fields.h"
#include "report/gaps.h"

const char *const limit_flags[LIMIT_KINDS] = {
    [LIMIT_PEAK] = "max-peak",         [LIMIT_RESERVED] = "max-reserved", [LIMIT_LEAKED] = "max-leaked",
    [LIMIT_LIVE] = "max-live",         [LIMIT_RANGE] = "max-range",       [LIMIT_GROWTH] = "max-growth",
    [LIMIT_CATEGORY] = "max-category", [LIMIT_MODULE] = "max-module",
};

static struct device_label label_of(const struct check_result *result) {
    return device_label(result->subject->device->kind, result->subject->device->index);
}

static bool fail_for_leaks(const struct check_result *result, struct error *error) {
    const struct subject *subject = result->subject;
    struct history_gap gap = history_gap_of(subject->profile, subject->device, subject->arena);
    if (gap.reason)
        return fail(error, "leaks cannot be told on %s, since %s; %s", label_of(result).text, gap.reason, gap.remedy);
    return fail(error,
                "leaks cannot be told on %s, which has fewer than %d steps; --max-live limits what is never freed",
                label_of(result).text, LEAST_STEPS);
}

bool check_was_measured(const struct check_result *result, struct error *error) {
    const char *range = result->limit->range;
    switch (result->measurement.outcome) {
    case MEASURED:
        break;
    case LACKS_HISTORY:
        return fail(error, "it has no history, so only --max-live can pass");
    case LACKS_RESERVED:
        return fail(error, "it does not tell how much was reserved on %s", label_of(result).text);
    case LACKS_STEPS:
        return fail_for_leaks(result, error);
    case LACKS_PART:
        return fail(error, "it has no recorded facts about `%s` on %s; see what it has with `memprof stats --by %s`",
                    result->limit->part, label_of(result).text,
                    result->limit->kind == LIMIT_MODULE ? "module" : "category");
    case LACKS_RANGE:
        return fail(error, "there is no range named `%s`", range);
    case LACKS_RANGES_PEAK:
        return fail(error, "the peak of the range `%s` is not known", range);
    case LACKS_RANGES_DEVICE:
        return fail(
            error,
            "the timeline is not whole, so the peak of `%s` is known only for its fullest device; leave out --device",
            range);
    case LACKS_WHOLE_BASELINE:
        return fail(error,
                    "its peak is %s above the baseline's, but the baseline covers only a part of its run; record that "
                    "again, or give --allow-partial",
                    units_bytes(result->measurement.bytes).text);
    }
    return true;
}

/* Sites are named only where a limit was exceeded. */
static size_t blamed_count(const struct check_result *result) {
    return check_verdict(result) == LIMIT_EXCEEDED ? result->measurement.count : 0;
}

/* NULL if the figure is the whole run's. */
static const char *shortfall_of(const struct check_result *result) {
    return shortfall_text(result->subject->profile, result->measurement.shortfall, result->subject->arena);
}

static void print_notes(struct terminal *terminal, const struct check_result *result) {
    const char *shortfall = shortfall_of(result);
    if (check_verdict(result) == LIMIT_UNDECIDED)
        terminal_print(terminal, "      Cannot tell, since %s; --allow-partial judges the part that was recorded.\n",
                       shortfall);
    else if (shortfall)
        terminal_print(terminal, "      This is only as far as the file goes, since %s.\n", shortfall);
    if (result->measurement.since_ns)
        terminal_print(terminal, "      This is only since the program reset its peak (memprof_reset_peak), at %s.\n",
                       units_duration(result->measurement.since_ns).text);
}

static json_t *verdict_json(enum limit_verdict verdict) {
    return verdict == LIMIT_UNDECIDED ? json_null() : json_boolean(verdict == LIMIT_KEPT);
}

void check_print(struct terminal *terminal, const struct check_result *result) {
    const struct limit *limit = result->limit;
    const struct measurement *measured = &result->measurement;
    static const char *const marks[] = {[LIMIT_KEPT] = "ok", [LIMIT_EXCEEDED] = "FAIL", [LIMIT_UNDECIDED] = "?"};
    static const enum style styles[] = {
        [LIMIT_KEPT] = STYLE_GOOD, [LIMIT_EXCEEDED] = STYLE_BAD, [LIMIT_UNDECIDED] = STYLE_WARNING};
    terminal_styled(terminal, styles[check_verdict(result)], "%-4s", marks[check_verdict(result)]);
    terminal_print(terminal, "  --%s", limit_flags[limit->kind]);
    if (limit->range)
        terminal_print(terminal, " %s", limit->range);
    if (limit->part)
        terminal_print(terminal, " %s", limit->part);
    terminal_print(terminal, ": %s%s (%llu bytes) against a limit of %s, on %s of %s\n",
                   measured->is_lower_bound ? "at least " : "", units_bytes(measured->bytes).text,
                   (unsigned long long)measured->bytes, units_bytes(limit->most_bytes).text,
                   measured->lacks_device ? "one of the devices" : label_of(result).text, result->file);
    print_notes(terminal, result);
    for (size_t i = 0; i < blamed_count(result); i++)
        terminal_print(terminal, "%16s  %s\n", units_bytes(measured->items[i].bytes).text, measured->items[i].site);
}

json_t *check_json(const struct check_result *result) {
    json_t *object = json_object();
    field_text(object, "file", result->file);
    if (result->measurement.lacks_device)
        field_put(object, "device", json_null());
    else
        field_text(object, "device", label_of(result).text);
    field_text(object, "limit", limit_flags[result->limit->kind]);
    if (result->limit->range)
        field_text(object, "range", result->limit->range);
    if (result->limit->part)
        field_text(object, result->limit->kind == LIMIT_MODULE ? "module" : "category", result->limit->part);
    field_number(object, "limit_bytes", result->limit->most_bytes);
    field_number(object, "bytes", result->measurement.bytes);
    field_truth(object, "is_lower_bound", result->measurement.is_lower_bound);
    if (shortfall_of(result))
        field_text(object, "partial_reason", shortfall_of(result));
    if (result->measurement.since_ns)
        field_signed(object, "peak_reset_ns", result->measurement.since_ns);
    field_put(object, "passed", verdict_json(check_verdict(result)));
    json_t *sites = field_list(object, "sites");
    for (size_t i = 0; i < blamed_count(result); i++) {
        json_t *site = list_add_object(sites);
        field_text(site, "site", result->measurement.items[i].site);
        field_number(site, "bytes", result->measurement.items[i].bytes);
    }
    return object;
}

json_t *checks_json(json_t *results, enum limit_verdict verdict) {
    json_t *document = document_new();
    field_put(document, "passed", verdict_json(verdict));
    field_put(document, "checks", results);
    return document;
}

#include "report/prediction.h"

#include "analysis/findings/findings.h"
#include "analysis/replay/counted.h"
#include "base/units.h"
#include "report/fields.h"
#include "report/gaps.h"
#include "report/sentences.h"

static const char *const caveat_texts[CAVEATS] = {
    [CAVEAT_UNKNOWN_SETTINGS] = "the run had allocator settings that the replay does not know",
    [CAVEAT_PARTIAL_RUN] = "the timeline holds only a part of the run",
    [CAVEAT_OLDER_MEMORY] = "memory was in use before the history starts, and how it got there is not known",
    [CAVEAT_COARSE_SOURCE] =
        "the source has neither streams nor the sizes that were asked for; PyTorch's own snapshot has both",
    [CAVEAT_RAN_OUT] = "the run met an out-of-memory error, and what it would have asked for next is not known",
    [CAVEAT_INEXACT_MODEL] = "the replay does not reproduce this recording exactly",
    [CAVEAT_NO_MODEL] = "the driver's rounding and pools are not modelled",
    [CAVEAT_UNKNOWN_ROOM] =
        "the file does not say how much memory the run was allowed, which changes what it reserves; give --capacity",
    [CAVEAT_UNKNOWN_FRACTION] =
        "the program set a memory fraction that the file does not have; a capacity is taken as what that allows",
    [CAVEAT_DOUBTFUL_EMPTYING] =
        "with no stacks for its frees, the file does not tell empty_cache() from an allocator that is short of memory",
    [CAVEAT_POOL_LIVES] =
        "the file does not say when private pools were released; each is taken to live until its segments go back",
    [CAVEAT_ASSUMED_POOLS] =
        "the file does not name private pools that were deleted, so they are guessed from streams and stacks",
};

/* What the step that failed would have gone on to need, or 0. The replay has only its last request. */
static uint64_t extrapolated_need(const struct subject *subject) {
    struct findings failures;
    findings_of_kind(subject, FINDING_OUT_OF_MEMORY, &failures);
    if (!failures.count || !coverage_ends_at_failure(subject->profile, subject->device))
        return 0;
    const struct failure_need *need = &failures.items[0].out_of_memory.evidence.need;
    return need->basis == NEED_OF_REQUEST ? 0 : need->bytes;
}

struct prediction prediction_of(const struct subject *subject, struct whatif_question question) {
    struct prediction prediction = {
        .profile = subject->profile, .sites = subject->sites, .device = subject->device, .question = question};
    prediction.answer = whatif_answer_as_counted(subject->profile, subject->sites, subject->device, question);
    prediction.bounds = bounds_of(subject->profile, subject->sites, subject->device, question, &prediction.answer,
                                  extrapolated_need(subject));
    return prediction;
}

/* The memory of the CPU, and of a device that the program describes itself, comes from no GPU's driver. */
static bool has_driver(const struct device *device) {
    return !device_kind_is_host(device->kind) && device->kind != DEVICE_CUSTOM;
}

static const char *caveat_text(const struct prediction *prediction, enum whatif_caveat caveat, struct arena *arena) {
    if (caveat == CAVEAT_NO_MODEL && !has_driver(prediction->device))
        return "only live bytes are counted, and not what their allocator adds by rounding and caching";
    if (caveat == CAVEAT_UNKNOWN_SETTINGS)
        return arena_format(arena, "%s: %s", caveat_texts[caveat], prediction->answer.settings_error.text);
    if (caveat == CAVEAT_RAN_OUT && prediction->bounds.shortfall == SHORTFALL_NONE)
        return "the program got past an out-of-memory error; here that request must succeed, and what the program "
               "would then have asked for is not known";
    return caveat_texts[caveat];
}

/* Why the answer is an estimate. They live as long as the arena. */
struct caveats {
    const char *items[CAVEATS + 1];
    size_t count;
};

static struct caveats caveats_of(const struct prediction *prediction, struct arena *arena) {
    struct caveats caveats = {0};
    enum shortfall shortfall = prediction->bounds.shortfall;
    if (shortfall != SHORTFALL_NONE && !prediction->answer.caveats[CAVEAT_RAN_OUT])
        caveats.items[caveats.count++] = shortfall_text(prediction->profile, shortfall, arena);
    for (enum whatif_caveat caveat = 0; caveat < CAVEATS; caveat++)
        if (prediction->answer.caveats[caveat])
            caveats.items[caveats.count++] = caveat_text(prediction, caveat, arena);
    return caveats;
}

static bool has_figures(const struct prediction *prediction) {
    return prediction->answer.changed.fits && prediction->bounds.fit != FIT_NO && !prediction->answer.needs_capacity;
}

static void print_change(struct terminal *terminal, const struct bounds *bounds, const char *name, uint64_t before,
                         uint64_t after) {
    terminal_print(terminal, "  %-14s %s%s", name, bounds->peaks_are_lower_bounds ? "at least " : "",
                   units_bytes(after).text);
    if (after == before)
        terminal_print(terminal, ", as recorded\n");
    else if (bounds->peaks_are_lower_bounds)
        terminal_print(terminal, ", where %s was recorded\n", units_bytes(before).text);
    else if (after < before)
        terminal_print(terminal, ", %s less than the recorded %s\n", units_bytes(before - after).text,
                       units_bytes(before).text);
    else
        terminal_print(terminal, ", %s more than the recorded %s\n", units_bytes(after - before).text,
                       units_bytes(before).text);
}

static void print_refusal(struct terminal *terminal, const struct prediction *prediction, struct arena *arena) {
    const struct event *refused = prediction->answer.changed.refused;
    terminal_styled(terminal, STYLE_BAD, "  It does not fit in %s", units_bytes(prediction->answer.device_bytes).text);
    /* Where the history lacks the start of the run, it may well have run out before. */
    if (refused && !coverage_lacks_history(prediction->profile))
        terminal_print(terminal, ": it runs out at %s, in %s",
                       moment_label(prediction->device, refused->time_ns, arena),
                       sites_label_of_stack(prediction->sites, refused->stack));
    terminal_print(terminal, ".\n");
}

static void print_whether_it_fits(struct terminal *terminal, const struct prediction *prediction, struct arena *arena) {
    uint64_t device_bytes = prediction->answer.device_bytes;
    if (prediction->bounds.fit == FIT_YES)
        terminal_styled(terminal, STYLE_GOOD, "  It fits in %s.\n", units_bytes(device_bytes).text);
    else if (prediction->bounds.fit == FIT_NO)
        print_refusal(terminal, prediction, arena);
    else
        terminal_styled(terminal, STYLE_WARNING, "  This file cannot tell whether %s is enough.\n",
                        units_bytes(device_bytes).text);
}

static bool has_only_a_bound(const struct bounds *bounds) {
    return bounds->is_lower_bound && bounds->least_capacity_bytes != NO_CAPACITY;
}

static void print_bound(struct terminal *terminal, const struct prediction *prediction, struct arena *arena) {
    const struct bounds *bounds = &prediction->bounds;
    struct history_gap gap = history_gap_of(prediction->profile, prediction->device, arena);
    if (bounds->shortfall == SHORTFALL_OUT_OF_MEMORY)
        gap.remedy = "record a run that finishes, as with a smaller batch or on a larger device";
    else if (bounds->shortfall == SHORTFALL_ENDING)
        gap.remedy = "record a run that finishes";
    if (bounds->shortfall != SHORTFALL_NONE)
        gap.reason = shortfall_text(prediction->profile, bounds->shortfall, arena);
    terminal_styled(terminal, STYLE_STRONG, "The run needs at least %s (%llu bytes)%s",
                    units_bytes(bounds->least_capacity_bytes).text, (unsigned long long)bounds->least_capacity_bytes,
                    bounds->is_extrapolated ? ", by an estimate of the rest of the step that failed" : "");
    if (bounds->enough_bytes)
        terminal_print(terminal, ", and %s would do", units_bytes(bounds->enough_bytes).text);
    terminal_print(terminal, ".\n  That is only a bound, since %s. To know more, %s.\n\n", gap.reason, gap.remedy);
}

static void print_least_capacity(struct terminal *terminal, const struct prediction *prediction) {
    const struct figures *figures = &prediction->device->figures;
    uint64_t least_bytes = prediction->bounds.least_capacity_bytes;
    if (least_bytes == NO_CAPACITY) {
        terminal_print(terminal, "  No capacity would do: the program asks for more at once than any device has.\n");
        return;
    }
    if (!has_only_a_bound(&prediction->bounds))
        terminal_print(terminal, "  The least capacity that would do is %s (%llu bytes).\n",
                       units_bytes(least_bytes).text, (unsigned long long)least_bytes);
    if (prediction->answer.memory_fraction > 0)
        terminal_print(terminal,
                       "  A capacity is the device's whole size, of which the memory fraction lets PyTorch take %g.\n",
                       prediction->answer.memory_fraction);
    else if (!has_driver(prediction->device))
        terminal_print(terminal,
                       "  A capacity is for these blocks alone, without whatever else uses the same memory.\n");
    else if (figures_other_bytes(figures))
        terminal_print(terminal, "  The device also needs room for the driver and other processes: %s in this run.\n",
                       units_bytes(figures_other_bytes(figures)).text);
    else
        terminal_print(
            terminal,
            "  The device also needs room for the driver's context and code, which this file does not record.\n");
}

static bool knows_reserved(const struct prediction *prediction) {
    return !(prediction->device->unknown & UNKNOWN_RESERVED);
}

static void print_fidelity(struct terminal *terminal, const struct prediction *prediction) {
    const struct whatif *answer = &prediction->answer;
    const struct replay *same = &answer->unchanged;
    if (answer->has_model && !knows_reserved(prediction))
        terminal_styled(
            terminal, STYLE_FAINT,
            "\nWith nothing changed, the replay reserves %s. The file does not tell what the run reserved.\n",
            units_bytes(same->peak_reserved_bytes).text);
    else if (answer->has_model)
        terminal_styled(terminal, STYLE_FAINT,
                        "\nAs a check, a replay with nothing changed puts %s of %s blocks at their recorded addresses, "
                        "and reserves %s where the run "
                        "reserved %s%s.\n",
                        units_count(same->same_addresses).text, units_count(same->allocs).text,
                        units_bytes(same->peak_reserved_bytes).text, units_bytes(answer->recorded_reserved_bytes).text,
                        coverage_lacks_history(prediction->profile) ? ", in the part that the timeline holds" : "");
}

void prediction_print(struct terminal *terminal, const struct prediction *prediction) {
    const struct whatif *answer = &prediction->answer;
    const struct bounds *bounds = &prediction->bounds;
    struct arena arena = {0};
    struct caveats caveats = caveats_of(prediction, &arena);
    if (has_only_a_bound(bounds))
        print_bound(terminal, prediction, &arena);
    terminal_styled(terminal, STYLE_STRONG, "%s:\n", caveats.count ? "Estimate" : "Prediction");
    if (has_figures(prediction) && prediction->question.is_left_out)
        print_change(terminal, bounds, "Peak", bounds->recorded_peak_bytes, bounds->peak_bytes);
    bool shows_reserved = has_figures(prediction) && answer->has_model && whatif_asks_for_change(prediction->question);
    if (shows_reserved && knows_reserved(prediction))
        print_change(terminal, bounds, "Peak reserved", bounds->recorded_reserved_bytes, bounds->peak_reserved_bytes);
    else if (shows_reserved)
        terminal_print(terminal, "  Peak reserved  %s\n", units_bytes(bounds->peak_reserved_bytes).text);
    if (answer->device_bytes)
        print_whether_it_fits(terminal, prediction, &arena);
    if (answer->needs_capacity)
        terminal_print(
            terminal,
            "  A memory fraction is a share of the device's size, which this file lacks: give that as --capacity.\n");
    if (answer->collects_nothing)
        terminal_print(
            terminal, "  PyTorch collects no garbage unless per_process_memory_fraction is set too, to less than 1.\n");
    print_least_capacity(terminal, prediction);
    if (caveats.count)
        terminal_print(terminal, "\nThis is an estimate because:\n");
    for (size_t i = 0; i < caveats.count; i++)
        terminal_print(terminal, "  - %s\n", caveats.items[i]);
    print_fidelity(terminal, prediction);
    arena_free(&arena);
}

static json_t *replay_json(const struct whatif *answer) {
    if (!answer->has_model)
        return json_null();
    json_t *object = json_object();
    field_number(object, "allocs", answer->unchanged.allocs);
    field_number(object, "addresses_matched", answer->unchanged.same_addresses);
    field_number(object, "peak_reserved_bytes", answer->unchanged.peak_reserved_bytes);
    return object;
}

static json_t *scenario_json(const struct prediction *prediction) {
    if (!whatif_asks_for_change(prediction->question))
        return json_null();
    const struct bounds *bounds = &prediction->bounds;
    json_t *object = json_object();
    field_put(object, "fits", bounds->fit == FIT_UNKNOWN ? json_null() : json_boolean(bounds->fit == FIT_YES));
    field_number_if(object, "peak_bytes", has_figures(prediction), bounds->peak_bytes);
    field_number_if(object, "peak_reserved_bytes", has_figures(prediction) && prediction->answer.has_model,
                    bounds->peak_reserved_bytes);
    return object;
}

json_t *prediction_json(const struct prediction *prediction) {
    const struct bounds *bounds = &prediction->bounds;
    json_t *document = document_new();
    json_t *recorded = field_object(document, "recorded");
    field_number(recorded, "peak_bytes", bounds->recorded_peak_bytes);
    field_number_if(recorded, "peak_reserved_bytes", knows_reserved(prediction), bounds->recorded_reserved_bytes);
    field_put(document, "replay", replay_json(&prediction->answer));
    field_put(document, "scenario", scenario_json(prediction));
    field_number_if(document, "least_capacity_bytes", bounds->least_capacity_bytes != NO_CAPACITY,
                    bounds->least_capacity_bytes);
    field_truth(document, "is_lower_bound", bounds->is_lower_bound);
    struct arena arena = {0};
    struct caveats caveats = caveats_of(prediction, &arena);
    field_truth(document, "is_estimate", caveats.count > 0);
    json_t *list = field_list(document, "caveats");
    for (size_t i = 0; i < caveats.count; i++)
        list_add_text(list, caveats.items[i]);
    arena_free(&arena);
    return document;
}

#include "report/fit/fit.h"

#include "base/units.h"
#include "report/fit/caveats.h"

const char *const fit_order_names[FIT_ORDERS] = {"fixed", "linear", "quadratic", "higher"};

static const char *doubt_mark(const struct forecast *forecast) {
    return forecast_is_reliable(forecast) || forecast->is_lower_bound ? "" : " (not reliable: see below)";
}

static const char *largest_sentence(const struct forecast *forecast, struct arena *arena) {
    struct label capacity = units_bytes(forecast->room.capacity_bytes);
    if (forecast->none_fits)
        return arena_format(arena, "No value fits %s, not even 1", capacity.text);
    if (!forecast->largest.value)
        return arena_format(arena, "The runs show no limit to the value that fits %s", capacity.text);
    return arena_format(arena, "The largest value that fits %s is %s%s", capacity.text,
                        forecast->is_lower_bound ? "at most " : "", units_count(forecast->largest.value).text);
}

static const char *at_sentence(const struct forecast *forecast, struct arena *arena) {
    const struct forecast_point *at = &forecast->at;
    if (!at->is_known)
        return arena_format(arena, "At %s it needs more than any device has", units_count(at->value).text);
    const char *text =
        arena_format(arena, "At %s %s %s", units_count(at->value).text,
                     forecast->is_lower_bound ? "it needs at least" : "the peak is", units_bytes(at->peak_bytes).text);
    if (at->fit == FIT_UNKNOWN)
        return text;
    return arena_format(arena, "%s, which %s %s", text, at->fit == FIT_YES ? "fits" : "does not fit",
                        units_bytes(forecast->room.capacity_bytes).text);
}

const char *fit_headline(const struct forecast *forecast, struct arena *arena) {
    if (!forecast->has_answer)
        return "These runs have too little in common to predict another";
    const char *text = "Give --at for the peak at another value, or --capacity for the largest that fits";
    if (forecast->at.value && forecast->room.capacity_bytes)
        text = arena_format(arena, "%s. %s", at_sentence(forecast, arena), largest_sentence(forecast, arena));
    else if (forecast->at.value)
        text = at_sentence(forecast, arena);
    else if (forecast->room.capacity_bytes)
        text = largest_sentence(forecast, arena);
    return arena_format(arena, "%s%s", text, doubt_mark(forecast));
}

struct row {
    uint64_t value, peak_bytes, reserved_bytes; /* the last is 0 if it is not known */
    const char *source;
    size_t place;
};

static int by_value(const void *left, const void *right) {
    const struct row *a = left, *b = right;
    return a->value != b->value ? ORDER(a->value, b->value) : ORDER(a->place, b->place);
}

static const char *measured_source(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    const struct forecast_check *check = &forecast->third_run;
    if (run->gap == GAP_CUT_SHORT)
        return run->shortfall == SHORTFALL_OUT_OF_MEMORY ? "measured, until it ran out of memory"
                                                         : "measured, in a part of the run";
    if (run != check->run)
        return "measured";
    return arena_format(arena, "measured; the smaller runs predict %s, %s", units_bytes(check->predicted_bytes).text,
                        fit_miss_text(check->predicted_bytes, run->kept_peak_bytes, arena));
}

static const char *proof_source(const struct forecast *forecast, const struct proof *proof, struct arena *arena) {
    if (proof->ran_out)
        return "tried: IT RAN OUT OF MEMORY";
    if (proof->fit == FIT_UNKNOWN)
        return arena_format(arena, "tried, but the program %s", proof->ending);
    const char *outcome = "it ran";
    if (proof->fit == FIT_NO)
        outcome =
            arena_format(arena, "it ran here, but WOULD NOT FIT %s", units_bytes(forecast->room.capacity_bytes).text);
    return arena_format(arena, "tried: %s, and the predicted peak was %s", outcome,
                        fit_miss_text(proof->predicted.peak_bytes, proof->peak_bytes, arena));
}

static void print_values(struct terminal *terminal, const struct forecast *forecast, const struct proof *proof,
                         struct arena *arena) {
    VEC(struct row) rows = {0};
    for (const struct fit_run *run = forecast->runs; run < forecast->runs + forecast->count; run++) {
        bool knows_reserved = !(run->subject->device->unknown & UNKNOWN_RESERVED);
        vec_push(&rows, (struct row){run->value, run->peak_bytes, knows_reserved ? run->peak_reserved_bytes : 0,
                                     measured_source(forecast, run, arena), rows.count});
    }
    const struct forecast_point *points[] = {&forecast->largest, &forecast->at};
    size_t point_count = forecast->at.value == forecast->largest.value ? 1 : 2;
    for (size_t i = 0; i < point_count; i++)
        if (points[i]->is_known)
            vec_push(&rows, (struct row){points[i]->value, points[i]->peak_bytes, points[i]->peak_reserved_bytes,
                                         forecast->is_lower_bound ? "at least" : "predicted", rows.count});
    if (proof)
        vec_push(&rows, (struct row){proof->predicted.value, proof->peak_bytes, proof->peak_reserved_bytes,
                                     proof_source(forecast, proof, arena), rows.count});
    vec_sort(&rows, by_value);
    terminal_styled(terminal, STYLE_FAINT, "%11s %10s %10s\n", "value", "peak", "reserved");
    vec_each (row, &rows)
        terminal_print(terminal, "%11s %10s %10s  %s\n", units_count(row->value).text,
                       units_bytes(row->peak_bytes).text,
                       row->reserved_bytes ? units_bytes(row->reserved_bytes).text : "unknown", row->source);
    vec_free(&rows);
}

static void print_room(struct terminal *terminal, const struct forecast *forecast) {
    const struct fit_room *room = &forecast->room;
    const struct device *device = forecast->model.run->subject->device;
    if (!room->is_the_devices && !room->other_bytes && !room->margin_bytes)
        return;
    terminal_print(terminal, "\n");
    if (room->is_the_devices)
        terminal_print(terminal, "The capacity is that of %s; --capacity gives another.\n",
                       device_label(device->kind, device->index).text);
    if (room->other_bytes)
        terminal_print(terminal, "The driver and other processes take %s of it, as they did in the runs.\n",
                       units_bytes(room->other_bytes).text);
    if (room->margin_bytes)
        terminal_print(terminal, "The largest value leaves a margin of %s.\n", units_bytes(room->margin_bytes).text);
}

static void print_part(struct terminal *terminal, const struct fit_part *part, const struct fit_part *total,
                       const char *name) {
    terminal_print(terminal, "%11s", units_bytes(part->bytes).text);
    for (enum fit_order order = 0; order < FIT_ORDERS; order++)
        if (order <= ORDER_LINEAR || total->by_order[order])
            terminal_print(terminal, " %10s", part->by_order[order] ? units_bytes(part->by_order[order]).text : "-");
    terminal_print(terminal, "  %s\n", name);
}

static void print_parts(struct terminal *terminal, const struct forecast *forecast, size_t most, struct arena *arena) {
    const struct fit_parts *parts = &forecast->parts;
    const struct device *device = forecast->model.run->subject->device;
    terminal_print(terminal, "\nWhat the peak on %s at %s is made of", device_label(device->kind, device->index).text,
                   units_count(forecast->parts_value).text);
    if (parts->phase)
        terminal_print(terminal, ", during %s", parts->phase);
    if (parts->phase && forecast->recorded_phase && parts->phase != forecast->recorded_phase)
        terminal_print(terminal, " (at %s, it came during %s)", units_count(forecast->model.run->value).text,
                       forecast->recorded_phase);
    terminal_print(terminal, ":\n\n");
    terminal_styled(terminal, STYLE_FAINT, "%11s", "all");
    for (enum fit_order order = 0; order < FIT_ORDERS; order++)
        if (order <= ORDER_LINEAR || parts->total.by_order[order])
            terminal_styled(terminal, STYLE_FAINT, " %10s", fit_order_names[order]);
    terminal_print(terminal, "\n");
    struct fit_part rest = {0};
    size_t shown = parts->count <= most + 1 ? parts->count : most;
    for (size_t i = 0; i < shown; i++)
        print_part(terminal, &parts->items[i], &parts->total, parts->items[i].name);
    for (size_t i = shown; i < parts->count; i++) {
        rest.bytes += parts->items[i].bytes;
        for (enum fit_order order = 0; order < FIT_ORDERS; order++)
            rest.by_order[order] += parts->items[i].by_order[order];
    }
    if (shown < parts->count)
        print_part(terminal, &rest, &parts->total,
                   arena_format(arena, "%s more", units_count(parts->count - shown).text));
    print_part(terminal, &parts->total, &parts->total, "in all, before the allocator's rounding");
}

static void print_caveats(struct terminal *terminal, const struct forecast *forecast, struct arena *arena) {
    struct fit_caveats caveats = fit_caveats_of(forecast, arena);
    for (size_t i = 0; i < caveats.count; i++) {
        if (i == caveats.flaw_count)
            terminal_print(terminal, "\nKeep in mind:\n");
        else if (i == 0)
            terminal_styled(terminal, STYLE_WARNING, "\n%s:\n", forecast->has_answer ? "This is not reliable" : "Why");
        terminal_print(terminal, "  - %s\n", caveats.items[i]);
    }
}

void fit_print(struct terminal *terminal, const struct forecast *forecast, const struct proof *proof,
               size_t most_parts) {
    struct arena arena = {0};
    if (proof && proof->fit == FIT_NO && proof->predicted.fit != FIT_NO)
        terminal_styled(terminal, STYLE_BAD, "The prediction was wrong: %s does not fit. It was:\n",
                        units_count(proof->predicted.value).text);
    terminal_styled(terminal, STYLE_STRONG, "%s.\n\n", fit_headline(forecast, &arena));
    print_values(terminal, forecast, proof, &arena);
    if (forecast->has_answer && forecast->room.capacity_bytes)
        print_room(terminal, forecast);
    if (forecast->has_answer)
        print_parts(terminal, forecast, most_parts, &arena);
    print_caveats(terminal, forecast, &arena);
    arena_free(&arena);
}

#include "report/prediction.h"

#include "base/units.h"
#include "report/fields.h"
#include "report/sentences.h"

static const char *const caveat_texts[CAVEATS] = {
    [CAVEAT_UNKNOWN_SETTINGS] = "the run had allocator settings that the model lacks",
    [CAVEAT_PARTIAL_RUN] = "the timeline holds only a part of the run",
    [CAVEAT_OLDER_MEMORY] = "memory was in use before the history starts, and how it got there is not known",
    [CAVEAT_COARSE_SOURCE] =
        "the source has neither streams nor the sizes that were asked for; PyTorch's own snapshot has both",
    [CAVEAT_RAN_OUT] = "the run met an out-of-memory error, and what it would have asked for next is not known",
    [CAVEAT_INEXACT_MODEL] = "the model does not reproduce this recording exactly",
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

/* The memory of the CPU, and of a device that the program describes itself, comes from no GPU's driver. */
static bool has_driver(const struct device *device) {
    return !device_kind_is_host(device->kind) && device->kind != DEVICE_CUSTOM;
}

static const char *caveat_text(const struct prediction *prediction, enum whatif_caveat caveat, struct arena *arena) {
    if (caveat == CAVEAT_NO_MODEL && !has_driver(prediction->device))
        return "only live bytes are counted, and not what their allocator adds by rounding and caching";
    if (caveat == CAVEAT_UNKNOWN_SETTINGS)
        return arena_format(arena, "%s: %s", caveat_texts[caveat], prediction->answer.settings_error.text);
    return caveat_texts[caveat];
}

static bool has_figures(const struct whatif *answer) {
    return answer->changed.fits && !answer->needs_capacity;
}

static bool is_estimate(const struct whatif *answer) {
    for (enum whatif_caveat caveat = 0; caveat < CAVEATS; caveat++)
        if (answer->caveats[caveat])
            return true;
    return false;
}

static void print_change(FILE *stream, const char *name, uint64_t before, uint64_t after) {
    fprintf(stream, "  %-14s %s", name, units_bytes(after).text);
    if (after < before)
        fprintf(stream, ", %s less than the recorded %s\n", units_bytes(before - after).text, units_bytes(before).text);
    else if (after > before)
        fprintf(stream, ", %s more than the recorded %s\n", units_bytes(after - before).text, units_bytes(before).text);
    else
        fputs(", as recorded\n", stream);
}

static void print_whether_it_fits(FILE *stream, const struct prediction *prediction) {
    const struct replay *changed = &prediction->answer.changed;
    fprintf(stream, "  It %s in %s", changed->fits ? "fits" : "does not fit",
            units_bytes(prediction->answer.device_bytes).text);
    if (changed->refused) {
        struct arena arena = {0};
        fprintf(stream, ": it runs out at %s, in %s",
                moment_label(prediction->device, changed->refused->time_ns, &arena),
                sites_label_of_stack(prediction->sites, changed->refused->stack));
        arena_free(&arena);
    }
    fputs(".\n", stream);
}

static void print_least_capacity(FILE *stream, const struct prediction *prediction) {
    const struct figures *figures = &prediction->device->figures;
    uint64_t least_bytes = prediction->answer.least_capacity_bytes;
    if (least_bytes == NO_CAPACITY) {
        fputs("  No capacity would do: the program asks for more at once than any device has.\n", stream);
        return;
    }
    fprintf(stream, "  The least capacity that would do is %s (%llu bytes).\n", units_bytes(least_bytes).text,
            (unsigned long long)least_bytes);
    if (prediction->answer.memory_fraction > 0)
        fprintf(stream, "  That is the device's whole size, of which the memory fraction lets PyTorch take %g.\n",
                prediction->answer.memory_fraction);
    else if (!has_driver(prediction->device))
        fputs("  That is for these blocks alone, without whatever else uses the same memory.\n", stream);
    else if (figures->driver_used_bytes > figures->driver_tracked_bytes)
        fprintf(stream, "  The device also needs room for the driver and other processes: %s in this run.\n",
                units_bytes(figures->driver_used_bytes - figures->driver_tracked_bytes).text);
    else
        fputs("  The device also needs room for the driver's context and code, which this file does not record.\n",
              stream);
}

static bool knows_reserved(const struct prediction *prediction) {
    return !(prediction->device->unknown & UNKNOWN_RESERVED);
}

void prediction_print(FILE *stream, const struct prediction *prediction) {
    const struct whatif *answer = &prediction->answer;
    const struct replay *same = &answer->unchanged, *changed = &answer->changed;
    if (answer->has_model && !knows_reserved(prediction))
        fprintf(stream,
                "With nothing changed, the model reserves %s. The file does not tell what the run reserved.\n\n",
                units_bytes(same->peak_reserved_bytes).text);
    else if (answer->has_model)
        fprintf(stream,
                "With nothing changed, the model gives %s of %s addresses as recorded, and reserves %s where the run "
                "reserved %s.\n\n",
                units_count(same->same_addresses).text, units_count(same->allocs).text,
                units_bytes(same->peak_reserved_bytes).text, units_bytes(answer->recorded_reserved_bytes).text);
    fputs(is_estimate(answer) ? "Estimate:\n" : "Prediction:\n", stream);
    if (has_figures(answer) && prediction->question.is_left_out)
        print_change(stream, "Peak", answer->recorded_peak_bytes, changed->peak_bytes);
    bool shows_reserved = has_figures(answer) && answer->has_model && whatif_asks_for_change(prediction->question);
    if (shows_reserved && knows_reserved(prediction))
        print_change(stream, "Peak reserved", answer->recorded_reserved_bytes, changed->peak_reserved_bytes);
    else if (shows_reserved)
        fprintf(stream, "  Peak reserved  %s\n", units_bytes(changed->peak_reserved_bytes).text);
    if (answer->device_bytes)
        print_whether_it_fits(stream, prediction);
    if (answer->needs_capacity)
        fputs("  A memory fraction is a share of the device's size, which this file lacks: give that as --capacity.\n",
              stream);
    if (answer->collects_nothing)
        fputs("  PyTorch collects no garbage unless per_process_memory_fraction is set too, to less than 1.\n", stream);
    print_least_capacity(stream, prediction);
    if (is_estimate(answer))
        fputs("\nThis is an estimate because:\n", stream);
    struct arena arena = {0};
    for (enum whatif_caveat caveat = 0; caveat < CAVEATS; caveat++)
        if (answer->caveats[caveat])
            fprintf(stream, "  - %s\n", caveat_text(prediction, caveat, &arena));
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
    const struct whatif *answer = &prediction->answer;
    const struct replay *changed = &answer->changed;
    json_t *object = json_object();
    field_put(object, "fits", answer->needs_capacity ? json_null() : json_boolean(changed->fits));
    field_number_if(object, "peak_bytes", has_figures(answer), changed->peak_bytes);
    field_number_if(object, "peak_reserved_bytes", has_figures(answer) && answer->has_model,
                    changed->peak_reserved_bytes);
    return object;
}

json_t *prediction_json(const struct prediction *prediction) {
    const struct whatif *answer = &prediction->answer;
    json_t *document = document_new();
    json_t *recorded = field_object(document, "recorded");
    field_number(recorded, "peak_bytes", answer->recorded_peak_bytes);
    field_number_if(recorded, "peak_reserved_bytes", knows_reserved(prediction), answer->recorded_reserved_bytes);
    field_put(document, "replay", replay_json(answer));
    field_put(document, "scenario", scenario_json(prediction));
    field_number_if(document, "least_capacity_bytes", answer->least_capacity_bytes != NO_CAPACITY,
                    answer->least_capacity_bytes);
    field_truth(document, "is_estimate", is_estimate(answer));
    json_t *caveats = field_list(document, "caveats");
    struct arena arena = {0};
    for (enum whatif_caveat caveat = 0; caveat < CAVEATS; caveat++)
        if (answer->caveats[caveat])
            list_add_text(caveats, caveat_text(prediction, caveat, &arena));
    arena_free(&arena);
    return document;
}

#include "report/fit/caveats.h"

#include <math.h>

#include "base/units.h"
#include "report/gaps.h"
#include "report/sentences.h"

enum { MOST_NOTES = 16 };

typedef const char *wording(const struct forecast *forecast, const struct fit_run *run, struct arena *arena);

const char *fit_miss_text(uint64_t predicted_bytes, uint64_t measured_bytes, struct arena *arena) {
    double percent = 100 * ((double)predicted_bytes / fmax((double)measured_bytes, 1) - 1);
    if (predicted_bytes == measured_bytes)
        return "the same";
    if (fabs(percent) < 0.1)
        return "within 0.1%";
    return arena_format(arena, "%.1f%% %s", fabs(percent), percent > 0 ? "higher" : "lower");
}

static const char *run_name(const struct fit_run *run, struct arena *arena) {
    return arena_format(arena, "the run at %s", units_count(run->value).text);
}

static const char *at_stake(const struct weighed_doubt *doubt, struct arena *arena) {
    return arena_format(arena, "That leaves %.0f%% of the peak in doubt.", ceil(100 * doubt->share));
}

static const char *nothing_grows(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    (void)forecast;
    return arena_format(arena, "No block on %s grows with the parameter. Check that the program took each value.",
                        device_label(run->subject->device->kind, run->subject->device->index).text);
}

static const char *runs_part(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    const struct parting *parting = &forecast->parting;
    const struct forecast_check *misfit = &forecast->misfit;
    const char *text = "The runs do not line up.";
    if (parting->site) {
        const char *when = "";
        if (parting->time_ns != NO_TIME)
            when = arena_format(arena, ", from %s on",
                                moment_label(parting->with->subject->device, parting->time_ns, arena));
        text = arena_format(arena, "%s They part at %s, where %s has blocks that %s lacks%s.", text, parting->site,
                            run_name(parting->with, arena), run_name(parting->without, arena), when);
    }
    if (!forecast->has_answer)
        return arena_format(
            arena, "%s Give runs of one program, recorded in one way, that differ only in the parameter.", text);
    if (!parting->site)
        text = arena_format(arena, "%s They have the same blocks, but hold them at other times.", text);
    text = arena_format(arena, "%s Scaled to %s, %s has a peak of %s, where %s was measured.", text,
                        units_count(misfit->run->value).text, run_name(run, arena),
                        units_bytes(misfit->predicted_bytes).text, units_bytes(misfit->run->kept_peak_bytes).text);
    return text;
}

static const char *no_partner(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    const struct weighed_doubt *doubt = &forecast->doubts[DOUBT_NO_PARTNER];
    return arena_format(arena,
                        "The runs do not line up at %s: only %s has those blocks, so how they grow is a guess. %s",
                        doubt->site, run_name(run, arena), at_stake(doubt, arena));
}

static const char *crowd(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    (void)run;
    const struct weighed_doubt *doubt = &forecast->doubts[DOUBT_CROWD];
    return arena_format(
        arena,
        "The runs do not line up at %s: it holds %s like blocks at once at %s, and %s at %s. Their number "
        "may follow the parameter, as in a loop over it. %s A third run would show.",
        doubt->site, units_count(doubt->sizes[0].size).text, units_count(doubt->sizes[0].value).text,
        units_count(doubt->sizes[1].size).text, units_count(doubt->sizes[1].value).text, at_stake(doubt, arena));
}

static const char *sizes(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    (void)run;
    const struct weighed_doubt *doubt = &forecast->doubts[DOUBT_SIZES];
    const char *reason = doubt->is_in_tuned_library ? "It is a library's workspace, which is chosen anew for each size."
                         : forecast->count > 2      ? "Their sizes may depend on the data."
                                                    : "Their sizes may depend on the data; a third run would show.";
    return arena_format(arena, "The blocks of %s follow no simple law: one has %s at %s, and %s at %s. %s %s",
                        doubt->site, units_bytes(doubt->sizes[0].size).text, units_count(doubt->sizes[0].value).text,
                        units_bytes(doubt->sizes[1].size).text, units_count(doubt->sizes[1].value).text, reason,
                        at_stake(doubt, arena));
}

static const char *failed_check(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    uint64_t predicted_bytes = forecast->third_run.predicted_bytes;
    return arena_format(
        arena, "The smaller runs do not predict %s: they give %s, and it had %s. Larger runs may change again.",
        run_name(run, arena), units_bytes(predicted_bytes).text, units_bytes(run->kept_peak_bytes).text);
}

static const char *gap(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    (void)forecast;
    const struct profile *profile = run->subject->profile;
    if (run->gap == GAP_CUT_SHORT)
        return arena_format(arena,
                            "At %s, %s, so what came next is not known. Use runs that finish, or let --try make them.",
                            units_count(run->value).text, shortfall_text(profile, run->shortfall, arena));
    struct history_gap lack = history_gap_of(profile, run->subject->device, arena);
    if (!lack.reason)
        lack = (struct history_gap){"the file has only a part of the timeline",
                                    "keep more entries, or run the job under `memprof record`"};
    const char *effect = "";
    if (run->gap == GAP_LACKS_PEAK)
        effect = arena_format(arena, ", and lacks the peak of %s", units_bytes(run->peak_bytes).text);
    else if (run->gap == GAP_NO_WHOLE_STEP)
        effect = ", which is less than a step";
    return arena_format(arena, "In %s, %s%s. To know more, %s.", run_name(run, arena), lack.reason, effect,
                        lack.remedy);
}

static const char *unknown_holes(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    (void)forecast;
    return arena_format(arena,
                        "The history of %s starts after its first step, and where the earlier steps left holes is not "
                        "known. That does not change the peak, but the reserved peak and the largest value may be "
                        "off by a tenth or more. Keep the history from the start, with a larger max_entries or fewer "
                        "steps.",
                        run_name(run, arena));
}

static const char *survived_failure(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    (void)forecast;
    return arena_format(
        arena,
        "In %s, the program got past an out-of-memory error, so what it allocates depends on the room that it has.",
        run_name(run, arena));
}

static const char *leak(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    return arena_format(
        arena,
        "In %s, memory grows with each step%s%s, so a longer run needs more. `memprof stats` describes that leak.",
        run_name(run, arena), forecast->leak_site ? " at " : "", forecast->leak_site ? forecast->leak_site : "");
}

static const char *stopped_before_training(const struct forecast *forecast, const struct fit_run *run,
                                           struct arena *arena) {
    (void)forecast;
    return arena_format(arena,
                        "No optimizer had stepped when %s was stopped. If the program goes on to train, that needs "
                        "more. `--steps all` would show.",
                        run_name(run, arena));
}

static const char *stopped_among_unlike_steps(const struct forecast *forecast, const struct fit_run *run,
                                              struct arena *arena) {
    (void)forecast;
    return arena_format(arena,
                        "The steps of %s differ in size, as with samples of many lengths, and one after the stop may "
                        "be larger. Put the largest first, or give more --steps.",
                        run_name(run, arena));
}

static const char *unknown_settings(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    (void)forecast;
    return arena_format(arena, "The runs had allocator settings that the model lacks: %s.",
                        run->original.baseline.survey.settings_error.text);
}

static const char *unmodelled_pool(const struct forecast *forecast, const struct fit_run *run, struct arena *arena) {
    (void)forecast;
    return arena_format(
        arena, "A pool that memprof has no model of reserved %s for %s of blocks in %s. Only the blocks are counted.",
        units_bytes(run->peak_reserved_bytes).text, units_bytes(run->peak_bytes).text, run_name(run, arena));
}

static wording *const flaw_wordings[FORECAST_FLAWS] = {
    [FLAW_NOTHING_GROWS] = nothing_grows,
    [FLAW_RUNS_PART] = runs_part,
    [FLAW_NO_PARTNER] = no_partner,
    [FLAW_CROWD] = crowd,
    [FLAW_SIZES] = sizes,
    [FLAW_FAILED_CHECK] = failed_check,
    [FLAW_GAP] = gap,
    [FLAW_UNKNOWN_HOLES] = unknown_holes,
    [FLAW_SURVIVED_FAILURE] = survived_failure,
    [FLAW_LEAK] = leak,
    [FLAW_STOPPED_BEFORE_TRAINING] = stopped_before_training,
    [FLAW_STOPPED_AMONG_UNLIKE_STEPS] = stopped_among_unlike_steps,
    [FLAW_UNKNOWN_SETTINGS] = unknown_settings,
    [FLAW_UNMODELLED_POOL] = unmodelled_pool,
};

static void add(struct fit_caveats *caveats, const char *text) {
    caveats->items[caveats->count++] = text;
}

static void add_notes_on_runs(const struct forecast *forecast, struct fit_caveats *caveats, struct arena *arena) {
    const struct fit_run *played = forecast->model.run;
    const struct fit_run *const *flawed = forecast->flawed_runs;
    if (forecast->runs[0].value == 1 && (flawed[FLAW_RUNS_PART] || flawed[FLAW_NO_PARTNER] || flawed[FLAW_CROWD]))
        add(caveats, "A size of 1 often takes another path than larger ones. Runs at 2 and 3 may line up.");
    if (played->was_stopped)
        add(caveats,
            "The runs were stopped early. What the program does later, such as evaluating or saving, is not counted.");
    else if (played->steps_differ)
        add(caveats, "The steps differ in size. The answer holds for the largest of those that were recorded.");
    if (coverage_lacks_history(played->subject->profile) && played->gap == GAP_NONE)
        add(caveats, arena_format(arena,
                                  "Only the last steps of %s are in its timeline. What came before them is taken to "
                                  "stay below their peak.",
                                  run_name(played, arena)));
    else if (played->older_count && played->original.baseline.survey.modelled && !flawed[FLAW_UNKNOWN_HOLES])
        add(caveats, "Memory was in use before the history starts, and where it left holes is not known. The reserved "
                     "peak is rough, and the largest value may be some percent too high.");
    if (played->sizes_are_rounded)
        add(caveats,
            "The files have only rounded sizes, and no streams. `memprof record` and PyTorch's snapshots have both.");
    if (forecast->has_workspaces)
        add(caveats,
            "A library such as cuDNN chooses its algorithm for each size, and a larger run may get another workspace.");
    if (forecast->room.too_large && forecast->largest.value + 1 == forecast->room.too_large)
        add(caveats, arena_format(arena, "The run at %s has shown that it does not fit.",
                                  units_count(forecast->room.too_large).text));
}

static void add_notes_on_room(const struct forecast *forecast, struct fit_caveats *caveats, struct arena *arena) {
    const struct fit_room *room = &forecast->room;
    const struct fit_run *played = forecast->model.run;
    uint32_t kind = played->subject->device->kind;
    if (!room->capacity_bytes)
        return;
    if (!room->knows_other)
        add(caveats, "The runs did not measure what else holds the device's memory, such as the driver or another "
                     "process. None is assumed.");
    if (room->memory_fraction > 0)
        add(caveats, arena_format(arena, "The runs let PyTorch take only %g of the device, and so does the answer.",
                                  room->memory_fraction));
    if (!played->original.baseline.survey.modelled && !device_kind_is_host(kind) && kind != DEVICE_CUSTOM)
        add(caveats, "What the driver adds to each block by rounding is not counted.");
    if (kind == DEVICE_OPENCL)
        add(caveats,
            arena_format(arena,
                         "At %s the largest buffer has %s, which the device's CL_DEVICE_MAX_MEM_ALLOC_SIZE must allow.",
                         units_count(forecast->parts_value).text, units_bytes(forecast->largest_block_bytes).text));
}

struct fit_caveats fit_caveats_of(const struct forecast *forecast, struct arena *arena) {
    struct fit_caveats caveats = {.items = arena_array(arena, const char *, FORECAST_FLAWS + MOST_NOTES)};
    for (enum forecast_flaw flaw = 0; flaw < FORECAST_FLAWS; flaw++)
        if (forecast->flawed_runs[flaw])
            add(&caveats, flaw_wordings[flaw](forecast, forecast->flawed_runs[flaw], arena));
    caveats.flaw_count = caveats.count;
    if (forecast->has_answer) {
        add_notes_on_runs(forecast, &caveats, arena);
        add_notes_on_room(forecast, &caveats, arena);
    }
    return caveats;
}

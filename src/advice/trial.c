#include "advice/trial.h"

/* A changed history has other holes than its draft. A run that was cut off leaves far more open. */
enum { MARGIN_PERCENT = 2, CUT_OFF_MARGIN_PERCENT = 15 };

void trial_free(struct trial *trial) {
    vec_free(&trial->remedies);
    if (trial->has_original)
        original_free(&trial->original);
}

static const struct original *original_of(struct trial *trial) {
    if (!trial->has_original)
        original_init(&trial->original, trial->run->subject->profile, trial->run->subject->device);
    trial->has_original = true;
    return &trial->original;
}

/* Gives whether any block changed. The caller frees the draft. */
static bool write_draft(const struct trial *trial, const bool *chosen, enum outlook outlook, struct draft *draft) {
    bool has_changed = false;
    draft_init(draft, trial->run, outlook);
    vec_each (remedy, &trial->remedies) {
        if (!chosen[remedy - trial->remedies.items] || (remedy->is_rough && outlook == OUTLOOK_WARY))
            continue;
        remedy->rewrite(draft, remedy->details);
        draft->stops_growth |= remedy->stops_growth;
        has_changed |= !remedy->lowers_only_reserved;
    }
    return has_changed;
}

struct draft_peak trial_peak(const struct trial *trial, const bool *chosen, enum outlook outlook) {
    struct draft draft;
    write_draft(trial, chosen, outlook, &draft);
    struct draft_peak peak = draft_peak(&draft, NULL);
    draft_free(&draft);
    return peak;
}

struct draft_peak trial_curve(const struct trial *trial, const bool *chosen, struct draft_curve *curve) {
    struct draft draft;
    write_draft(trial, chosen, OUTLOOK_HOPEFUL, &draft);
    struct draft_peak peak = draft_peak(&draft, curve);
    draft_free(&draft);
    return peak;
}

static struct replay play_unchanged(struct trial *trial, bool is_expandable, uint64_t room_bytes) {
    const struct original *original = original_of(trial);
    struct allocator_settings settings = original->baseline.survey.settings;
    settings.expandable |= is_expandable;
    struct rewrite rewrite;
    rewrite_begin(&rewrite, original);
    rewrite_copy_history(&rewrite);
    struct replay replay = rewrite_play(&rewrite, &settings, room_bytes);
    rewrite_end(&rewrite);
    replay.refused = NULL;
    return replay;
}

uint64_t trial_reserved_if_expandable(struct trial *trial) {
    return play_unchanged(trial, true, 0).peak_reserved_bytes;
}

/* A job that failed in its first step has yet to make its gradients and, if its optimizer is Adam, twice as much state
 * and as many temporaries. */
static uint64_t bytes_of_state_to_come(const struct draft *draft) {
    const struct run *run = draft->run;
    if (!run_trains(run) || run->failure->finished_steps || run->code.has_adapters)
        return 0;
    const uint64_t *bytes = run->failure->bulk.category_bytes;
    uint64_t whole_bytes = bytes[CATEGORY_PARAMETERS] * (draft->has_small_state ? 1 : 3);
    return whole_bytes - LESSER(bytes[CATEGORY_GRADIENTS] + bytes[CATEGORY_OPTIMIZER_STATE], whole_bytes);
}

static bool can_stop_growth(const struct trial *trial) {
    vec_each (remedy, &trial->remedies)
        if (remedy->stops_growth)
            return true;
    return false;
}

/* A job that failed needed more than it could have, even where its history does not show what for. */
static bool fits_after_failure(const struct trial *trial, const struct draft *draft, enum standard standard,
                               uint64_t peak_bytes) {
    const struct out_of_memory_facts *failure = trial->run->failure;
    uint64_t needed_bytes = GREATER(trial->peak_bytes, failure->evidence.space.usable_bytes + 1);
    bool has_holes = failure->cause == CAUSE_FRAGMENTATION;
    if (has_holes && draft->has_expandable_segments)
        return peak_bytes <= trial->room_bytes;
    /* Anything else only puts the failure off, unless the growth has an end, as a KV cache's does. */
    if (failure->cause == CAUSE_GROWTH && !draft->stops_growth &&
        (standard != STANDARD_POSSIBLE || can_stop_growth(trial)))
        return false;
    uint64_t unseen_bytes = needed_bytes - LESSER(trial->kept_peak_bytes, needed_bytes);
    if (standard == STANDARD_POSSIBLE)
        return peak_bytes + (peak_bytes < trial->kept_peak_bytes ? 0 : unseen_bytes) <= trial->room_bytes;
    if (run_is_open_ended(trial->run))
        return false;
    peak_bytes += (uint64_t)((double)unseen_bytes * (failure_is_of_size(failure) ? draft->batch_share : 1));
    if (standard == STANDARD_SAFE)
        peak_bytes += bytes_of_state_to_come(draft);
    return peak_bytes + peak_bytes / 100 * CUT_OFF_MARGIN_PERCENT <= trial->room_bytes;
}

static bool fits_whole_run(struct trial *trial, const struct draft *draft, enum standard standard, bool has_changed,
                           uint64_t peak_bytes) {
    uint64_t room_bytes = trial->room_bytes;
    if (!has_changed)
        return trial->peak_bytes <= room_bytes &&
               play_unchanged(trial, draft->has_expandable_segments, room_bytes).fits;
    if (standard == STANDARD_POSSIBLE)
        return peak_bytes <= room_bytes;
    /* A draft frees a block when the program does, and the pool may have had to wait for another stream. */
    const struct wait_cost *waits = &trial->run->subject->device->waits[WAIT_STREAM].cost;
    uint64_t waiting_bytes =
        waits->highest_with_bytes - LESSER(waits->highest_without_bytes, waits->highest_with_bytes);
    room_bytes -= LESSER(room_bytes / 100 * MARGIN_PERCENT + waiting_bytes, room_bytes);
    return room_bytes && peak_bytes <= room_bytes && draft_fits(draft, original_of(trial), room_bytes);
}

bool trial_fits(struct trial *trial, const bool *chosen, enum standard standard, uint64_t *peak_bytes) {
    struct draft draft;
    bool has_changed =
        write_draft(trial, chosen, standard == STANDARD_POSSIBLE ? OUTLOOK_HOPEFUL : OUTLOOK_WARY, &draft);
    *peak_bytes = has_changed ? draft_peak(&draft, NULL).bytes : trial->kept_peak_bytes;
    bool fits = trial->run->failure ? fits_after_failure(trial, &draft, standard, *peak_bytes)
                                    : fits_whole_run(trial, &draft, standard, has_changed, *peak_bytes);
    draft_free(&draft);
    return fits;
}

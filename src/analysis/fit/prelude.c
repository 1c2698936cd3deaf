#include "analysis/fit/prelude.h"

#include "profile/history.h"
#include "profile/tensors.h"

bool prelude_is_optimizer_state(const struct fit_run *run, const struct block *block) {
    if (block_has_facts(block))
        return block->use == USE_OPTIMIZER_STATE;
    const uint8_t *traits = run->subject->phases.traits;
    return traits && (traits[block->stack] & IN_OPTIMIZER) && block->free_event == NO_EVENT;
}

static uint32_t original_event(const struct fit_run *run, uint32_t alloc_event) {
    return run->original.asked.device.blocks.items[run->subject->device->events.items[alloc_event].subject].alloc_event;
}

/* The original's event at which an optimizer first follows a whole forward and backward pass; or 0. */
static size_t first_update(const struct fit_run *run) {
    const struct phases *phases = &run->subject->phases;
    bool has_begun = run->first_event || (phases->count && phases->items[0].phase == PHASE_FORWARD);
    bool has_backward = false;
    vec_each (phase, phases) {
        if (original_event(run, phase->last_alloc_event) < run->first_event)
            continue;
        if (phase->phase == PHASE_OPTIMIZER && has_backward)
            return original_event(run, phase->first_event);
        has_backward |= has_begun && phase->phase == PHASE_BACKWARD;
        has_begun |= phase->phase == PHASE_OPTIMIZER;
    }
    return 0;
}

enum older_blocks { STATE, ALL_BUT_STATE };

/* Those that were still live after so many of the original's events are live in the rewrite already. */
static void allocate_older(const struct fit_run *run, struct rewrite *rewrite, enum older_blocks which, size_t played) {
    for (size_t i = 0; i < run->older_count; i++) {
        const struct block *block = fit_run_block(run, &run->requests.items[i]);
        if (prelude_is_optimizer_state(run, block) == (which == STATE) && !(played && block_is_live(block, played)))
            rewrite_alloc(rewrite, run->requests.items[i].block);
    }
}

void prelude_write(const struct fit_run *run, struct rewrite *rewrite) {
    const struct device *asked = &run->original.asked.device;
    bool has_state = false;
    for (size_t i = 0; i < run->older_count; i++)
        has_state |= prelude_is_optimizer_state(run, fit_run_block(run, &run->requests.items[i]));
    size_t update = has_state ? first_update(run) : 0;

    allocate_older(run, rewrite, ALL_BUT_STATE, 0);
    for (size_t i = run->first_event; i < update; i++)
        rewrite_copy_event(rewrite, &asked->events.items[i]);
    allocate_older(run, rewrite, STATE, 0);
    if (!update)
        return;
    for (size_t i = run->older_count; i < run->requests.count; i++)
        if (block_is_live(fit_run_block(run, &run->requests.items[i]), update))
            rewrite_free(rewrite, run->requests.items[i].block);
    allocate_older(run, rewrite, ALL_BUT_STATE, update);
}

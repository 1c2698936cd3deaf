/* Gradients that are zeroed in place, or freed only after the next forward pass, lie beside its activations. */
#include "advice/idle.h"

/* Where the optimizers of a pass's step are done. TICK_NEVER if none follows, or if one was cut off. */
static tick end_of_update(const struct run *run, const struct pass *pass) {
    tick end = TICK_NEVER;
    while ((pass = run_next_in_step(run, pass, JOB_OPTIMIZER)))
        end = pass->end;
    return end;
}

static uint64_t likeness(const struct tensor *tensor) {
    return hash_step(tensor->form->module_key, tensor->asked_bytes);
}

static void keep_as_gradient(struct draft_piece *piece, tick end) {
    piece->freed = end;
    piece->is_of_weight = true;
}

/* The backward pass made a new gradient and added it to the old. With no old one, the new one stays. Of a module's
 * tensors of that size it is the last, since the gradient of the input comes first. */
static void make_again(struct draft *draft, const struct pass *backward, const struct tensor *const *gradients,
                       size_t count) {
    const struct run *run = draft->run;
    tick end = end_of_update(run, backward);
    struct map made = {0};
    each_tensor_of(tensor, run, backward) if (run->has_facts && tensor->category == CATEGORY_TEMPORARIES)
        map_put(&made, likeness(tensor), 1 + (uint64_t)(tensor - run->tensors.items));
    for (const struct tensor *const *gradient = gradients; gradient < gradients + count; gradient++) {
        if ((*gradient)->born >= backward->start || (*gradient)->freed < LESSER(backward->end, run->end))
            continue;
        uint64_t place = map_take(&made, likeness(*gradient));
        if (place)
            keep_as_gradient(&draft->pieces.items[place - 1], end);
        else
            draft_add(draft, *gradient, (*gradient)->bytes,
                      draft_is_hopeful(draft) ? LESSER(backward->end, run->end) - NUDGE : backward->start, end);
    }
    map_free(&made);
}

static void rewrite(struct draft *draft, const void *details) {
    const struct run *run = draft->run;
    bool are_zeroed = *(const bool *)details;
    VEC(const struct tensor *) lasting = {0};
    const struct pass *known = NULL;
    tick end = TICK_NEVER;
    vec_each (tensor, &run->tensors) {
        if (tensor->category != CATEGORY_GRADIENTS || tensor->phase != JOB_BACKWARD)
            continue;
        if (tensor->pass != known)
            end = tensor->born == TICK_START ? TICK_START : end_of_update(run, tensor->pass);
        known = tensor->pass;
        if (tensor->freed <= end)
            continue;
        const struct pass *at_free = run_pass_at(run, tensor->freed), *next = run_pass_at(run, end);
        while (next < at_free && next->phase != JOB_BACKWARD)
            next++;
        bool is_added_to = next->phase == JOB_BACKWARD && (next < at_free || tensor->freed == TICK_NEVER);
        /* A gradient that was never seen to be zeroed may be meant to add up. */
        if (is_added_to && !are_zeroed)
            continue;
        if (is_added_to)
            vec_push(&lasting, tensor);
        draft_piece_of(draft, tensor)->freed = end;
    }
    tick last_step = TICK_NEVER;
    vec_each (pass, &run->passes) {
        if (lasting.count && pass->phase == JOB_BACKWARD && pass->step_start != last_step) {
            last_step = pass->step_start;
            make_again(draft, pass, lasting.items, lasting.count);
        }
    }
    vec_free(&lasting);
}

void propose_set_to_none(const struct run *run, struct remedies *remedies) {
    static const char *const lines[TRAINING_LOOPS] = {
        [LOOP_OF_PROGRAM] = "optimizer.zero_grad(set_to_none=True)  # straight after optimizer.step()",
        [LOOP_OF_TRAINER] = "model.zero_grad(set_to_none=True)  # in a callback's on_step_end",
        [LOOP_OF_LIGHTNING] = "def optimizer_step(self, epoch, index, optimizer, closure):\n"
                              "    optimizer.step(closure)\n"
                              "    optimizer.zero_grad(set_to_none=True)",
    };
    if (!run_has_phase(run, JOB_OPTIMIZER))
        return;
    /* Other tools' files do not show the zeroing, but a gradient that outlives a step's update is all but sure to be.
     */
    bool are_zeroed = !run->has_facts || run->subject->device->waits[WAIT_ZEROED].cost.highest_with_bytes;
    vec_push(remedies, (struct remedy){.title = "Free the gradients after each step",
                                       .how = lines[run->code.loop],
                                       .cost = "nothing, unless your code reads .grad between steps",
                                       .price = PRICE_NOTHING,
                                       .rewrite = rewrite,
                                       .details = run_keep(run, are_zeroed),
                                       .finding = idle_finding(run, WAITING_ZEROED)});
}

/* Adam keeps two numbers for each weight. Adafactor keeps one for each row and each column. */
#include "advice/remedy.h"

static uint64_t factored_bytes(const struct form *form) {
    if (form->rank < 2 || !form->elements)
        return form->elements * form->element_bytes;
    uint64_t rows = form->sizes[form->rank - 2], columns = form_last_size(form);
    return (form->elements / rows + form->elements / columns) * form->element_bytes;
}

/* Adafactor updates one parameter at a time, and the update of the one before is still there. Transformers' makes two
 * tensors for each, in float32, and for a narrower parameter also copies it and its gradient. */
static uint64_t temporary_bytes(const struct run *run, const struct form *form, const struct form *before) {
    if (run->code.loop != LOOP_OF_TRAINER)
        return (form->elements + before->elements) * form->element_bytes;
    return ((form->element_bytes < sizeof(float) ? 4 : 2) * form->elements + before->elements) * sizeof(float);
}

static void rewrite(struct draft *draft, const void *details) {
    (void)details;
    const struct run *run = draft->run;
    const struct tensor *before = NULL;
    uint64_t most_bytes = 0;
    struct map seen = {0};
    vec_each (tensor, &run->tensors) {
        const struct form *form = tensor->form;
        struct draft_piece *piece = draft_piece_of(draft, tensor);
        if (tensor->category != CATEGORY_OPTIMIZER_STATE)
            continue;
        piece_drop(piece);
        if (!form->name_key || !form->rank || map_get(&seen, form->name_key))
            continue;
        map_put(&seen, form->name_key, true);
        piece->bytes = piece->asked_bytes = factored_bytes(form);
        most_bytes = GREATER(most_bytes, temporary_bytes(run, form, before ? before->form : form));
        before = tensor;
    }
    map_free(&seen);
    vec_each (piece, &draft->pieces)
        if (tensor_is_optimizers_temporary(piece->tensor))
            piece_drop(piece);
    vec_each (pass, &run->passes)
        if (before && pass->phase == JOB_OPTIMIZER)
            draft_add(draft, before, most_bytes, pass->start, pass->start + NUDGE);
    draft->has_small_state = true;
}

/* Whether the state is well over the size of the gradients, as it is with two numbers for each weight. */
static bool has_large_state(const struct run *run) {
    const struct pass *last = NULL;
    vec_each (pass, &run->passes)
        if (pass->phase == JOB_OPTIMIZER)
            last = pass;
    uint64_t bytes[CATEGORIES] = {0};
    vec_each (tensor, &run->tensors)
        if (last && tensor->born < last->end && tensor->freed > last->start)
            bytes[tensor->category] += tensor->bytes;
    uint64_t trained_bytes = bytes[CATEGORY_GRADIENTS] ? bytes[CATEGORY_GRADIENTS] : bytes[CATEGORY_PARAMETERS];
    return bytes[CATEGORY_OPTIMIZER_STATE] > trained_bytes + trained_bytes / 2;
}

void propose_smaller_optimizer(const struct run *run, struct remedies *remedies) {
    static const char *const lines[TRAINING_LOOPS] = {
        [LOOP_OF_PROGRAM] = "torch.optim.Adafactor(model.parameters())",
        [LOOP_OF_TRAINER] = "TrainingArguments(optim=\"adafactor\")",
        [LOOP_OF_LIGHTNING] = "torch.optim.Adafactor(self.parameters())  # in configure_optimizers",
    };
    if (has_large_state(run))
        vec_push(remedies, (struct remedy){.title = "Use Adafactor, which keeps almost no state",
                                           .how = lines[run->code.loop],
                                           .cost = "the model trains differently, and needs another learning rate",
                                           .price = PRICE_OTHER_TRAINING,
                                           .rewrite = rewrite,
                                           .is_rough = !run->has_facts});
}

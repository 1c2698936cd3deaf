/* An optimizer that updates all parameters at once first makes a temporary for each. A fused one makes none. */
#include "advice/remedy.h"

/* An update of one parameter has about this many temporaries at a time. */
enum { MOST_AT_A_TIME = 3 };

static void rewrite(struct draft *draft, const void *details) {
    const struct run *run = draft->run;
    enum optimizer_form form = *(const enum optimizer_form *)details;
    vec_each (pass, &run->passes) {
        const struct tensor *largest = NULL;
        each_tensor_of(tensor, run, pass) {
            if (!tensor_is_optimizers_temporary(tensor))
                continue;
            piece_drop(draft_piece_of(draft, tensor));
            if (!largest || tensor->bytes >= largest->bytes)
                largest = tensor;
        }
        if (largest && form == OPTIMIZER_ALL_AT_ONCE)
            draft_add(draft, largest, largest->bytes * (draft_is_hopeful(draft) ? 1 : MOST_AT_A_TIME), largest->born,
                      largest->born + NUDGE);
    }
}

/* That of the largest temporary. */
static enum optimizer_form find_form(const struct run *run) {
    const struct tensor *largest = NULL;
    vec_each (tensor, &run->tensors)
        if (tensor_is_optimizers_temporary(tensor) && (!largest || tensor->bytes > largest->bytes))
            largest = tensor;
    return largest ? pytorch_optimizer_form(run->subject->profile, largest->block->stack) : OPTIMIZER_OTHER;
}

void propose_fused_optimizer(const struct run *run, struct remedies *remedies) {
    static const char *const lines[TRAINING_LOOPS] = {
        [LOOP_OF_PROGRAM] = "torch.optim.AdamW(model.parameters(), fused=True)  # or Adam, or SGD",
        [LOOP_OF_TRAINER] = "TrainingArguments(optim=\"adamw_torch_fused\")  # or fused=True in your own optimizer",
        [LOOP_OF_LIGHTNING] = "torch.optim.AdamW(self.parameters(), fused=True)  # in configure_optimizers",
    };
    enum optimizer_form form = find_form(run);
    struct remedy remedy = {.title = "Use the fused optimizer",
                            .how = lines[run->code.loop],
                            .cost = "nothing; it is usually faster",
                            .price = PRICE_NOTHING,
                            .rewrite = rewrite,
                            .details = run_keep(run, form)};
    if (form == OPTIMIZER_ALL_AT_ONCE) {
        remedy.title = "Let the optimizer update one parameter at a time";
        remedy.how = "foreach=False  # in the optimizer's arguments; it has no fused form";
        remedy.cost = "a slower optimizer step";
        remedy.price = PRICE_SMALLER_BATCHES;
    }
    if (form != OPTIMIZER_OTHER)
        vec_push(remedies, remedy);
}

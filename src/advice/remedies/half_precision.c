/* In bfloat16 most tensors take half the room. Which stay in float32 is up to each operator and to the model's code. */
#include "advice/remedy.h"

/* Under autocast, a loss needs two and a half copies of the logits where it needed three. */
#define SHARE_OF_LOSS (2.5 / 3)

static bool is_float32(const struct tensor *tensor) {
    return tensor->form->is_floating && tensor->form->element_bytes == sizeof(float);
}

static bool is_loss(const struct tensor *tensor) {
    return operation_is_of_loss(tensor->operation) || tensor->is_presumed_loss;
}

/* ---- Training ---- */

static bool casts_its_weight(const struct tensor *tensor) {
    return tensor->operation == OPERATION_LINEAR || tensor->operation == OPERATION_CONVOLUTION;
}

/* Autocast keeps a narrow copy of each weight, from its use until its module's backward pass. */
static void add_copies_of_weights(struct draft *draft) {
    const struct run *run = draft->run;
    struct map weight_bytes = {0}, needed_until = {0};
    vec_each (tensor, &run->tensors)
        if (tensor->category == CATEGORY_PARAMETERS && is_float32(tensor) && tensor->form->rank > 1 &&
            tensor->form->name_key)
            map_put(&weight_bytes, tensor->form->module_key, tensor->asked_bytes + 1);
    for (size_t i = run->tensors.count; i > 0; i--) {
        const struct tensor *tensor = &run->tensors.items[i - 1];
        uint64_t module = tensor->form->module_key, bytes = map_get(&weight_bytes, module);
        if (!bytes || tensor->born == TICK_START)
            continue;
        if (tensor->phase == JOB_BACKWARD)
            map_put(&needed_until, module, tensor->born);
        else if (tensor->phase == JOB_FORWARD && casts_its_weight(tensor) && map_get(&needed_until, module))
            draft_add(draft, tensor, bytes / 2, tensor->born, map_take(&needed_until, module))->is_of_weight = true;
    }
    map_free(&weight_bytes);
    map_free(&needed_until);
}

static void rewrite_training(struct draft *draft, const void *details) {
    (void)details;
    bool is_on_gpu = !device_kind_is_host(draft->run->subject->device->kind);
    vec_each (piece, &draft->pieces) {
        const struct tensor *tensor = piece->tensor;
        bool is_narrowed = (tensor_is_of_data(tensor) || tensor->category == CATEGORY_INPUTS) && is_float32(tensor) &&
                           !(is_on_gpu && tensor->operation == OPERATION_SOFTMAX);
        if (is_loss(tensor))
            piece_scale(piece, SHARE_OF_LOSS);
        else if (is_narrowed || tensor->is_scratch)
            piece_scale(piece, 0.5);
    }
    add_copies_of_weights(draft);
}

/* ---- Inference ---- */

/* The weights are narrow too. A model may still widen its scores and its logits, and an input may be kept in both
 * types. */
static void rewrite_inference(struct draft *draft, const void *details) {
    (void)details;
    vec_each (piece, &draft->pieces) {
        const struct tensor *tensor = piece->tensor;
        if (!is_float32(tensor))
            continue;
        bool is_of_model = tensor->category == CATEGORY_PARAMETERS || tensor->category == CATEGORY_BUFFERS;
        bool may_be_wide = !tensor_is_of_data(tensor) || tensor->operation == OPERATION_SOFTMAX || is_loss(tensor);
        if (is_of_model || !may_be_wide || draft_is_hopeful(draft))
            piece_scale(piece, 0.5);
        else if (tensor->category == CATEGORY_INPUTS)
            piece_scale(piece, 1.5);
    }
}

/* Whether the products are computed in float32. */
static bool is_in_full_precision(const struct run *run) {
    uint64_t wide_bytes = 0, narrow_bytes = 0;
    /* A model that is too large to load has made no product yet. */
    bool is_loading = run->failure && run->failure->bulk.is_loading;
    vec_each (tensor, &run->tensors) {
        bool counts = is_loading ? tensor->category == CATEGORY_PARAMETERS : casts_its_weight(tensor);
        if (!counts || !tensor->form->is_floating)
            continue;
        if (is_float32(tensor))
            wide_bytes += tensor->bytes;
        else
            narrow_bytes += tensor->bytes;
    }
    return wide_bytes > 4 * narrow_bytes;
}

void propose_half_precision(const struct run *run, struct remedies *remedies) {
    static const char *const lines[TRAINING_LOOPS] = {
        [LOOP_OF_TRAINER] = "TrainingArguments(bf16=True)",
        [LOOP_OF_LIGHTNING] = "Trainer(precision=\"bf16-mixed\")",
    };
    if (!run->has_facts || !is_in_full_precision(run))
        return;
    struct remedy remedy = {.title = "Compute in bfloat16",
                            .how = lines[run->code.loop],
                            .cost = "results differ a little; it needs a device that has bfloat16",
                            .price = PRICE_OTHER_NUMBERS,
                            .rewrite = rewrite_training,
                            .is_rough = true};
    if (!remedy.how)
        remedy.how =
            run_format(run, "with torch.autocast(\"%s\", torch.bfloat16):  # around the forward pass and the loss",
                       device_kind_is_host(run->subject->device->kind) ? "cpu" : "cuda");
    if (!run_trains(run)) {
        remedy.title = "Keep the model in bfloat16";
        remedy.how = run->code.has_transformers_model
                         ? "from_pretrained(name, dtype=torch.bfloat16)"
                         : "model.to(torch.bfloat16)  # before it is moved to the device; and likewise its inputs";
        remedy.rewrite = rewrite_inference;
        remedy.is_rough = false;
    }
    vec_push(remedies, remedy);
}

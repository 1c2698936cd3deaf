/* The logits of a large vocabulary are live three times over as the backward pass begins. In chunks that are computed
 * again, only one chunk's are. */
#include "advice/remedy.h"
#include "advice/scratch.h"

enum { CHUNKS = 8 };
/* No more blocks than this lie between the last linear layer and the loss. */
enum { MOST_BETWEEN = 24 };
/* A pass with this many losses of one size has them in chunks already. */
enum { LEAST_CHUNKS_IN_USE = 3 };

/* It may have another type, or a token more in each row. */
static bool is_like_logits(const struct tensor *tensor, const struct tensor *logits) {
    if (!tensor_is_of_data(tensor))
        return false;
    if (tensor->is_presumed_loss)
        return true;
    if (tensor->form->rank && logits->form->rank)
        return tensor->form->elements >= logits->form->elements / 5 * 4 &&
               tensor->form->elements <= logits->form->elements / 4 * 5;
    return tensor->asked_bytes >= logits->asked_bytes / 5 * 2 && tensor->asked_bytes <= logits->asked_bytes / 2 * 5;
}

/* The loss's largest tensor in a forward pass, or NULL. */
static const struct tensor *find_loss(const struct run *run, const struct pass *pass) {
    const struct tensor *largest = NULL;
    size_t alike = 0;
    each_tensor_of(tensor, run, pass) {
        if ((!operation_is_of_loss(tensor->operation) || !tensor_is_of_data(tensor)) && !tensor->is_presumed_loss)
            continue;
        if (!largest || tensor->asked_bytes > largest->asked_bytes) {
            largest = tensor;
            alike = 0;
        }
        if (tensor->asked_bytes == largest->asked_bytes && !tensor->is_presumed_loss)
            alike++;
    }
    return pass->phase == JOB_FORWARD && alike < LEAST_CHUNKS_IN_USE ? largest : NULL;
}

/* The result of the linear layer that made the logits, or NULL. */
static const struct tensor *find_head(const struct run *run, const struct tensor *loss) {
    const struct tensor *first = run->tensors.items + loss->pass->first_tensor;
    for (const struct tensor *tensor = loss; tensor > first && tensor + MOST_BETWEEN > loss; tensor--) {
        const struct tensor *made = tensor - 1;
        bool is_product = made->operation == OPERATION_LINEAR || made->operation == OPERATION_PRODUCT;
        if (is_product && !made->copy && is_like_logits(made, loss) && made->category != CATEGORY_AUTOCAST)
            return made;
    }
    return NULL;
}

/* Each chunk adds to the gradients of the head's weight and input, so those are there from the first chunk on. */
static void rewrite_backward(struct draft *draft, const struct pass *backward, const struct tensor *loss) {
    const struct run *run = draft->run;
    const struct tensor *tensor = run->tensors.items + backward->first_tensor;
    const struct tensor *end = run->tensors.items + LESSER(backward->end_tensor, backward->first_tensor + MOST_BETWEEN);
    for (; tensor < end && tensor->operation != OPERATION_LINEAR; tensor++)
        if (is_like_logits(tensor, loss))
            piece_scale(draft_piece_of(draft, tensor), 1.0 / CHUNKS);
    const struct tensor *head = tensor, *head_end = tensor;
    while (run->has_facts && head_end < end && head_end->form->module_key == head->form->module_key)
        head_end++;
    for (; tensor < head_end; tensor++)
        if (tensor->is_scratch)
            scratch_shrink(draft, tensor, 1.0 / CHUNKS);
        else if (tensor->form->rank && tensor->operation == OPERATION_LINEAR)
            draft_add(draft, tensor, draft_piece_of(draft, tensor)->asked_bytes, backward->start,
                      head_end[-1].born + NUDGE);
}

static void rewrite(struct draft *draft, const void *details) {
    (void)details;
    const struct run *run = draft->run;
    vec_each (pass, &run->passes) {
        const struct tensor *loss = find_loss(run, pass), *head = loss ? find_head(run, loss) : NULL;
        if (!head && !(loss && loss->is_presumed_loss))
            continue;
        const struct tensor *end = run->tensors.items + pass->end_tensor;
        bool has_backward = pass != vec_last(&run->passes) && pass[1].phase == JOB_BACKWARD;
        for (const struct tensor *tensor = head ? head : loss; tensor < end; tensor++) {
            if (!is_like_logits(tensor, loss))
                continue;
            piece_scale(draft_piece_of(draft, tensor), 1.0 / CHUNKS);
            if (!tensor->is_saved || !has_backward)
                piece_free_by(draft_piece_of(draft, tensor), pass->end);
        }
        if (has_backward)
            rewrite_backward(draft, &pass[1], loss);
    }
}

/* Attention's scores may be as large as the logits, but have other sizes. */
static bool is_over_classes(const struct tensor *tensor, const struct tensor *loss) {
    bool has_shapes = tensor->form->rank && loss->form->rank;
    return is_like_logits(tensor, loss) && tensor->category != CATEGORY_AUTOCAST &&
           (!has_shapes || form_last_size(tensor->form) == form_last_size(loss->form));
}

/* Whether the logits go into cross entropy with labels, and into no other softmax, as they would for a divergence. */
static bool is_only_cross_entropy(const struct run *run, const struct tensor *head, const struct tensor *loss) {
    size_t log_softmaxes = 0;
    bool has_labels = false, has_own_softmax = false;
    for (const struct tensor *tensor = head; tensor < run->tensors.items + run->tensors.count; tensor++) {
        if (tensor->pass->phase != JOB_FORWARD || tensor->pass->step_start != head->pass->step_start)
            break;
        has_labels |= tensor->operation == OPERATION_CROSS_ENTROPY || tensor->is_presumed_loss;
        if (!is_over_classes(tensor, loss))
            continue;
        if (tensor->operation == OPERATION_SOFTMAX)
            return false;
        has_own_softmax |= tensor->operation == OPERATION_CROSS_ENTROPY;
        if (tensor->operation == OPERATION_LOG_SOFTMAX)
            log_softmaxes++;
    }
    return has_labels && log_softmaxes <= (has_own_softmax ? 0U : 1U);
}

/* The rest of a loss that was cut off is not known. After a call of a second model, it may well compare the two. */
static bool may_compare_models(const struct run *run, const struct pass *pass) {
    if (!run->failure || run_next_in_step(run, pass, JOB_BACKWARD) ||
        pass->step_start != vec_last(&run->passes)->step_start)
        return false;
    vec_each (other, &run->passes)
        if (other->step_start == pass->step_start && other->model && other->model != pass->model &&
            other->is_in_training_mode != pass->is_in_training_mode)
            return true;
    return false;
}

static const char *line_for(const struct run *run) {
    const char *where = "hidden = ...  # the input of the last linear layer, `head`";
    if (run->code.has_transformers_model)
        where = "hidden, labels = model.base_model(input_ids)[0][:, :-1], labels[:, 1:]  # as for a causal model\n"
                "head = model.get_output_embeddings()";
    return run_format(run,
                      "%s%s\n"
                      "part = lambda h, y: F.cross_entropy(head(h).float(), y, reduction=\"sum\")\n"
                      "pieces = zip(hidden.flatten(0, -2).chunk(%d), labels.flatten().chunk(%d))\n"
                      "loss = sum(checkpoint(part, *p, use_reentrant=False) for p in pieces) / (labels != -100).sum()",
                      run->code.loop == LOOP_OF_TRAINER ? "# In compute_loss, of a subclass of Trainer:\n" : "", where,
                      CHUNKS, CHUNKS);
}

void propose_chunked_loss(const struct run *run, struct remedies *remedies) {
    vec_each (pass, &run->passes) {
        const struct tensor *loss = find_loss(run, pass), *head = loss ? find_head(run, loss) : NULL;
        if (!head && !(loss && loss->is_presumed_loss))
            continue;
        /* In chunks the logits never exist whole, so a program that keeps them could not. */
        if (head && head->is_piled_up)
            return;
        if (may_compare_models(run, pass) || (head && !is_only_cross_entropy(run, head, loss)))
            return;
        vec_push(remedies, (struct remedy){.title = run_format(run, "Compute the loss in %d chunks", CHUNKS),
                                           .how = line_for(run),
                                           .cost = "the last linear layer runs twice",
                                           .price = PRICE_NEW_CODE,
                                           .rewrite = rewrite,
                                           .is_rough = !run->has_facts});
        return;
    }
}

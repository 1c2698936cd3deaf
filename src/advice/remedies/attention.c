/* Attention that is written out keeps a score for each pair of tokens. A fused kernel never stores them. */
#include "advice/remedy.h"
#include "base/text.h"

/* Scaling, masking and dropout come between the two products, and make no more blocks than this. */
enum { MOST_BETWEEN = 32 };
/* The fused kernel's backward pass has three gradients and its own scratch space, each the size of the result. */
enum { LEAST_BACKWARD_COPIES = 3, MOST_BACKWARD_COPIES = 5 };

/* One call. */
struct attention {
    const struct tensor *scores; /* the first product's result */
    const struct tensor *end;    /* after the second product's, which is the last that has a shape */
    uint64_t result_bytes;
    const struct tensor *mask; /* with a number for each pair of tokens, or NULL */
};

struct attentions {
    struct attention *items;
    size_t count, capacity;
};

static bool is_like_scores(const struct tensor *tensor, const struct tensor *scores) {
    return tensor_is_of_data(tensor) && tensor->form->elements == scores->form->elements &&
           form_last_size(tensor->form) == form_last_size(scores->form);
}

static bool is_mask_for(const struct tensor *tensor, const struct tensor *scores) {
    const struct form *form = tensor->form;
    return form->rank == 4 && form->sizes[1] == 1 && form->sizes[2] == scores->form->sizes[scores->form->rank - 2] &&
           form->sizes[3] == form_last_size(scores->form) && tensor_is_of_data(tensor);
}

static bool is_square(const struct form *form) {
    return form_last_size(form) == form->sizes[form->rank - 2];
}

/* A product, a softmax of it, and another product. A run that was cut off may show only the first. */
static bool read_attention(const struct run *run, const struct tensor *scores, struct attention *attention) {
    const struct tensor *pass_end = run->tensors.items + scores->pass->end_tensor;
    const struct tensor *end = LESSER(pass_end, scores + MOST_BETWEEN), *next = scores + 1;
    bool has_softmax = false;
    for (; next < end && (next->operation != OPERATION_PRODUCT || !next->form->rank); next++)
        has_softmax |= next->operation == OPERATION_SOFTMAX && is_like_scores(next, scores);
    *attention = (struct attention){.scores = scores, .end = next};
    if (next == end || !has_softmax)
        return run_was_cut_off_in(run, scores->pass) && is_square(scores->form) &&
               (next == pass_end || next->copy != scores->copy) &&
               pytorch_stack_is_of_attention(run->subject->profile, scores->block->stack);
    for (; next < pass_end && next->operation == OPERATION_PRODUCT && next->form->rank; next++)
        attention->result_bytes = next->asked_bytes;
    /* The product copies the values first, and under autocast also the scores. Only that last copy is of them. */
    while (attention->end < next && attention->end->category == CATEGORY_AUTOCAST)
        attention->end++;
    return true;
}

static struct attentions find_attentions(const struct run *run) {
    struct attentions found = {0};
    vec_each (pass, &run->passes) {
        const struct tensor *mask = NULL, *searched = run->tensors.items + pass->first_tensor;
        each_tensor_of(tensor, run, pass) {
            struct attention attention;
            /* A block's own phase also covers the forward passes that checkpointing runs inside a backward one. */
            bool may_be_scores = tensor->operation == OPERATION_PRODUCT && tensor->form->rank >= 3 &&
                                 tensor->block->phase == JOB_FORWARD;
            if (!may_be_scores || !read_attention(run, tensor, &attention))
                continue;
            for (; searched < tensor; searched++)
                if (is_mask_for(searched, tensor))
                    mask = searched;
            attention.mask = mask;
            vec_push(&found, attention);
            tensor = attention.end - 1;
        }
    }
    return found;
}

/* Keys and values that are repeated for each head of a group have five sizes, of which the third is the group's. */
static bool is_repeated_for_group(const struct tensor *tensor) {
    return tensor->form->rank == 5 && tensor->form->sizes[2] && tensor->operation == OPERATION_OTHER &&
           tensor_is_of_data(tensor);
}

static void rewrite_forward(struct draft *draft, const struct attention *attention) {
    const struct tensor *scores = attention->scores, *first = draft->run->tensors.items + scores->pass->first_tensor;
    tick freed = scores->born + NUDGE;
    for (const struct tensor *tensor = scores; tensor < attention->end; tensor++) {
        if (!is_like_scores(tensor, scores))
            continue;
        piece_drop(draft_piece_of(draft, tensor));
        if (tensor->is_saved)
            freed = GREATER(freed, tensor->freed);
    }
    if (draft_is_hopeful(draft)) {
        if (attention->mask)
            piece_drop(draft_piece_of(draft, attention->mask));
        for (const struct tensor *before = scores;
             before > first && before[-1].form->module_key == scores->form->module_key; before--)
            if (is_repeated_for_group(&before[-1]))
                piece_scale(draft_piece_of(draft, &before[-1]), 1.0 / (double)before[-1].form->sizes[2]);
        return;
    }
    /* Where the batch is padded, the kernel keeps a copy of the mask, in the scores' type. */
    if (attention->mask)
        draft_add(draft, scores, attention->mask->form->elements * scores->form->element_bytes, scores->born, freed);
    /* Code that folds the heads into the batch has to lay the kernel's result out again. */
    if (scores[-1].form->rank != 4 && !attention->mask)
        draft_add(draft, scores, attention->result_bytes, scores->born, freed);
}

static uint64_t scores_key(const struct tensor *tensor) {
    return hash_step(tensor->form->elements, form_last_size(tensor->form));
}

/* The gradients of the scores are made by the nodes of the modules that made the scores. */
static void rewrite_backward(struct draft *draft, const struct attentions *attentions) {
    struct map places = {0};
    vec_each (attention, attentions)
        for (const struct tensor *tensor = attention->scores; tensor < attention->end; tensor++)
            if (is_like_scores(tensor, attention->scores))
                map_put(&places, hash_step(scores_key(tensor), tensor->form->module_key),
                        1 + (uint64_t)(attention - attentions->items));
    uint64_t latest = 0;
    vec_each (tensor, &draft->run->tensors) {
        bool is_gradient =
            tensor->phase == JOB_BACKWARD && tensor->block->phase == JOB_BACKWARD && tensor_is_of_data(tensor);
        uint64_t place = is_gradient ? map_get(&places, hash_step(scores_key(tensor), tensor->form->module_key)) : 0;
        if (!place)
            continue;
        piece_drop(draft_piece_of(draft, tensor));
        uint64_t copies = draft_is_hopeful(draft) ? LEAST_BACKWARD_COPIES : MOST_BACKWARD_COPIES;
        if (place != latest)
            draft_add(draft, tensor, copies * attentions->items[place - 1].result_bytes, tensor->born,
                      tensor->born + NUDGE);
        latest = place;
    }
    map_free(&places);
}

static void rewrite(struct draft *draft, const void *details) {
    const struct attentions *attentions = details;
    vec_each (attention, attentions)
        rewrite_forward(draft, attention);
    rewrite_backward(draft, attentions);
}

/* ---- Files that have no shapes ---- */

static bool is_softmax_of_attention(const struct run *run, const struct tensor *tensor) {
    return tensor->operation == OPERATION_SOFTMAX &&
           pytorch_stack_is_of_attention(run->subject->profile, tensor->block->stack);
}

/* At best, all that is as large as a softmax's result in any type goes. */
static void rewrite_by_size(struct draft *draft, const void *details) {
    const struct run *run = draft->run;
    (void)details;
    struct map sizes = {0};
    vec_each (tensor, &run->tensors)
        if (tensor->asked_bytes && !map_get(&sizes, tensor->asked_bytes) && is_softmax_of_attention(run, tensor))
            for (uint64_t parts = 1; parts <= sizeof(float); parts *= 2)
                map_put(&sizes, tensor->asked_bytes / parts, true);
    vec_each (tensor, &run->tensors)
        if (tensor_is_of_data(tensor) && map_get(&sizes, tensor->asked_bytes))
            piece_drop(draft_piece_of(draft, tensor));
    map_free(&sizes);
}

static const char *line_for(const struct run *run, const struct tensor *example) {
    if (text_is(example->form->module_class, "MultiheadAttention"))
        return "attention(query, key, value, need_weights=False)  # in each call of MultiheadAttention";
    if (run->code.has_transformers_model)
        return "from_pretrained(name, attn_implementation=\"sdpa\")";
    return run_format(run, "F.scaled_dot_product_attention(q, k, v)  # with your mask and dropout, for %s",
                      sites_label_of_stack(run->subject->sites, example->block->stack));
}

void propose_attention(const struct run *run, struct remedies *remedies) {
    struct remedy remedy = {.title = "Use attention that does not store its scores",
                            .cost = "nothing, unless you need the attention weights; it is usually faster",
                            .price = PRICE_SAME_RESULTS};
    const struct tensor *example = NULL;
    if (run->has_facts) {
        struct attentions found = find_attentions(run), kept = {.count = found.count};
        if (found.count) {
            kept.items = arena_copy(run->subject->arena, found.items, found.count * sizeof *found.items);
            example = kept.items[0].scores;
        }
        vec_free(&found);
        remedy.rewrite = rewrite;
        remedy.details = run_keep(run, kept);
    } else {
        for (size_t i = 0; i < run->tensors.count && !example; i++)
            if (is_softmax_of_attention(run, &run->tensors.items[i]))
                example = &run->tensors.items[i];
        remedy.rewrite = rewrite_by_size;
        remedy.is_rough = true;
    }
    if (!example)
        return;
    remedy.how = line_for(run, example);
    vec_push(remedies, remedy);
}

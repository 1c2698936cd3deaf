#include "advice/batches.h"

#include "advice/forms.h"

static uint64_t weight_key(const struct run *run, const struct tensor *tensor) {
    return run->has_facts ? form_shape_key(tensor->form) : tensor->asked_bytes;
}

/* With only sizes to go by, all that lasts may be a weight, and all of half that size a narrow copy of one. */
static struct map find_weights(const struct run *run) {
    struct map weights = {0};
    vec_each (tensor, &run->tensors) {
        bool is_weight = tensor->category == CATEGORY_PARAMETERS || tensor->category == CATEGORY_GRADIENTS;
        bool lasts = tensor->freed == TICK_NEVER && (!run->failure || tensor->born == TICK_START);
        if (is_weight || (lasts && !run->has_facts))
            map_put(&weights, weight_key(run, tensor), true);
        if ((is_weight || lasts) && !run->has_facts)
            map_put(&weights, tensor->asked_bytes / 2, true);
    }
    return weights;
}

/* An input may have its weight's shape. Autocast copies each weight once in a pass, so only one of the two counts. */
const bool *batches_find_weight_copies(const struct run *run) {
    bool *is_copy = arena_array(run->subject->arena, bool, run->tensors.count + 1);
    struct map weights = find_weights(run), copied_in = {0};
    vec_each (tensor, &run->tensors) {
        if (tensor->category != CATEGORY_AUTOCAST || !map_get(&weights, weight_key(run, tensor)))
            continue;
        uint64_t key = hash_step(hash_step(weight_key(run, tensor), tensor->form->module_key), tensor->copy);
        uint64_t pass = 1 + (uint64_t)(tensor->pass - run->passes.items);
        is_copy[tensor - run->tensors.items] = map_get(&copied_in, key) != pass;
        map_put(&copied_in, key, pass);
    }
    map_free(&weights);
    map_free(&copied_in);
    return is_copy;
}

/* ---- The size of a batch ---- */

/* A model may be given a slice of all the data, whose block is then no batch. A batch's size shows in the tensors that
 * are made from it. */
static bool shows_in_pass(const struct run *run, const struct pass *pass, uint64_t size) {
    each_tensor_of(tensor, run, pass) if (tensor_is_of_data(tensor) && tensor->form->rank > 1 &&
                                          tensor->form->sizes[0] == size) return true;
    return false;
}

/* That of a pass is the first size of the largest input that came with it, or else with the pass before. */
static uint64_t *find_sizes(const struct run *run) {
    uint64_t *sizes = arena_array(run->subject->arena, uint64_t, run->passes.count);
    const struct tensor *input = NULL;
    bool is_used = false;
    uint64_t size = 0;
    vec_each (pass, &run->passes) {
        if (pass->phase == JOB_FORWARD && input) {
            size = shows_in_pass(run, pass, input->form->sizes[0]) ? input->form->sizes[0] : 0;
            is_used = true;
        }
        sizes[pass - run->passes.items] = size;
        each_tensor_of(tensor, run, pass) {
            if (tensor->category != CATEGORY_INPUTS || !tensor->form->rank)
                continue;
            if (!input || is_used || tensor->asked_bytes > input->asked_bytes)
                input = tensor;
            is_used = false;
        }
    }
    return sizes;
}

/* ---- What shrinks with it ---- */

static bool has_batch(const struct form *form, uint64_t size) {
    /* What is shared by the whole batch begins with a 1. */
    if (!form->rank || (form->sizes[0] == 1 && size != 1))
        return false;
    for (size_t i = 0; i < form->rank && i < 3; i++)
        if (!size || form->sizes[i] % size == 0)
            return true;
    return false;
}

struct linker {
    const struct run *run;
    struct map weights;
    struct map activations; /* the shapes of what forward passes made, as for the weights */
    struct map widths;      /* every size that a parameter has */
    const bool *is_weight_copy;
    const uint64_t *sizes;
};

/* The data for a step is made before it, and is gone soon after. */
static enum batch_link link_of_input(const struct linker *linker, const struct tensor *tensor) {
    const struct run *run = linker->run;
    const struct pass *next = tensor->pass == vec_last(&run->passes) ? tensor->pass : tensor->pass + 1;
    uint64_t size = linker->sizes[next - run->passes.items];
    if (!size || !tensor->form->rank)
        return tensor->category == CATEGORY_INPUTS || tensor->freed != TICK_NEVER ? LINK_DOUBTFUL : LINK_NONE;
    if (tensor->form->sizes[0] != size)
        return LINK_NONE;
    return tensor->category == CATEGORY_INPUTS ? LINK_SURE : LINK_DOUBTFUL;
}

static bool compares_samples(const struct linker *linker, const struct tensor *tensor) {
    const struct form *form = tensor->form;
    uint64_t size = linker->sizes[tensor->pass - linker->run->passes.items];
    return form->rank == 2 && form->sizes[0] == size && form->sizes[1] == size && !map_get(&linker->widths, size);
}

static enum batch_link link_of(const struct linker *linker, const struct tensor *tensor) {
    const struct run *run = linker->run;
    if (tensor->is_presumed_loss)
        return LINK_SURE;
    if (tensor->category == CATEGORY_INPUTS || tensor->category == CATEGORY_UNKNOWN)
        return link_of_input(linker, tensor);
    if (!tensor_is_of_data(tensor))
        return tensor->is_saved ? link_of_input(linker, tensor) : LINK_NONE;
    bool is_like_weight = map_get(&linker->weights, weight_key(run, tensor));
    if (!run->has_facts)
        return is_like_weight ? LINK_DOUBTFUL : LINK_SURE;
    if (!tensor->form->rank)
        return LINK_DOUBTFUL;
    /* Without cuDNN, a convolution unfolds one sample at a time into a matrix. */
    bool is_unfolded = tensor->operation == OPERATION_CONVOLUTION && tensor->form->rank == 2;
    if (linker->is_weight_copy[tensor - run->tensors.items] || is_unfolded ||
        !has_batch(tensor->form, linker->sizes[tensor->pass - run->passes.items]))
        return LINK_NONE;
    if (compares_samples(linker, tensor))
        return LINK_SQUARED;
    if (!is_like_weight || tensor->phase == JOB_FORWARD)
        return LINK_SURE;
    return map_get(&linker->activations, weight_key(run, tensor)) ? LINK_DOUBTFUL : LINK_NONE;
}

struct batches batches_of(const struct run *run) {
    struct linker linker = {.run = run,
                            .weights = find_weights(run),
                            .is_weight_copy = batches_find_weight_copies(run),
                            .sizes = find_sizes(run)};
    vec_each (tensor, &run->tensors) {
        if (tensor->phase == JOB_FORWARD && tensor_is_of_data(tensor) && tensor->category != CATEGORY_AUTOCAST)
            map_put(&linker.activations, weight_key(run, tensor), true);
        for (size_t i = 0; tensor->category == CATEGORY_PARAMETERS && i < tensor->form->rank; i++)
            map_put(&linker.widths, tensor->form->sizes[i], true);
    }
    uint8_t *links = arena_array(run->subject->arena, uint8_t, run->tensors.count + 1);
    vec_each (tensor, &run->tensors)
        links[tensor - run->tensors.items] = (uint8_t)link_of(&linker, tensor);
    struct batches batches = {.links = links};
    vec_each (pass, &run->passes) {
        uint64_t *largest = pass->is_in_training_step ? &batches.training_size : &batches.evaluation_size;
        if (pass->phase == JOB_FORWARD)
            *largest = GREATER(*largest, linker.sizes[pass - run->passes.items]);
    }
    map_free(&linker.weights);
    map_free(&linker.activations);
    map_free(&linker.widths);
    return batches;
}

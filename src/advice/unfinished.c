#include "advice/unfinished.h"

#include "advice/layers.h"
#include "analysis/training/roles.h"

/* As in analysis/failure/logits.c. */
enum { COPIES_OF_LOGITS = 3 };
/* A file that claims more than this is not of a real model, and the copies would fill the memory. */
enum { MOST_ADDED_TENSORS = 1 << 20 };
#define EVENT_TICKS (tick_of_event(1) - tick_of_event(0))

static uint64_t live_bytes_at_end(const struct run *run) {
    uint64_t bytes = 0;
    vec_each (tensor, &run->tensors)
        if (tensor->freed == TICK_NEVER)
            bytes += tensor->bytes;
    return bytes;
}

static struct tensor *add_at_end(struct run *run, struct forms *forms, uint64_t bytes, enum category category) {
    const struct failure *failure = run->failure->failure;
    struct block *block = arena_array(run->subject->arena, struct block, 1);
    *block = (struct block){.size_bytes = bytes,
                            .born_ns = failure->time_ns,
                            .stack = failure->stack,
                            .phase = failure->phase,
                            .alloc_event = NO_EVENT,
                            .free_event = NO_EVENT};
    const struct pass *pass = vec_last(&run->passes);
    vec_push(&run->tensors, (struct tensor){.block = block,
                                            .form = forms_find(forms, 0),
                                            .pass = pass,
                                            .born = run->end + 6 * NUDGE,
                                            .freed = TICK_NEVER,
                                            .asked_bytes = bytes,
                                            .bytes = bytes,
                                            .category = category,
                                            .phase = pass->phase});
    run->end += EVENT_TICKS;
    return vec_last(&run->tensors);
}

static void add_request(struct run *run, struct forms *forms) {
    const struct failure *failure = run->failure->failure;
    struct roles roles = roles_of(run->subject);
    const struct stack_facts *stack = roles_of_stack(&roles, failure->stack);
    enum category category = CATEGORY_TEMPORARIES;
    if (run->failure->bulk.is_loading)
        category = CATEGORY_PARAMETERS;
    else if (stack->purpose == PURPOSE_WORKSPACE)
        category = CATEGORY_WORKSPACES;
    else if (run->failure->bulk.kind == BULK_OF_OPTIMIZER_STATE && run->failure->phase == JOB_OPTIMIZER)
        category = CATEGORY_OPTIMIZER_STATE;
    struct tensor *request = add_at_end(run, forms, LESSER(failure->size_bytes, INT64_MAX / 4), category);
    request->form = forms_find(forms, failure->tensor);
    request->operation = pytorch_operation(run->subject->profile, failure->stack, stack->operator_name);
}

/* ---- The layers that were still to run ---- */

/* The index of the first tensor of the layer that the tensors before `end` lie in. What the code around the layers
 * makes goes to the layer before it. `end` itself if there is none. */
static size_t find_start_of_layer(const struct run *run, size_t end, size_t depth) {
    size_t start = end;
    uint64_t key = 0;
    for (size_t i = end; i > 0 && run->tensors.items[i - 1].pass == vec_last(&run->passes); i--) {
        struct layer_place place = layer_place_of(&run->tensors.items[i - 1], depth);
        if (!place.list)
            continue;
        if (key && layer_key(place) != key)
            break;
        key = layer_key(place);
        start = i - 1;
    }
    return start;
}

/* The list that the finding counts is the outermost whose member has the number that it gives. */
static size_t find_depth(const struct run *run) {
    for (size_t depth = 1; depth <= MOST_LAYER_DEPTH; depth++) {
        size_t start = find_start_of_layer(run, run->tensors.count, depth);
        if (start < run->tensors.count &&
            layer_place_of(&run->tensors.items[start], depth).number + 1 >= run->failure->evidence.need.progress.layer)
            return depth;
    }
    return 1;
}

static bool lasts(const struct tensor *tensor) {
    return tensor->is_saved || !tensor_is_of_data(tensor) || tensor->category == CATEGORY_KV_CACHE;
}

/* Repeats the tensors from `first` up to `end`, which took `length` ticks. */
static void repeat_layer(struct run *run, size_t first, size_t end, tick length, size_t times) {
    tick start = run->tensors.items[first].born - 6 * NUDGE;
    for (size_t copy = 1; copy <= times && copy * (end - first) < MOST_ADDED_TENSORS; copy++) {
        tick shift = run->end - start;
        for (size_t i = first; i < end; i++) {
            struct tensor tensor = run->tensors.items[i];
            if (tensor.freed == TICK_NEVER && !tensor_is_of_data(&tensor))
                continue;
            tensor.copy = (uint32_t)copy;
            tensor.born += shift;
            if (tensor.freed != TICK_NEVER)
                tensor.freed += shift;
            else if (!lasts(&tensor))
                tensor.freed = run->end + length;
            vec_push(&run->tensors, tensor);
        }
        run->end += length;
    }
}

/* The layer that failed is run again from its start, as a copy of the one before. The first layer has none before it,
 * so the others are copies of as much of it as there is. */
static void add_layers(struct run *run) {
    size_t later = run->failure->evidence.need.progress.layers_added, count = run->tensors.count;
    size_t depth = find_depth(run);
    size_t failed = find_start_of_layer(run, count, depth), before = find_start_of_layer(run, failed, depth);
    if (!later || failed == count)
        return;
    struct tensor *tensors = run->tensors.items;
    tick end = run->end;
    bool has_example =
        before < failed && layer_place_of(&tensors[before], depth).list == layer_place_of(&tensors[failed], depth).list;
    if (has_example)
        repeat_layer(run, before, failed, tensors[failed].born - tensors[before].born, later + 1);
    else
        repeat_layer(run, failed, count, end - (tensors[failed].born - 6 * NUDGE), later);
    for (struct tensor *tensor = run->tensors.items + before; tensor < run->tensors.items + count; tensor++) {
        bool is_run_again = has_example && tensor >= run->tensors.items + failed && tensor_is_of_data(tensor);
        if (is_run_again || !lasts(tensor))
            tensor->freed = LESSER(tensor->freed, end);
    }
}

/* ---- The rest of the step ---- */

static void free_data(struct run *run) {
    vec_each (tensor, &run->tensors)
        if (tensor_is_of_data(tensor))
            tensor->freed = LESSER(tensor->freed, run->end);
}

void unfinished_carry_on(struct run *run, struct forms *forms) {
    const struct failure_need *need = &run->failure->evidence.need;
    add_request(run, forms);
    if (run->failure->phase == JOB_FORWARD)
        add_layers(run);
    if (need->basis == NEED_OF_GRADIENTS)
        free_data(run);
    uint64_t missing_bytes = need->bytes - LESSER(live_bytes_at_end(run), need->bytes);
    if (!missing_bytes)
        return;
    if (need->basis == NEED_OF_GRADIENTS)
        add_at_end(run, forms, missing_bytes, CATEGORY_GRADIENTS);
    if (need->basis == NEED_OF_OPTIMIZER_STATE)
        add_at_end(run, forms, missing_bytes, CATEGORY_OPTIMIZER_STATE);
    for (size_t i = 0; need->basis == NEED_OF_LOGITS && i < COPIES_OF_LOGITS; i++)
        add_at_end(run, forms, missing_bytes / COPIES_OF_LOGITS, CATEGORY_TEMPORARIES)->is_presumed_loss = true;
}

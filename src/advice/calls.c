#include "advice/calls.h"

/* A layer's input is among the last few tensors that were made before it. */
enum { MOST_BEFORE = 64 };

struct search {
    const struct run *run;
    size_t depth;
    uint64_t group;
    struct layer_calls calls;
    bool *is_dropped;
};

static struct layer_place place_of(const struct search *search, const struct tensor *tensor) {
    if (!tensor_is_of_data(tensor) && tensor->category != CATEGORY_WORKSPACES)
        return (struct layer_place){0};
    struct layer_place place = layer_place_of(tensor, search->depth);
    place.number /= search->group;
    return place;
}

/* What is made between two tensors of a layer is the layer's too, even if by a module that the model does not list. */
static void find_calls_in(struct search *search, const struct pass *pass) {
    size_t first_call = search->calls.count;
    each_tensor_of(tensor, search->run, pass) {
        struct layer_place place = place_of(search, tensor);
        if (!place.list)
            continue;
        if (search->calls.count == first_call || layer_key(vec_last(&search->calls)->place) != layer_key(place))
            vec_push(&search->calls, (struct layer_call){.place = place, .first = tensor});
        vec_last(&search->calls)->end = tensor + 1;
        vec_last(&search->calls)->place.is_direct &= place.is_direct;
    }
}

/* A norm makes its result, and then its mean and variance. */
static bool is_statistic(const struct tensor *tensor) {
    return tensor->operation == OPERATION_NORM && (tensor->form->rank < 2 || form_last_size(tensor->form) == 1);
}

/* The newest tensor before `end` that could be a layer's input or result, and that was still there at a tick. */
static const struct tensor *find_value(const struct run *run, const struct tensor *end, tick at) {
    const struct tensor *first = run->tensors.items + end[-1].pass->first_tensor;
    for (const struct tensor *after = end; after > first && after + MOST_BEFORE > end; after--) {
        const struct tensor *tensor = after - 1;
        if (tensor_is_of_data(tensor) && tensor->form->is_floating && tensor->form->rank > 1 && tensor->freed > at &&
            tensor->category != CATEGORY_AUTOCAST && !is_statistic(tensor))
            return tensor;
    }
    return NULL;
}

static tick end_of(const struct run *run, const struct layer_call *call) {
    return call->end < run->tensors.items + run->tensors.count ? call->end->born - NUDGE : run->end;
}

/* A layer's nodes run one after another, and the last of them frees the last of what it saved. */
static void find_backward(const struct search *search, struct layer_call *call) {
    const struct run *run = search->run;
    tick first_free = TICK_NEVER, last_free = TICK_START;
    for (const struct tensor *tensor = call->first; tensor < call->end; tensor++) {
        if (tensor->is_saved && tensor->freed != TICK_NEVER && run_pass_at(run, tensor->freed)->phase == JOB_BACKWARD) {
            first_free = LESSER(first_free, tensor->freed);
            last_free = GREATER(last_free, tensor->freed);
        }
    }
    call->backward_start = first_free;
    call->backward_end = first_free == TICK_NEVER ? TICK_NEVER : last_free;
    if (first_free == TICK_NEVER)
        return;
    const struct tensor *first = run->tensors.items + run_pass_at(run, last_free)->first_tensor;
    for (const struct tensor *after = run->tensors.items + vec_count_up_to(&run->tensors, born, last_free);
         after > first; after--) {
        struct layer_place place = place_of(search, after - 1);
        if (layer_key(place) == layer_key(call->place))
            call->backward_start = after[-1].born;
        else if (place.list)
            break;
    }
}

static void find_dropped(struct search *search, struct layer_call *call, const struct tensor *next_input) {
    const struct run *run = search->run;
    const struct tensor *result = find_value(run, call->end, end_of(run, call));
    for (const struct tensor *tensor = call->first; tensor < call->end; tensor++) {
        /* Transformers keeps no cache for a layer that is checkpointed. */
        bool is_cache = tensor->category == CATEGORY_KV_CACHE && run->code.has_transformers_model;
        bool is_own = tensor->is_saved && tensor->freed >= LESSER(call->backward_start, tensor->pass->end);
        /* What another layer's backward pass frees is a further result. */
        if (call->backward_start != TICK_NEVER && tensor->freed < call->backward_start)
            is_own = false;
        if (tensor == result || tensor == next_input || !tensor_is_of_data(tensor) || !(is_own || is_cache))
            continue;
        search->is_dropped[tensor - run->tensors.items] = true;
        call->dropped_bytes += tensor->bytes;
        call->last_dropped = tensor;
    }
}

struct layer_calls layer_calls_of(const struct run *run, size_t depth, uint64_t group) {
    struct arena *arena = run->subject->arena;
    struct search search = {run, depth, group, .is_dropped = arena_array(arena, bool, run->tensors.count + 1)};
    vec_each (pass, &run->passes)
        if (pass->phase == JOB_FORWARD && pass->is_in_training_step)
            find_calls_in(&search, pass);
    vec_each (call, &search.calls) {
        if (call->first > run->tensors.items + call->first->pass->first_tensor)
            call->input = find_value(run, call->first, call->first->born);
        find_backward(&search, call);
    }
    vec_each (call, &search.calls)
        find_dropped(&search, call, call == vec_last(&search.calls) ? NULL : call[1].input);
    struct layer_calls calls = {.count = search.calls.count, .is_dropped = search.is_dropped};
    if (calls.count)
        calls.items = arena_copy(arena, search.calls.items, calls.count * sizeof *calls.items);
    vec_free(&search.calls);
    return calls;
}

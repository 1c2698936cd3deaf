/* A model that is called with gradients on keeps its activations, even if no backward pass follows. */
#include "advice/idle.h"
#include "advice/layers.h"
#include "base/text.h"
#include "frameworks/recognize.h"

/* With no graph, a tensor lasts at least until the next one is made. At most, a variable keeps it until its layer
 * returns, or if it is that layer's result, until the next layer does. */
static void rewrite(struct draft *draft, const void *details) {
    const struct run *run = draft->run;
    const tick *since = details;
    tick next_born = TICK_NEVER, layer_end = TICK_NEVER;
    uint64_t layer = 0;
    for (size_t i = run->tensors.count; i > 0; i--) {
        const struct tensor *tensor = &run->tensors.items[i - 1];
        if (!tensor_is_of_data(tensor))
            continue;
        uint64_t own_layer = layer_key(layer_place_of(tensor, 1));
        if (own_layer != layer || layer_end > tensor->pass->end)
            layer_end = LESSER(next_born, tensor->pass->end);
        layer = own_layer;
        if (since[i - 1] != TICK_NEVER) {
            tick idle = draft_is_hopeful(draft) ? LESSER(since[i - 1], next_born) : GREATER(since[i - 1], layer_end);
            piece_free_by(draft_piece_of(draft, tensor), idle);
        }
        next_born = tensor->born + NUDGE;
    }
}

static bool is_modules_call(const struct profile *profile, frame_id frame) {
    return recognize_traits(profile, profile_frame(profile, frame)) & IN_MODULE_CALL;
}

/* The innermost line of the job's own that leads to the model, and that no training step went through. */
static const struct frame *find_call(const struct run *run, stack_id stack) {
    const struct profile *profile = run->subject->profile;
    bool *is_seen = arena_array(run->subject->arena, bool, profile->stacks.all.count);
    bool *is_of_training = arena_array(run->subject->arena, bool, profile->frames.all.count);
    vec_each (tensor, &run->tensors) {
        if (!tensor->is_saved || run_pass_at(run, tensor->freed)->phase != JOB_BACKWARD ||
            is_seen[tensor->block->stack])
            continue;
        is_seen[tensor->block->stack] = true;
        struct id_list frames = profile_stack(profile, tensor->block->stack);
        for (size_t i = 0; i < frames.count; i++)
            is_of_training[frames.ids[i]] = true;
    }
    const struct frame *call = NULL;
    struct id_list frames = profile_stack(profile, stack);
    for (size_t i = 0; i < frames.count; i++) {
        const struct frame *frame = profile_frame(profile, frames.ids[i]);
        if (is_modules_call(profile, frames.ids[i]))
            call = NULL;
        else if (!call && (frame->flags & FRAME_PYTHON) && !is_of_training[frames.ids[i]] &&
                 recognize_role(profile, frame) == ROLE_OWN)
            call = frame;
    }
    return call;
}

void propose_no_grad(const struct run *run, struct remedies *remedies) {
    const struct profile *profile = run->subject->profile;
    struct idle_ticks idle = idle_ticks_of(run, WAITING_GRAPH);
    if (!idle.since || (!idle.largest && !idle.finding))
        return;
    const struct frame *call = idle.largest ? find_call(run, idle.largest->block->stack) : NULL;
    const char *where = "the calls that no backward pass follows";
    if (call)
        where = run_format(run, "%s:%u", text_base_name(profile_text(profile, call->file)), call->line);
    vec_push(remedies, (struct remedy){.title = "Evaluate with gradients off",
                                       .how = run_format(run, "with torch.no_grad():  # around %s", where),
                                       .cost = "nothing; it is faster",
                                       .price = PRICE_NOTHING,
                                       .rewrite = rewrite,
                                       .details = idle.since,
                                       .finding = idle.finding,
                                       .stops_growth = true});
}

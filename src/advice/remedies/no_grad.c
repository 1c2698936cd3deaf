/* A model that is called with gradients on keeps its activations, even if no backward pass follows. */
#include "advice/idle.h"
#include "advice/layers.h"
#include "advice/teachers.h"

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

/* For each frame, whether it led to a tensor that a backward pass used. */
static const bool *find_frames_of_training(const struct run *run) {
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
    return is_of_training;
}

static void propose_for_evaluation(const struct run *run, const struct idle_ticks *idle, struct remedies *remedies) {
    const char *call =
        idle->largest ? models_name_call(run, idle->largest->block->stack, find_frames_of_training(run)) : NULL;
    const char *where = call ? call : "the calls that no backward pass follows";
    vec_push(remedies, (struct remedy){.title = "Evaluate with gradients off",
                                       .how = run_format(run, "with torch.no_grad():  # around %s", where),
                                       .cost = "nothing; it is faster",
                                       .price = PRICE_NOTHING,
                                       .rewrite = rewrite,
                                       .details = idle->since,
                                       .finding = idle->finding,
                                       .stops_growth = true});
}

/* ---- A teacher ---- */

/* For each of the run's tensors, since when only the teacher's graph kept it. */
struct teacher_graph {
    tick *hopeful, *wary;
    const struct tensor *largest; /* or NULL */
};

static void rewrite_teacher(struct draft *draft, const void *details) {
    const struct teacher_graph *graph = details;
    rewrite(draft, draft_is_hopeful(draft) ? graph->hopeful : graph->wary);
}

/* The call returns its last tensor. It may also return each layer's result, and whatever it made outside its layers. */
static void add_call(const struct run *run, const struct pass *pass, struct teacher_graph *graph) {
    const struct tensor *next = NULL;
    for (size_t i = pass->end_tensor; i > pass->first_tensor; i--) {
        const struct tensor *tensor = &run->tensors.items[i - 1];
        if (tensor_model(tensor) != pass->model || !tensor_is_of_data(tensor))
            continue;
        if (next && tensor->is_saved && tensor->category == CATEGORY_ACTIVATIONS) {
            uint64_t layer = layer_key(layer_place_of(tensor, 1));
            graph->hopeful[i - 1] = next->born + NUDGE;
            if (layer && layer == layer_key(layer_place_of(next, 1)))
                graph->wary[i - 1] = next->born + NUDGE;
            if (!graph->largest || tensor->bytes > graph->largest->bytes)
                graph->largest = tensor;
        }
        next = tensor;
    }
}

static struct teacher_graph find_graph(const struct run *run, text_id model) {
    struct teacher_graph graph = {arena_array(run->subject->arena, tick, run->tensors.count + 1),
                                  arena_array(run->subject->arena, tick, run->tensors.count + 1)};
    for (size_t i = 0; i < run->tensors.count; i++)
        graph.hopeful[i] = graph.wary[i] = TICK_NEVER;
    vec_each (pass, &run->passes)
        if (pass->model == model && pass->is_in_training_step)
            add_call(run, pass, &graph);
    return graph;
}

/* A variable keeps one step's graph until the next call returns, which a failure in the second step shows as growth. */
static bool is_what_grew(const struct run *run, const struct teacher_graph *graph) {
    const struct failure_growth *growth = run->failure ? &run->failure->evidence.change.growth : NULL;
    if (!growth || !growth->is_graph || growth->is_leak)
        return false;
    vec_each (tensor, &run->tensors)
        if (graph->hopeful[tensor - run->tensors.items] != TICK_NEVER &&
            subject_site(run->subject, tensor->block->stack) == growth->site)
            return true;
    return false;
}

static void propose_for_teacher(const struct run *run, text_id model, struct remedies *remedies) {
    struct teacher_graph graph = find_graph(run, model);
    if (!graph.largest)
        return;
    const char *name = profile_text(run->subject->profile, model);
    const char *call = models_name_call(run, graph.largest->block->stack, NULL);
    vec_push(remedies, (struct remedy){
                           .title = run_format(run, "Call %s, which is in evaluation mode, with gradients off", name),
                           .how = run_format(run, "with torch.no_grad():  # around its call%s%s", call ? " at " : "",
                                             call ? call : ""),
                           .cost = "nothing, provided that neither that model nor its input is meant to learn from it",
                           .price = PRICE_NOTHING,
                           .rewrite = rewrite_teacher,
                           .details = run_keep(run, graph),
                           .stops_growth = is_what_grew(run, &graph)});
}

/* `named` is a model whose graphs another remedy removes already, or 0. */
static void propose_for_teachers(const struct run *run, text_id named, struct remedies *remedies) {
    const struct model_role *roles = models_find_roles(run);
    struct map seen = {0};
    vec_each (pass, &run->passes) {
        if (seen.count == MOST_NAMED || !pass->model || pass->model == named || map_get(&seen, pass->model) ||
            !teachers_is_called_in(run, roles, pass))
            continue;
        map_put(&seen, pass->model, true);
        propose_for_teacher(run, pass->model, remedies);
    }
    map_free(&seen);
}

void propose_no_grad(const struct run *run, struct remedies *remedies) {
    struct idle_ticks idle = idle_ticks_of(run, WAITING_GRAPH);
    if (!idle.since)
        return;
    if (idle.largest || idle.finding)
        propose_for_evaluation(run, &idle, remedies);
    propose_for_teachers(run, idle.largest ? tensor_model(idle.largest) : 0, remedies);
}

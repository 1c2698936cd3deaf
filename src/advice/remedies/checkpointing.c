/* A checkpointed layer keeps only its input. Its backward pass runs it again, up to the last tensor that it saves. */
#include <math.h>

#include "advice/batches.h"
#include "advice/calls.h"
#include "advice/models.h"
#include "advice/remedy.h"
#include "base/buffer.h"

/* A list of layers is worth checkpointing if it has this part of what all lists would let go. */
enum { LEAST_PARTS_OF_LIST = 20 };
/* Without a recording's modules, layers are taken to exist where a line has saved this many tensors in a pass. */
enum { LEAST_REPEATS = 3 };

struct checkpoints {
    struct layer_calls calls;
    const bool *is_weight_copy;
    uint64_t group;
};

/* A second run of the call is squeezed in just before its backward pass. */
static tick in_second_run(const struct layer_call *call, tick at) {
    tick since_start = at - LESSER(at, call->first->born - 6 * NUDGE);
    return call->backward_start - 4 * NUDGE + LESSER(since_start / NUDGE, NUDGE);
}

static void rewrite_piece(struct draft *draft, const struct checkpoints *checkpoints, const struct layer_call *call,
                          size_t index) {
    struct draft_piece piece = draft->pieces.items[index];
    size_t tensor = (size_t)(piece.tensor - draft->run->tensors.items);
    tick end = call->end[-1].born + NUDGE, stop = call->last_dropped->born + NUDGE;
    bool is_added = index >= draft->run->tensors.count, has_backward = call->backward_start != TICK_NEVER;
    bool is_dropped = is_added ? piece.freed >= piece.tensor->pass->end : checkpoints->calls.is_dropped[tensor];
    if (has_backward && piece.born < stop && (is_dropped || piece.freed < piece.tensor->pass->end)) {
        struct draft_piece *again = draft_add(draft, piece.tensor, 0, in_second_run(call, piece.born),
                                              is_dropped ? LESSER(piece.freed, call->backward_end)
                                                         : in_second_run(call, LESSER(piece.freed, stop)));
        again->asked_bytes = piece.asked_bytes;
        again->bytes = piece.bytes;
    }
    if (!is_dropped)
        return;
    /* Autocast's cache has its copies of the weights until the pass ends. */
    if (piece.is_of_weight || (!is_added && checkpoints->is_weight_copy[tensor]))
        end = piece.tensor->pass->end;
    else if (draft_is_hopeful(draft) && has_backward)
        end = piece.born + NUDGE;
    piece_free_by(&draft->pieces.items[index], end);
}

static void keep_until(struct draft *draft, const struct tensor *tensor, tick end) {
    struct draft_piece *piece = draft_piece_of(draft, tensor);
    piece->freed = GREATER(piece->freed, end);
}

/* What was made before the layers and outlasted them all, such as a mask, may be an argument of each. */
static void keep_shared_arguments(struct draft *draft, const struct layer_call *first, const struct layer_call *last) {
    each_tensor_of(tensor, draft->run, first->first->pass) if (tensor < first->first && tensor_is_of_data(tensor) &&
                                                               tensor->freed > last->end[-1].born &&
                                                               tensor->freed < tensor->pass->end)
        keep_until(draft, tensor, first->backward_end);
}

static void rewrite(struct draft *draft, const void *details) {
    const struct checkpoints *checkpoints = details;
    const struct run *run = draft->run;
    const struct layer_call **call_of_tensor = xcalloc(run->tensors.count + 1, sizeof(struct layer_call *));
    vec_each (call, &checkpoints->calls)
        for (const struct tensor *tensor = call->first; tensor < call->end; tensor++)
            call_of_tensor[tensor - run->tensors.items] = call;
    for (size_t i = 0, count = draft->pieces.count; i < count; i++) {
        const struct draft_piece *piece = &draft->pieces.items[i];
        const struct layer_call *call = call_of_tensor[piece->tensor - run->tensors.items];
        if (call && piece->bytes)
            rewrite_piece(draft, checkpoints, call, i);
    }
    const struct layer_call *first = checkpoints->calls.items;
    vec_each (call, &checkpoints->calls) {
        if (call->input)
            keep_until(draft, call->input, call->backward_end);
        if (call != vec_last(&checkpoints->calls) && call[1].first->pass == call->first->pass)
            continue;
        if (!draft_is_hopeful(draft))
            keep_shared_arguments(draft, first, call);
        first = call + 1;
    }
    free(call_of_tensor);
}

/* ---- Which layers ---- */

/* Transformers checkpoints only in training mode, which is not for a model that does not learn. Other code can
 * checkpoint any model that a backward pass runs through. */
static bool would_be_checkpointed(const struct run *run, const struct model_role *roles, const struct pass *pass) {
    if (!pass->model || pass->is_in_training_mode)
        return true;
    const struct model_role *role = &roles[pass->model];
    if (run->code.has_transformers_model)
        return role->is_trained && !role->was_in_training_mode;
    return !model_is_bystander(role);
}

/* Leaves out the calls that save nothing, and the lists that save little. Gives what the rest save. */
static uint64_t keep_worthwhile(const struct run *run, const struct model_role *roles, struct layer_calls *calls) {
    struct map of_list = {0};
    uint64_t total_bytes = 0, kept_bytes = 0;
    vec_each (call, calls) {
        if (!would_be_checkpointed(run, roles, call->first->pass)) {
            call->last_dropped = NULL;
            continue;
        }
        map_put(&of_list, call->place.list, GREATER(map_get(&of_list, call->place.list), 1) + call->dropped_bytes);
        total_bytes += call->dropped_bytes;
    }
    size_t kept = 0;
    vec_each (call, calls) {
        if (call->last_dropped && map_get(&of_list, call->place.list) > total_bytes / LEAST_PARTS_OF_LIST) {
            kept_bytes += call->dropped_bytes;
            calls->items[kept++] = *call;
        }
    }
    calls->count = kept;
    map_free(&of_list);
    return kept_bytes;
}

/* A Sequential of single operators gains only in groups, best of about the root of its length. A group begins with a
 * member that has weights, since one that works in place would change the kept input. 0 for any other list. */
static uint64_t choose_group(const struct run *run, const struct layer_calls *calls) {
    uint64_t length = 0, period = 0;
    vec_each (call, calls) {
        bool has_next = call != vec_last(calls) && call[1].first->pass == call->first->pass;
        if (!call->place.is_direct ||
            (has_next && (call[1].first != call->end || call[1].place.list != call->place.list)))
            return 0;
        length = GREATER(length, call->place.number + 1);
    }
    vec_each (tensor, &run->tensors) {
        struct layer_place place = layer_place_of(tensor, 1);
        if (tensor->category == CATEGORY_PARAMETERS && tensor->form->rank > 1 && place.number &&
            (!period || place.number < period))
            period = place.number;
    }
    return period ? round_up((uint64_t)sqrt((double)length * (double)period), period) : 0;
}

static uint64_t peak_with(const struct run *run, const struct checkpoints *checkpoints) {
    struct draft draft;
    draft_init(&draft, run, OUTLOOK_WARY);
    rewrite(&draft, checkpoints);
    uint64_t peak_bytes = draft_peak(&draft, NULL).bytes;
    draft_free(&draft);
    return peak_bytes;
}

/* The outermost lists, unless groups of their members or the lists inside them do clearly better. Transformers makes
 * that choice itself. */
static struct checkpoints choose_layers(const struct run *run, const struct model_role *roles,
                                        uint64_t *dropped_bytes) {
    struct checkpoints best = {layer_calls_of(run, 1, 1), batches_find_weight_copies(run), 1}, other = best;
    uint64_t group = choose_group(run, &best.calls);
    *dropped_bytes = keep_worthwhile(run, roles, &best.calls);
    if (run->code.has_transformers_model)
        return best;
    other.group = GREATER(group, 1);
    other.calls = layer_calls_of(run, group > 1 ? 1 : MOST_LAYER_DEPTH, other.group);
    uint64_t other_bytes = keep_worthwhile(run, roles, &other.calls);
    if (other_bytes < *dropped_bytes / 2 || peak_with(run, &other) > peak_with(run, &best) / 10 * 9)
        return best;
    *dropped_bytes = other_bytes;
    return other;
}

static bool has_several_layered_models(const struct run *run, const struct model_role *roles) {
    text_id seen = 0;
    vec_each (pass, &run->passes) {
        if (!pass->model || !roles[pass->model].has_layers)
            continue;
        if (seen && seen != pass->model)
            return true;
        seen = pass->model;
    }
    return false;
}

/* As in "`encoder.layers`, `decoder.layers`", or with `names_models` "`layers` of Net (called at train.py:12)". */
static const char *name_lists(const struct run *run, const struct layer_calls *calls, bool names_models,
                              const char **first_name) {
    struct map named = {0};
    struct buffer names = {0};
    vec_each (call, calls) {
        if (map_get(&named, call->place.list))
            continue;
        map_put(&named, call->place.list, true);
        int length = (int)GREATER(call->place.path_length, 1) - 1;
        const char *name = length ? run_format(run, "%.*s", length, call->first->form->module) : "model";
        if (named.count == 1)
            *first_name = name;
        if (named.count > 2 * (size_t)MOST_NAMED)
            continue;
        buffer_format(&names, length ? "%s`%s`" : "%sthe %s", named.count > 1 ? ", " : "", name);
        if (!names_models)
            continue;
        buffer_format(&names, length ? " of %s" : " %s",
                      profile_text(run->subject->profile, tensor_model(call->first)));
        const char *line = models_name_call(run, call->first->block->stack, NULL);
        if (line)
            buffer_format(&names, " (called at %s)", line);
    }
    if (named.count > 2 * (size_t)MOST_NAMED)
        buffer_text(&names, " and the like");
    const char *text = run_format(run, "%s", buffer_string(&names));
    vec_free(&names);
    map_free(&named);
    return text;
}

/* ---- Files that do not tell the layers ---- */

static bool could_be_dropped(const struct run *run, const struct model_role *roles, const struct tensor *tensor) {
    return tensor->is_saved && tensor->phase == JOB_FORWARD && tensor->pass->is_in_training_step &&
           !operation_is_of_loss(tensor->operation) && would_be_checkpointed(run, roles, tensor->pass) &&
           (run->subject->phases.traits[tensor->block->stack] & IN_MODULE_CALL);
}

/* At best, each activation is there only as it is used. */
static void rewrite_any_layers(struct draft *draft, const void *details) {
    const struct model_role *roles = details;
    vec_each (piece, &draft->pieces) {
        if (!could_be_dropped(draft->run, roles, piece->tensor))
            continue;
        if (piece->freed == TICK_NEVER)
            piece->freed = piece->born + NUDGE;
        else
            piece->born = GREATER(piece->born, piece->freed - NUDGE);
    }
}

/* What is saved by the lines that run again and again in one pass, or by compiled code. */
static uint64_t bytes_of_repeats(const struct run *run, const struct model_role *model_roles) {
    struct roles roles = roles_of(run->subject);
    uint64_t bytes = 0;
    vec_each (pass, &run->passes) {
        struct map counts = {0};
        each_tensor_of(tensor, run, pass) {
            if (!could_be_dropped(run, model_roles, tensor))
                continue;
            stack_id stack = tensor->block->stack;
            map_put(&counts, stack, map_get(&counts, stack) + 1);
            if (map_get(&counts, stack) >= LEAST_REPEATS || roles_of_stack(&roles, stack)->is_compiled)
                bytes += tensor->bytes;
        }
        map_free(&counts);
    }
    return bytes;
}

/* ---- Words ---- */

static const char *line_for(const struct run *run, const char *list, uint64_t group) {
    if (run->code.has_transformers_model)
        return run->code.loop == LOOP_OF_TRAINER ? "TrainingArguments(gradient_checkpointing=True)"
                                                 : "model.gradient_checkpointing_enable()";
    if (group > 1)
        return run_format(run,
                          "for i in range(0, len(%s), %llu):\n"
                          "    x = torch.utils.checkpoint.checkpoint(%s[i : i + %llu], x, use_reentrant=False)",
                          list, (unsigned long long)group, list, (unsigned long long)group);
    return "x = torch.utils.checkpoint.checkpoint(layer, x, use_reentrant=False)  # in place of x = layer(x)";
}

/* As after from_pretrained(), which leaves a model in evaluation mode. */
static bool trains_in_evaluation_mode(const struct model_role *roles, const struct layer_calls *calls) {
    vec_each (call, calls)
        if (call->first->pass->model && !roles[call->first->pass->model].was_in_training_mode)
            return true;
    return false;
}

/* What Transformers' own switch needs in order to reach the layers that were counted. Trainer sees to both. */
static void word_for_transformers(const struct run *run, const struct model_role *roles,
                                  const struct layer_calls *calls, struct remedy *remedy) {
    if (!run->code.has_transformers_model || run->code.loop == LOOP_OF_TRAINER)
        return;
    bool needs_mode = trains_in_evaluation_mode(roles, calls);
    if (has_several_layered_models(run, roles))
        remedy->how = run_format(run, "%s  # on each model that %s", remedy->how,
                                 needs_mode ? "is named above" : "is in training mode");
    if (needs_mode) {
        remedy->how = run_format(run, "%s\nmodel.train()  # without this, the line above does nothing", remedy->how);
        remedy->cost = run_format(run, "%s; training mode turns on dropout, if the model has any", remedy->cost);
    }
}

void propose_checkpointing(const struct run *run, struct remedies *remedies) {
    if (run->code.has_checkpointing || !run_trains(run))
        return;
    struct remedy remedy = {.title = "Checkpoint each of the model's layers",
                            .cost = "those layers run forward twice, so a step takes up to a third longer",
                            .price = PRICE_RECOMPUTING};
    const struct model_role *roles = models_find_roles(run);
    uint64_t dropped_bytes = 0, repeated_bytes = bytes_of_repeats(run, roles);
    struct checkpoints checkpoints = {.group = 1};
    if (run->has_facts)
        checkpoints = choose_layers(run, roles, &dropped_bytes);
    const char *list = NULL;
    if (dropped_bytes > repeated_bytes / 4) {
        const char *lists = name_lists(run, &checkpoints.calls, has_several_layered_models(run, roles), &list);
        remedy.title = checkpoints.group > 1 ? run_format(run, "Checkpoint %s in groups of %llu", lists,
                                                          (unsigned long long)checkpoints.group)
                                             : run_format(run, "Checkpoint each layer in %s", lists);
        remedy.rewrite = rewrite;
        remedy.details = run_keep(run, checkpoints);
    } else if (repeated_bytes) {
        checkpoints.group = 1;
        remedy.details = roles;
        remedy.rewrite = rewrite_any_layers;
        remedy.is_rough = true;
    }
    remedy.how = line_for(run, list, checkpoints.group);
    if (!remedy.is_rough)
        word_for_transformers(run, roles, &checkpoints.calls, &remedy);
    if (remedy.rewrite)
        vec_push(remedies, remedy);
}

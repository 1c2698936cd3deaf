/* A smaller batch shrinks all that is made from the data. In training, several then add up to one step, so the
 * gradients are there from the start of it. */
#include "advice/batches.h"
#include "advice/remedy.h"
#include "advice/scratch.h"

enum { MOST_DEGREES = 8 };
/* A batch whose size is not known is not divided by more than this. */
enum { MOST_UNKNOWN_PARTS = 16 };
enum { OF_TRAINING = 1, OF_EVALUATION = 2 };

struct division {
    const uint8_t *links;
    double share;
    bool is_of_training;
};

/* Data is made before its pass, and what is older than all passes goes with the first. */
static bool is_for_training(const struct run *run, const struct tensor *tensor) {
    const struct pass *pass = tensor->pass;
    bool is_ahead = tensor->category == CATEGORY_INPUTS || pass->phase == JOB_BETWEEN_PHASES;
    return is_ahead && pass != vec_last(&run->passes) ? pass[1].is_in_training_step : pass->is_in_training_step;
}

/* Each later micro-batch makes a gradient of its own beside the kept one. That lasts while its module's nodes run,
 * which for a shared weight is long. */
static void keep_gradients(struct draft *draft, const struct pass *backward, tick since) {
    const struct run *run = draft->run;
    struct map last_made = {0};
    each_tensor_of(tensor, run, backward) map_put(&last_made, tensor->form->module_key, tensor->born);
    each_tensor_of(tensor, run, backward) {
        struct draft_piece *piece = draft_piece_of(draft, tensor);
        if (piece->freed < backward->end || (tensor->category != CATEGORY_GRADIENTS && !piece->is_of_weight))
            continue;
        piece->born = since;
        tick until = run->has_facts ? map_get(&last_made, tensor->form->module_key) : tensor->born;
        draft_add(draft, tensor, piece->asked_bytes, tensor->born, until + NUDGE)->is_of_weight = true;
    }
    map_free(&last_made);
}

static void accumulate(struct draft *draft) {
    const struct run *run = draft->run;
    /* The gradients of the step before may be freed only after this one has begun. */
    tick *since = xcalloc(run->passes.count, sizeof *since);
    vec_each (piece, &draft->pieces) {
        if (piece->tensor->category != CATEGORY_GRADIENTS || piece->freed == TICK_NEVER)
            continue;
        const struct pass *at_free = run_pass_at(run, piece->freed);
        size_t next = (size_t)(at_free - run->passes.items) + 1;
        if (at_free->phase == JOB_FORWARD && next < run->passes.count)
            since[next] = GREATER(since[next], piece->freed);
    }
    vec_each (pass, &run->passes)
        if (pass->phase == JOB_BACKWARD)
            keep_gradients(draft, pass, GREATER(since[pass - run->passes.items], pass->step_start));
    free(since);
}

static void rewrite(struct draft *draft, const void *details) {
    const struct run *run = draft->run;
    const struct division *division = details;
    vec_each (piece, &draft->pieces) {
        enum batch_link link = division->links[piece->tensor - run->tensors.items];
        bool shrinks = link == LINK_SURE || (link == LINK_DOUBTFUL && draft_is_hopeful(draft));
        if (piece->is_of_weight || is_for_training(run, piece->tensor) != division->is_of_training)
            continue;
        /* Smaller batches leave smaller pieces on a pile, but as many more of them. */
        if (piece->tensor->is_piled_up && !draft->stops_growth)
            continue;
        if (piece->tensor->is_scratch)
            scratch_shrink(draft, piece->tensor, division->share);
        else if (link == LINK_SQUARED)
            piece_scale(piece, division->share * division->share);
        else if (shrinks)
            piece_scale(piece, division->share);
    }
    if (division->is_of_training)
        accumulate(draft);
    if (division->is_of_training == vec_last(&run->passes)->is_in_training_step)
        draft->batch_share = division->share;
}

/* ---- Words ---- */

/* How many backward passes a step has already. 0 if no step was finished, so that it is not known. */
static uint64_t count_accumulated(const struct run *run) {
    uint64_t most = 0, count = 0;
    vec_each (pass, &run->passes) {
        if (pass->phase == JOB_BACKWARD)
            count++;
        if (pass->phase == JOB_OPTIMIZER) {
            most = GREATER(most, count);
            count = 0;
        }
    }
    return most;
}

static const char *size_text(const struct run *run, uint64_t size, uint64_t parts) {
    return size ? run_format(run, "%llu", (unsigned long long)(size / parts))
                : run_format(run, "batch_size // %llu", (unsigned long long)parts);
}

static const char *line_for_training(const struct run *run, uint64_t size, uint64_t parts) {
    const char *smaller = size_text(run, size, parts);
    uint64_t before = count_accumulated(run);
    unsigned long long count = GREATER(before, 1) * parts;
    const char *times = before ? "" : run_format(run, "  # or %llu times what it was", count);
    if (run->code.loop == LOOP_OF_TRAINER)
        return run_format(run, "TrainingArguments(per_device_train_batch_size=%s, gradient_accumulation_steps=%llu)%s",
                          smaller, count, times);
    if (run->code.loop == LOOP_OF_LIGHTNING)
        return run_format(run, "DataLoader(dataset, batch_size=%s)\nTrainer(accumulate_grad_batches=%llu)%s", smaller,
                          count, times);
    return run_format(run,
                      "DataLoader(dataset, batch_size=%s)\n"
                      "(loss / %llu).backward()  # and step the optimizer once in %llu batches",
                      smaller, count, count);
}

static void word(const struct run *run, uint64_t size, uint64_t parts, bool is_of_training, struct remedy *remedy) {
    const char *change =
        size ? run_format(run, "of %llu, not %llu", (unsigned long long)(size / parts), (unsigned long long)size)
             : run_format(run, "of 1/%llu the size", (unsigned long long)parts);
    if (is_of_training) {
        remedy->title = run_format(run, "Train on micro-batches %s, and accumulate", change);
        remedy->how = line_for_training(run, size, parts);
        remedy->cost = "somewhat slower; batch norm, and a loss that compares samples, see only the micro-batch";
        return;
    }
    remedy->title = run_format(run, "%s batches %s", run_trains(run) ? "Evaluate on" : "Use", change);
    remedy->how = run_format(run,
                             run->code.loop == LOOP_OF_TRAINER ? "TrainingArguments(per_device_eval_batch_size=%s)"
                                                               : "DataLoader(dataset, batch_size=%s)",
                             size_text(run, size, parts));
    remedy->cost = "somewhat slower";
}

/* The least number of equal parts above `parts`, and at least half again as many. 0 if there is none. */
static uint64_t next_parts(uint64_t size, uint64_t parts) {
    if (!size)
        return parts < MOST_UNKNOWN_PARTS ? 2 * parts : 0;
    for (uint64_t more = parts + (parts + 1) / 2; more <= size && more <= 1024 * parts; more++)
        if (size % more == 0)
            return more;
    return parts < size ? size : 0;
}

static void propose_degrees(const struct run *run, const struct batches *batches, bool is_of_training,
                            struct remedies *remedies) {
    uint64_t size = is_of_training ? batches->training_size : batches->evaluation_size;
    uint64_t parts = next_parts(size, 1);
    for (size_t degree = 0; parts && degree < MOST_DEGREES; degree++, parts = next_parts(size, parts)) {
        struct division division = {batches->links, 1.0 / (double)parts, is_of_training};
        struct remedy remedy = {.price = PRICE_SMALLER_BATCHES,
                                .rewrite = rewrite,
                                .details = run_keep(run, division),
                                .degrees_of = is_of_training ? OF_TRAINING : OF_EVALUATION,
                                .batch_size = size};
        word(run, size, parts, is_of_training, &remedy);
        vec_push(remedies, remedy);
    }
}

void propose_micro_batch(const struct run *run, struct remedies *remedies) {
    bool evaluates = false;
    vec_each (pass, &run->passes)
        if (pass->phase == JOB_FORWARD && !pass->is_in_training_step)
            each_tensor_of(tensor, run, pass) evaluates |=
                (run->subject->phases.traits[tensor->block->stack] & IN_MODULE_CALL) || run->has_facts;
    struct batches batches = batches_of(run);
    if (run_trains(run))
        propose_degrees(run, &batches, true, remedies);
    if (evaluates)
        propose_degrees(run, &batches, false, remedies);
}

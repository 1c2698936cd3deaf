#include "analysis/failure/logits.h"

#include "base/numbers.h"
#include "base/text.h"
#include "frameworks/trainers.h"
#include "profile/tensors.h"

/* The log-probabilities, their gradient and the logits' gradient are all live at once. */
enum { COPIES = 3 };

/* Gives false unless the tensor has exactly two sizes. */
static bool read_two_sizes(const struct profile *profile, const struct block *block, uint64_t *first,
                           uint64_t *second) {
    const char *shape = profile_text(profile, tensor_fact(profile, block, FACT_SHAPE));
    char *rest;
    if (*shape != '[')
        return false;
    *first = strtoull(shape + 1, &rest, 10);
    if (*rest != ',')
        return false;
    *second = strtoull(rest + 1, &rest, 10);
    return *rest == ']' && *first <= UINT32_MAX && *second <= UINT32_MAX;
}

/* The tokens of the newest input, times the rows of the model's largest embedding. */
static double count_scores(const struct failure_scene *scene, text_id model) {
    const struct profile *profile = scene->subject->profile;
    uint64_t tokens = 0, words = 0;
    vec_each (tensor, &scene->live) {
        const struct block *block = tensor->block;
        uint64_t rows, columns;
        if (!read_two_sizes(profile, block, &rows, &columns))
            continue;
        /* The last token of each sequence has nothing to predict. */
        if (block->use == USE_INPUT && columns &&
            text_is(profile_text(profile, tensor_fact(profile, block, FACT_TYPE)), "int64"))
            tokens = rows * (columns - 1);
        if (block->use == USE_PARAMETER && tensor_fact(profile, block, FACT_MODEL) == model &&
            text_ends(profile_text(profile, tensor_fact(profile, block, FACT_CLASS)), "Embedding"))
            words = GREATER(words, rows);
    }
    return (double)tokens * (double)words;
}

/* Whether the pass computes in float32 throughout, so that its logits are of that type whoever computes the loss. */
static bool is_in_full_precision(const struct failure_scene *scene) {
    const struct profile *profile = scene->subject->profile;
    vec_each (tensor, &scene->live) {
        const char *type = profile_text(profile, tensor_fact(profile, tensor->block, FACT_TYPE));
        if (text_ends(type, "float16") || text_starts(type, "float8"))
            return false;
    }
    return true;
}

uint64_t logits_need(const struct failure_scene *scene, const struct layer_progress *progress) {
    const struct profile *profile = scene->subject->profile;
    const struct phase_start *pass = scene_recorded_pass(scene);
    /* A program that calls only the model's body computes its loss in a way of its own. */
    if (!pass || pass->phase != JOB_FORWARD || !(pass->flags & PHASE_IS_TRAINING) || pass->module)
        return 0;
    double score_bytes = trainers_bytes_per_logit(profile, profile_text(profile, pass->model));
    if (score_bytes && is_in_full_precision(scene))
        score_bytes = sizeof(float);
    double scores = score_bytes ? count_scores(scene, pass->model) : 0;
    if (!scores || COPIES * scores * score_bytes > (double)(INT64_MAX / 2))
        return 0;
    /* Any that are live already, from this step or the last, are among the copies. Half precision makes the smallest.
     */
    uint64_t level_bytes = progress->layer_count ? progress->end_bytes : scene->failure->live_bytes;
    vec_each (tensor, &scene->live)
        if (tensor->block->phase == JOB_FORWARD && (double)tensor->block->size_bytes >= 2 * scores)
            level_bytes -= LESSER(tensor->block->size_bytes, level_bytes);
    return level_bytes + (uint64_t)(COPIES * scores * score_bytes);
}

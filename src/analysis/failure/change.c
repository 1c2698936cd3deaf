#include "analysis/failure/change.h"

#include "analysis/usage/keepers.h"
#include "base/numbers.h"
#include "frameworks/pytorch_pools.h"

/* What one line has allocated. Steps are counted from 1 here, and 0 is the time before the first. */
struct line {
    int64_t first_ns;                /* INT64_MAX if it has not; INT64_MIN if that is not known */
    uint64_t largest_bytes;          /* before the step that failed */
    int64_t largest_ns;              /* when it first asked for that much */
    bool has_varied;                 /* it asked for less before then */
    bool runs_again, has_swollen;    /* in the step that failed; and for more than ever */
    size_t oldest_step, newest_step; /* of its live blocks from earlier steps */
    bool has_saved_tensors;
};

static struct line *line_of(const struct failure_scene *scene, struct line *lines, stack_id stack) {
    return &lines[scene->line_of_stack[stack]];
}

static void note_size(struct line *line, uint64_t size_bytes, int64_t time_ns) {
    if (size_bytes == line->largest_bytes)
        line->largest_ns = LESSER(line->largest_ns, time_ns);
    if (size_bytes <= line->largest_bytes)
        return;
    line->has_varied = line->largest_bytes != 0;
    line->largest_bytes = size_bytes;
    line->largest_ns = time_ns;
}

/* The recorder keeps each stack's largest request, and the largest before that one's phase. */
static void read_dropped_past(const struct failure_scene *scene, struct line *lines) {
    int64_t start_ns = scene_step_start(scene);
    vec_each (holder, &scene->subject->device->holders) {
        struct line *line = line_of(scene, lines, holder->stack);
        if (!holder->largest_bytes || holder->largest_ns > scene->failure->time_ns)
            continue;
        line->first_ns = holder->earlier_largest_bytes ? INT64_MIN : LESSER(line->first_ns, holder->largest_ns);
        note_size(line, holder->earlier_largest_bytes, INT64_MIN);
        if (holder->largest_ns < start_ns)
            note_size(line, holder->largest_bytes, holder->largest_ns);
    }
}

/* The caller frees them. */
static struct line *read_past(const struct failure_scene *scene) {
    struct line *lines = xcalloc(scene->line_count, sizeof *lines);
    for (size_t i = 0; i < scene->line_count; i++)
        lines[i].first_ns = INT64_MAX;
    if (scene->subject->profile->dropped_entries)
        read_dropped_past(scene, lines);
    vec_each (block, &scene->subject->device->blocks) {
        struct line *line = line_of(scene, lines, block->stack);
        line->first_ns = LESSER(line->first_ns, block->born_ns);
        if (block->born_ns < scene_step_start(scene))
            note_size(line, block_asked_bytes(block), block->born_ns);
    }
    return lines;
}

/* ---- Larger tensors ---- */

/* Gives by how much the size exceeds its line's earlier ones. */
static uint64_t weigh_size(const struct failure_scene *scene, struct line *lines, stack_id stack, uint64_t size_bytes,
                           struct failure_excess *excess) {
    const struct subject *subject = scene->subject;
    struct line *line = line_of(scene, lines, stack);
    line->runs_again = true;
    /* A failure has its size after rounding, and a block may be larger still. */
    uint64_t slack_bytes = subject->framework ? subject->framework->rounding_bytes : 0;
    if (subject->device->unknown & UNKNOWN_ASKED_SIZES)
        slack_bytes = PYTORCH_MOST_UNSPLIT_BYTES;
    if (!line->largest_bytes || size_bytes <= line->largest_bytes + slack_bytes ||
        !profile_stack_is_known(subject->profile, stack))
        return 0;
    line->has_swollen = true;
    uint64_t more_bytes = size_bytes - line->largest_bytes;
    if (more_bytes > excess->size_bytes - excess->earlier_bytes) {
        excess->stack = stack;
        excess->size_bytes = size_bytes;
        excess->earlier_bytes = line->largest_bytes;
    }
    return more_bytes;
}

static bool is_made_once(enum category category) {
    return category == CATEGORY_PARAMETERS || category == CATEGORY_BUFFERS || category == CATEGORY_GRADIENTS ||
           category == CATEGORY_OPTIMIZER_STATE || category == CATEGORY_WORKSPACES ||
           category == CATEGORY_COMMUNICATION;
}

/* If gradients and optimizer state have grown the most, it is the model that is larger, as in a sweep of widths. */
static struct failure_excess find_excess(const struct failure_scene *scene, struct line *lines) {
    struct failure_excess of_input = {0}, of_model = {0};
    vec_each (tensor, &scene->live) {
        struct failure_excess *excess = is_made_once(tensor->category) ? &of_model : &of_input;
        if (tensor->block->born_ns >= scene_step_start(scene))
            excess->bytes += weigh_size(scene, lines, tensor->block->stack, block_asked_bytes(tensor->block), excess);
    }
    of_input.is_only_the_request = !of_input.bytes;
    struct failure_excess *excess = scene->phase == JOB_OPTIMIZER ? &of_model : &of_input;
    excess->bytes +=
        weigh_size(scene, lines, scene->failure->stack, LESSER(scene->failure->size_bytes, INT64_MAX), excess);
    return of_input.bytes > of_model.bytes ? of_input : (struct failure_excess){0};
}

/* ---- What earlier steps left ---- */

/* The earlier step that left this block, or 0. */
static size_t step_that_left(const struct failure_scene *scene, const struct live_tensor *tensor) {
    size_t step = vec_count_up_to(&scene->steps, time_ns, tensor->block->born_ns);
    if (step == scene->steps.count || is_made_once(tensor->category) ||
        !profile_stack_is_known(scene->subject->profile, tensor->block->stack))
        return 0;
    return step;
}

/* A variable that each step overwrites, or a queue of the last few results, also holds blocks from earlier steps. But
 * it has let older ones go, and its blocks do not get larger. */
static bool is_growing(const struct failure_scene *scene, const struct line *line) {
    size_t failed_step = scene->steps.count, span = line->newest_step - line->oldest_step + 1;
    if (!line->oldest_step || line->newest_step + 2 < failed_step)
        return false;
    int64_t kept_since_ns = scene->steps.items[line->oldest_step - 1].time_ns;
    bool has_always_kept = line->first_ns >= kept_since_ns;
    if (span > 1)
        return has_always_kept || 2 * span >= scene->finished_steps;
    if (line->has_swollen || (line->has_varied && line->largest_ns >= kept_since_ns))
        return true;
    return has_always_kept && (line->runs_again || line->has_saved_tensors);
}

static void find_leftovers(const struct failure_scene *scene, struct line *lines) {
    vec_each (tensor, &scene->live) {
        size_t step = step_that_left(scene, tensor);
        struct line *line = line_of(scene, lines, tensor->block->stack);
        if (!step)
            continue;
        if (!line->oldest_step)
            line->oldest_step = step;
        line->newest_step = step;
        line->has_saved_tensors |= tensor->block->use == USE_SAVED && tensor->block->phase == JOB_FORWARD;
    }
}

/* Adds to a key's sum, and gives whether that is now the highest. */
static bool add_to_tally(struct map *tally, uint64_t key, uint64_t bytes, uint64_t *highest_bytes) {
    uint64_t sum = map_get(tally, key) + bytes;
    if (sum)
        map_put(tally, key, sum);
    if (sum <= *highest_bytes)
        return false;
    *highest_bytes = sum;
    return true;
}

/* `grown` has the addresses of the blocks. */
static const char *find_holder(const struct subject *subject, const struct map *grown) {
    const struct walk *walk = walk_at_last_failure(subject->device);
    struct map tally = {0};
    uint64_t highest_bytes = 0;
    const char *holder = NULL;
    for (size_t i = 0; walk && i < walk->block_count; i++) {
        const struct kept_block *block = &subject->device->kept_blocks.items[walk->first_block + i];
        if (map_get(grown, block->address) && add_to_tally(&tally, block->keeper, block->size_bytes, &highest_bytes))
            holder = profile_text(subject->profile, block->keeper);
    }
    map_free(&tally);
    return holder;
}

static struct failure_growth find_growth(const struct failure_scene *scene, struct line *lines) {
    find_leftovers(scene, lines);
    struct failure_growth growth = {.site = NO_SITE};
    struct map grown = {0}, of_site = {0};
    uint64_t highest_bytes = 0, cache_bytes = 0, graph_bytes = 0;
    vec_each (tensor, &scene->live) {
        const struct block *block = tensor->block;
        const struct line *line = line_of(scene, lines, block->stack);
        bool is_left = block->born_ns < scene_step_start(scene) && !is_made_once(tensor->category);
        /* A cache that each step replaces is in part this step's by now. */
        bool has_replaced = line->has_swollen && line->oldest_step == line->newest_step;
        if (!(is_left || has_replaced) || !is_growing(scene, line))
            continue;
        growth.bytes += is_left ? block->size_bytes : LESSER(block->size_bytes, line->largest_bytes);
        if (line->newest_step > line->oldest_step)
            growth.steps = GREATER(growth.steps, line->newest_step - line->oldest_step + 1);
        if (tensor->category == CATEGORY_KV_CACHE)
            cache_bytes += block->size_bytes;
        if (block->use == USE_SAVED)
            graph_bytes += block->size_bytes;
        if (add_to_tally(&of_site, subject_site(scene->subject, block->stack), block->size_bytes, &highest_bytes))
            growth.site = subject_site(scene->subject, block->stack);
        map_put(&grown, block->address, true);
    }
    growth.is_kv_cache = cache_bytes > growth.bytes / 2;
    growth.is_graph = graph_bytes > growth.bytes / 2;
    growth.holder = find_holder(scene->subject, &grown);
    map_free(&grown);
    map_free(&of_site);
    return growth;
}

struct failure_change change_at_failure(const struct failure_scene *scene) {
    if (scene->steps.count < 2)
        return (struct failure_change){.growth.site = NO_SITE};
    struct line *lines = read_past(scene);
    struct failure_change change = {.excess = find_excess(scene, lines)};
    change.growth = find_growth(scene, lines);
    if (!scene->finished_steps)
        change.excess = (struct failure_excess){0};
    free(lines);
    return change;
}

#include "analysis/findings/idle_tensors.h"

#include "analysis/usage/keepers.h"
#include "base/numbers.h"
#include "profile/tensors.h"

static void find_origins(struct idle_judge *judge) {
    const struct subject *subject = judge->subject;
    size_t stack_count = subject->profile->stacks.all.count;
    /* The first stands for the stacks of which nothing is known. */
    struct origin *origins = arena_array(subject->arena, struct origin, subject->device->holders.count + 1);
    judge->origin_of_stack = arena_array(subject->arena, struct origin *, stack_count);
    for (stack_id stack = 0; stack < stack_count; stack++)
        judge->origin_of_stack[stack] = &origins[0];
    struct map places = {0};
    vec_each (holder, &subject->device->holders) {
        if (!profile_stack_is_known(subject->profile, holder->stack))
            continue;
        uint64_t key = roles_origin_key(&judge->roles, holder->stack);
        if (!map_get(&places, key))
            map_put(&places, key, places.count + 1);
        struct origin *origin = &origins[map_get(&places, key)];
        origin->habits |= holder->habits;
        origin->needed_blocks = GREATER(origin->needed_blocks, holder->needed_blocks);
        origin->is_compiled = roles_of_stack(&judge->roles, holder->stack)->is_compiled;
        if (!origin->keeper)
            origin->keeper = holder->keeper;
        judge->origin_of_stack[holder->stack] = origin;
    }
    map_free(&places);
}

struct idle_judge idle_judge_of(const struct subject *subject) {
    const struct profile *profile = subject->profile;
    const struct device *device = subject->device;
    struct idle_judge judge = {
        .subject = subject,
        .roles = roles_of(subject),
        .has_finished =
            walk_at(device, WALK_END) && !profile->ending && !profile->pauses.count && !device->failures.count,
    };
    find_origins(&judge);
    return judge;
}

static int by_birth(const void *left, const void *right) {
    const struct idle_tensor *a = left, *b = right;
    return ORDER(a->block->born_ns, b->block->born_ns);
}

struct idle_tensors idle_tensors_of(const struct idle_judge *judge, const struct block *blocks, size_t count) {
    struct idle_tensors tensors = {.items = arena_array(judge->subject->arena, struct idle_tensor, count + 1)};
    for (size_t i = 0; i < count; i++)
        if (block_has_facts(&blocks[i]))
            tensors.items[tensors.count++] =
                (struct idle_tensor){.block = &blocks[i], .origin = judge->origin_of_stack[blocks[i].stack]};
    vec_sort(&tensors, by_birth);

    int64_t next_turn_ns = NEVER_IDLE, next_step_ns = NEVER_IDLE;
    for (size_t i = tensors.count; i > 0; i--) {
        struct idle_tensor *tensor = &tensors.items[i - 1];
        const struct block *next = i < tensors.count ? tensors.items[i].block : NULL;
        if (next && next->turn != tensor->block->turn)
            next_turn_ns = next->born_ns;
        if (next && !turns_share_step(next->turn, tensor->block->turn))
            next_step_ns = next->born_ns;
        tensor->next_turn_ns = next_turn_ns;
        tensor->next_step_ns = next_step_ns;
    }
    return tensors;
}

static unsigned habits_of(const struct idle_judge *judge, const struct block *block) {
    return judge->origin_of_stack[block->stack]->habits;
}

/* What a walk at the failure named as a block's holder, by the block's time of birth. The map must be freed. */
static struct map keepers_at_failure(const struct subject *subject) {
    struct map keepers = {0};
    const struct walk *walk = walk_at_last_failure(subject->device);
    for (size_t i = 0; walk && i < walk->block_count; i++) {
        const struct kept_block *kept = &subject->device->kept_blocks.items[walk->first_block + i];
        if (kept->keeper)
            map_put(&keepers, (uint64_t)kept->born_ns, kept->keeper);
    }
    return keepers;
}

static bool keeper_says(const struct subject *subject, text_id keeper, const char *words) {
    return strstr(profile_text(subject->profile, keeper), words) != NULL;
}

/* ---- Outputs ---- */

/* Compiled kernels read tensors without any operator, and so may a custom backward function those of its graph. */
static bool leaves_outputs(const struct subject *subject, const struct origin *origin, bool is_at_failure) {
    /* A failure in the second step comes before any output has been followed to its end. */
    bool lingers = (origin->habits & HABIT_LINGERS) ||
                   (is_at_failure && (origin->habits & HABIT_OUTLIVES_BACKWARD) && origin->keeper);
    return lingers && !(origin->habits & HABIT_USED_IN_LATER_STEP) && !origin->is_compiled &&
           !keeper_says(subject, origin->keeper, KEEPER_IS_GRAPH) &&
           !keeper_says(subject, origin->keeper, KEEPER_IS_GARBAGE);
}

bool idle_through_backward(const struct idle_judge *judge, const struct block *block) {
    unsigned habits = habits_of(judge, block);
    return block->use == USE_NOT_SEEN && (habits & HABIT_OUTLIVES_BACKWARD) && (habits & HABIT_LINGERS) &&
           !(habits & HABIT_USED_AFTER_BACKWARD);
}

static bool is_output(struct idle_judge *judge, const struct block *block) {
    if (block->phase != JOB_FORWARD || (block->marks & (MARK_USED_LATER | MARK_IN_GRAPH)))
        return false;
    enum category category = roles_of_block(&judge->roles, block);
    return category == CATEGORY_ACTIVATIONS || category == CATEGORY_TEMPORARIES;
}

/* A variable that each step overwrites keeps the outputs of two steps at most. With more, the job stores them on
 * purpose. The map has the address of each such origin, and must be freed. */
static struct map find_stores(const struct idle_tensors *tensors) {
    struct map stores = {0};
    struct map first_turns = {0}; /* each is one more than the turn, since a map cannot hold 0 */
    vec_each (tensor, tensors) {
        uint64_t origin = (uintptr_t)tensor->origin;
        if (!map_get(&first_turns, origin))
            map_put(&first_turns, origin, tensor->block->turn + 1U);
        job_turn first = (job_turn)(map_get(&first_turns, origin) - 1);
        if (!turns_share_step(tensor->block->turn, first) &&
            !turns_share_step(tensor->block->turn, (job_turn)(first + 2)))
            map_put(&stores, origin, true);
    }
    map_free(&first_turns);
    return stores;
}

static void judge_outputs(struct idle_judge *judge, struct idle_tensors *tensors) {
    struct map stores = tensors->is_history ? (struct map){0} : find_stores(tensors);
    vec_each (tensor, tensors) {
        const struct block *block = tensor->block;
        if (leaves_outputs(judge->subject, tensor->origin, tensors->failure != NULL) && is_output(judge, block) &&
            !map_get(&stores, (uintptr_t)tensor->origin))
            tensor->idle_since_ns = idle_through_backward(judge, block) ? tensor->next_turn_ns : tensor->next_step_ns;
    }
    map_free(&stores);
}

/* ---- Checkpoints ---- */

static void judge_checkpoints(struct idle_judge *judge, struct idle_tensors *tensors) {
    /* On a GPU, it need never have been there at all. */
    bool can_stay_away = !device_kind_is_host(judge->subject->device->kind);
    vec_each (tensor, tensors) {
        const struct block *block = tensor->block;
        bool is_unused = (habits_of(judge, block) & HABIT_LOADED) && block->use == USE_NOT_SEEN &&
                         !(block->marks & (MARK_USED_LATER | MARK_GARBAGE));
        if (is_unused && tensor->next_step_ns != NEVER_IDLE)
            tensor->idle_since_ns = can_stay_away ? block->born_ns : tensor->next_step_ns;
    }
}

/* ---- Models ---- */

/* A model counts only as a whole. One that is called may read its weights in kernels that are no operators. */
static void judge_models(const struct idle_judge *judge, struct idle_tensors *tensors) {
    const struct profile *profile = judge->subject->profile;
    if (!judge->has_finished)
        return;
    bool *is_used = xcalloc(profile->texts.all.count, sizeof *is_used);
    is_used[0] = true;
    vec_each (start, &profile->phases)
        is_used[start->model] = true;
    vec_each (tensor, tensors)
        if (tensor->block->use == USE_PARAMETER &&
            (tensor->block->marks & (MARK_ALWAYS_WATCHED | MARK_USED_LATER | MARK_GARBAGE)) != MARK_ALWAYS_WATCHED)
            is_used[tensor_fact(profile, tensor->block, FACT_MODEL)] = true;
    vec_each (tensor, tensors)
        if (tensor->block->use == USE_PARAMETER && !is_used[tensor_fact(profile, tensor->block, FACT_MODEL)])
            tensor->idle_since_ns = tensor->next_step_ns;
    free(is_used);
}

/* ---- Graphs ---- */

/* Whether the model that was running at the failure had been put in evaluation mode. A model may also be trained in
 * that mode, so it must have been in the other before, or have left the graph of an earlier call unused. */
static bool failed_in_evaluation(const struct profile *profile, const struct idle_tensors *tensors) {
    size_t begun = vec_count_up_to(&profile->phases, time_ns, tensors->failure->time_ns);
    const struct phase_start *call = begun ? &profile->phases.items[begun - 1] : NULL;
    if (!call || call->phase != JOB_FORWARD || (call->flags & (PHASE_IS_TRAINING | PHASE_GOES_ON)))
        return false;
    for (const struct phase_start *earlier = profile->phases.items; earlier < call; earlier++)
        if ((earlier->flags & PHASE_IS_TRAINING) && earlier->model == call->model && earlier->module == call->module)
            return true;
    vec_each (tensor, tensors)
        if ((tensor->block->marks & MARK_IN_GRAPH) && tensor->block->phase == JOB_FORWARD &&
            tensor->next_step_ns != NEVER_IDLE)
            return true;
    return false;
}

bool idle_graph_is_presumed(const struct idle_judge *judge, const struct block *block) {
    unsigned habits = habits_of(judge, block);
    return !(habits & HABIT_GRAPH_DROPPED) || (habits & HABIT_GRAPH_USED);
}

static bool is_in_unused_graph(struct idle_judge *judge, const struct block *block, bool is_in_evaluation) {
    if (!(block->marks & MARK_IN_GRAPH) || turn_is_before_steps(block->turn))
        return false;
    if ((block->marks & MARK_GARBAGE) || (habits_of(judge, block) & HABIT_GARBAGE_OF_STEPS))
        return false;
    /* Autocast keeps its copies of the weights with or without a graph. */
    if (block->use != USE_SAVED || roles_of_block(&judge->roles, block) != CATEGORY_ACTIVATIONS)
        return false;
    /* The run may have been cut short before this graph's backward pass. */
    return (block->marks & MARK_GRAPH_DROPPED) || judge->has_finished || is_in_evaluation ||
           !idle_graph_is_presumed(judge, block);
}

/* With no graph, a tensor would still be needed while the operator that reads it makes its result. That is taken to be
 * over once two more tensors have been made for the graph. */
static void judge_graphs(struct idle_judge *judge, struct idle_tensors *tensors) {
    bool is_in_evaluation = tensors->failure && failed_in_evaluation(judge->subject->profile, tensors);
    int64_t next_ns = NEVER_IDLE, after_next_ns = NEVER_IDLE;
    struct map successors = {0};
    for (size_t i = tensors->count; i > 0; i--) {
        struct idle_tensor *tensor = &tensors->items[i - 1];
        if (!is_in_unused_graph(judge, tensor->block, is_in_evaluation))
            continue;
        /* What is handed on to the next call is needed until its place in the job makes another. */
        if (tensor->block->marks & MARK_USED_LATER) {
            uint64_t successor_ns = map_get(&successors, (uintptr_t)tensor->origin);
            tensor->idle_since_ns = successor_ns ? (int64_t)successor_ns : NEVER_IDLE;
            map_put(&successors, (uintptr_t)tensor->origin, (uint64_t)GREATER(tensor->block->born_ns, 1));
            continue;
        }
        tensor->idle_since_ns = LESSER(after_next_ns, tensor->next_step_ns);
        after_next_ns = next_ns;
        next_ns = tensor->block->born_ns;
    }
    map_free(&successors);
}

/* ---- Garbage ---- */

/* The start of the step that a walk came after. What that walk found was most likely garbage all through that step. */
static int64_t start_of_step_before(const struct idle_tensors *tensors, int64_t time_ns) {
    int64_t start_ns = time_ns;
    for (size_t i = 0; i < tensors->count && tensors->items[i].block->born_ns < time_ns; i++)
        if (i && !turns_share_step(tensors->items[i].block->turn, tensors->items[i - 1].block->turn))
            start_ns = tensors->items[i].block->born_ns;
    return start_ns;
}

/* The newest blocks of such an origin are still needed, as many as at the walk. Each turns into garbage when that many
 * have come after it. */
static void follow_garbage_of_origin(const struct origin *origin, struct idle_tensor **tensors, size_t count) {
    bool has_steps = origin->habits & HABIT_GARBAGE_OF_STEPS;
    size_t needed = has_steps ? origin->needed_blocks : GREATER(origin->needed_blocks, 1);
    for (size_t i = 0; i + needed < count; i++) {
        const struct idle_tensor *successor = tensors[i + needed];
        int64_t since_ns = has_steps ? successor->next_step_ns : successor->block->born_ns;
        tensors[i]->idle_since_ns = LESSER(tensors[i]->idle_since_ns, since_ns);
    }
}

static int by_origin_and_birth(const void *left, const void *right) {
    const struct idle_tensor *a = *(struct idle_tensor *const *)left, *b = *(struct idle_tensor *const *)right;
    return a->origin != b->origin ? ORDER(a->origin, b->origin) : ORDER(a->block->born_ns, b->block->born_ns);
}

static void follow_garbage_of_loops(struct idle_tensors *tensors) {
    VEC(struct idle_tensor *) made = {0};
    vec_each (tensor, tensors)
        if (tensor->origin->habits & (HABIT_GARBAGE_OF_STEPS | HABIT_GARBAGE_OF_LOOP))
            vec_push(&made, tensor);
    vec_sort(&made, by_origin_and_birth);
    for (size_t first = 0, end = 0; first < made.count; first = end) {
        const struct origin *origin = made.items[first]->origin;
        while (end < made.count && made.items[end]->origin == origin)
            end++;
        follow_garbage_of_origin(origin, made.items + first, end - first);
    }
    vec_free(&made);
}

static void judge_garbage(struct idle_judge *judge, struct idle_tensors *tensors) {
    const struct subject *subject = judge->subject;
    const struct walk *walk = tensors->failure ? walk_at_last_failure(subject->device) : NULL;
    if (walk && !walk->has_gaps) {
        struct map keepers = keepers_at_failure(subject);
        vec_each (tensor, tensors)
            if (keeper_says(subject, (text_id)map_get(&keepers, (uint64_t)tensor->block->born_ns), KEEPER_IS_GARBAGE))
                tensor->idle_since_ns = tensor->block->born_ns;
        map_free(&keepers);
        return;
    }
    int64_t found_ns = subject->device->garbage_found_ns;
    if (tensors->is_history)
        found_ns = start_of_step_before(tensors, found_ns);
    vec_each (tensor, tensors)
        if (tensor->block->marks & MARK_GARBAGE)
            tensor->idle_since_ns = GREATER(found_ns, LESSER(tensor->next_step_ns, subject->device->garbage_found_ns));
    follow_garbage_of_loops(tensors);
}

void idle_tensors_judge(struct idle_judge *judge, struct idle_tensors *tensors, enum waiting_cause cause) {
    vec_each (tensor, tensors)
        tensor->idle_since_ns = NEVER_IDLE;
    if (cause == WAITING_GARBAGE)
        judge_garbage(judge, tensors);
    else if (cause == WAITING_OUTPUTS)
        judge_outputs(judge, tensors);
    else if (cause == WAITING_CHECKPOINT)
        judge_checkpoints(judge, tensors);
    else if (cause == WAITING_MODEL)
        judge_models(judge, tensors);
    else if (cause == WAITING_GRAPH)
        judge_graphs(judge, tensors);
}

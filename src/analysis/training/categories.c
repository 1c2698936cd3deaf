#include "analysis/training/categories.h"

#include "analysis/training/roles.h"
#include "base/numbers.h"
#include "profile/pools.h"

struct inference {
    const struct profile *profile;
    const struct device *device;
    struct phases phases;
    uint8_t *categories;
    size_t first_backward, last_backward; /* runs; SIZE_MAX if there is none */
    bool has_optimizer;
};

static unsigned traits_at_free(const struct inference *inference, const struct block *block) {
    if (block->free_event == NO_EVENT)
        return 0;
    return inference->phases.traits[inference->device->events.items[block->free_event].stack];
}

/* Frees that follow a run's last allocation are still a part of it if their stack says so, or they have none. */
static bool dies_in_its_run(const struct inference *inference, const struct block *block, unsigned trait) {
    if (block->free_event == NO_EVENT)
        return false;
    size_t run = block->alloc_event == NO_EVENT ? 0 : phases_run_at(&inference->phases, block->alloc_event);
    if (run + 1 < inference->phases.count && block->free_event >= inference->phases.items[run + 1].first_event)
        return false;
    return block->free_event < inference->phases.items[run].last_alloc_event ||
           (traits_at_free(inference, block) & trait);
}

/* Whether it was there for every backward pass in the history. */
static bool is_lasting(const struct inference *inference, const struct block *block) {
    if (inference->first_backward == SIZE_MAX)
        return block->alloc_event == NO_EVENT && block->free_event == NO_EVENT;
    const struct phase_run *runs = inference->phases.items;
    return (block->alloc_event == NO_EVENT || block->alloc_event < runs[inference->first_backward].first_event) &&
           block->free_event > runs[inference->last_backward].last_alloc_event &&
           !(traits_at_free(inference, block) & IN_BACKWARD);
}

/* For a block that is older than the history, whose free is all that is known. */
static enum category by_free(unsigned freed) {
    if (freed & IN_ZERO_GRAD)
        return CATEGORY_GRADIENTS;
    return freed & IN_OPTIMIZER ? CATEGORY_OPTIMIZER_STATE : CATEGORY_UNKNOWN;
}

static enum category by_life(const struct inference *inference, const struct block *block) {
    unsigned traits = inference->phases.traits[block->stack], freed = traits_at_free(inference, block);
    if (pool_of_block(inference->device, block)->owner == OWNER_NO_FRAMEWORK)
        return CATEGORY_OUTSIDE;
    if (traits & IN_WORKSPACE)
        return CATEGORY_WORKSPACES;
    if (!inference->phases.count)
        return traits & IN_MODULE_SETUP ? CATEGORY_PARAMETERS : CATEGORY_UNKNOWN;
    if (traits & IN_BACKWARD)
        return dies_in_its_run(inference, block, IN_BACKWARD) ? CATEGORY_TEMPORARIES : CATEGORY_GRADIENTS;
    if (traits & IN_OPTIMIZER)
        return dies_in_its_run(inference, block, IN_OPTIMIZER) ? CATEGORY_TEMPORARIES : CATEGORY_OPTIMIZER_STATE;
    if ((traits & IN_MODULE_SETUP) && !(traits & IN_MODULE_CALL))
        return CATEGORY_PARAMETERS;
    if (block->alloc_event == NO_EVENT && !(traits & IN_MODULE_CALL))
        return by_free(freed);
    if (dies_in_its_run(inference, block, 0))
        return CATEGORY_TEMPORARIES;
    return (traits & IN_MODULE_CALL) || (freed & IN_BACKWARD) ? CATEGORY_ACTIVATIONS : CATEGORY_UNKNOWN;
}

/* Size -> 1 + how many gradients of that size were live after the last backward pass. */
static struct map count_gradients(const struct inference *inference) {
    struct map counts = {0};
    uint32_t end = inference->phases.items[inference->last_backward].last_alloc_event;
    for (size_t i = 0; i < inference->device->blocks.count; i++) {
        const struct block *block = &inference->device->blocks.items[i];
        if (inference->categories[i] == CATEGORY_GRADIENTS && block->free_event > end)
            map_put(&counts, block_asked_bytes(block), GREATER(map_get(&counts, block_asked_bytes(block)), 1) + 1);
    }
    return counts;
}

/* Each gradient has one parameter of its size. Further lasting copies with no stack are the optimizer's.
 * `unmatched` is as count_gradients gives it, and `lasting` gains the size of each block that is looked at. */
static void match_with_gradients(struct inference *inference, enum category which, struct map *unmatched,
                                 struct map *lasting) {
    const struct device *device = inference->device;
    for (size_t i = 0; i < device->blocks.count; i++) {
        const struct block *block = &device->blocks.items[i];
        if (inference->categories[i] != which || !is_lasting(inference, block))
            continue;
        map_put(lasting, block_asked_bytes(block), 1);
        uint64_t count_plus_one = map_get(unmatched, block_asked_bytes(block));
        if (count_plus_one > 1) {
            map_put(unmatched, block_asked_bytes(block), count_plus_one - 1);
            inference->categories[i] = CATEGORY_PARAMETERS;
        } else if (count_plus_one && which == CATEGORY_UNKNOWN && inference->has_optimizer &&
                   !profile_stack_is_known(inference->profile, block->stack)) {
            inference->categories[i] = CATEGORY_OPTIMIZER_STATE;
        }
    }
}

/* Where sizes are exact, what has the size of no lasting block is not a parameter's gradient. But FSDP keeps many
 * gradients in one block, so one that zero_grad frees is beyond doubt. */
static void doubt_unmatched_gradients(struct inference *inference, const struct map *lasting) {
    const struct device *device = inference->device;
    if (!lasting->count || (device->unknown & (UNKNOWN_ASKED_SIZES | UNKNOWN_BLOCK_COUNT)))
        return;
    for (size_t i = 0; i < device->blocks.count; i++) {
        const struct block *block = &device->blocks.items[i];
        if (inference->categories[i] == CATEGORY_GRADIENTS && !map_get(lasting, block_asked_bytes(block)) &&
            !(traits_at_free(inference, block) & IN_ZERO_GRAD))
            inference->categories[i] = CATEGORY_UNKNOWN;
    }
}

static void match_sizes(struct inference *inference) {
    struct map unmatched = count_gradients(inference), lasting = {0};
    /* Those that their stacks show to be parameters have the first claim. */
    match_with_gradients(inference, CATEGORY_PARAMETERS, &unmatched, &lasting);
    match_with_gradients(inference, CATEGORY_UNKNOWN, &unmatched, &lasting);
    doubt_unmatched_gradients(inference, &lasting);
    map_free(&unmatched);
    map_free(&lasting);
}

/* The code that reduces gradients also makes those that it leaves behind, which last until the optimizer has run. */
static bool lasts_until_optimizer(const struct inference *inference, const struct block *block) {
    if (block->alloc_event == NO_EVENT || (traits_at_free(inference, block) & IN_ZERO_GRAD))
        return true;
    size_t next = phases_run_at(&inference->phases, block->alloc_event) + 1;
    if (next == inference->phases.count)
        return block->free_event == NO_EVENT;
    const struct phase_run *run = &inference->phases.items[next];
    return run->phase == PHASE_OPTIMIZER && block->free_event > run->first_event;
}

static void find_communication(struct inference *inference, const struct subject *subject) {
    struct roles roles = roles_of(subject);
    for (size_t i = 0; i < inference->device->blocks.count; i++) {
        const struct block *block = &inference->device->blocks.items[i];
        if (inference->categories[i] == CATEGORY_OUTSIDE ||
            roles_of_stack(&roles, block->stack)->purpose != PURPOSE_COMMUNICATION)
            continue;
        if (inference->categories[i] != CATEGORY_GRADIENTS || !lasts_until_optimizer(inference, block))
            inference->categories[i] = CATEGORY_COMMUNICATION;
    }
}

static const uint8_t *infer(const struct subject *subject) {
    const struct device *device = subject->device;
    struct inference inference = {.profile = subject->profile,
                                  .device = device,
                                  .phases = subject->phases,
                                  .categories = arena_array(subject->arena, uint8_t, device->blocks.count + 1),
                                  .first_backward = SIZE_MAX,
                                  .last_backward = SIZE_MAX,
                                  .has_optimizer = phases_have_optimizer(&subject->phases)};
    for (size_t run = 0; run < inference.phases.count; run++) {
        if (inference.phases.items[run].phase == PHASE_BACKWARD) {
            inference.first_backward = LESSER(inference.first_backward, run);
            inference.last_backward = run;
        }
    }
    for (size_t i = 0; i < device->blocks.count; i++)
        inference.categories[i] = (uint8_t)by_life(&inference, &device->blocks.items[i]);
    if (inference.first_backward != SIZE_MAX)
        match_sizes(&inference);
    find_communication(&inference, subject);
    return inference.categories;
}

const uint8_t *categories_infer(const struct subject *subject) {
    if (!subject->cache->inferred_categories)
        subject->cache->inferred_categories = infer(subject);
    return subject->cache->inferred_categories;
}

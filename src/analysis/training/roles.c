#include "analysis/training/roles.h"

#include "frameworks/recognize.h"
#include "profile/pools.h"
#include "profile/tensors.h"

struct roles roles_of(const struct subject *subject) {
    const struct profile *profile = subject->profile;
    struct subject_cache *cache = subject->cache;
    if (!cache->of_stack) {
        cache->of_stack = arena_array(subject->arena, struct stack_facts, profile->stacks.all.count);
        cache->of_frame = arena_array(subject->arena, struct stack_facts, profile->frames.all.count);
    }
    return (struct roles){.subject = subject, .of_stack = cache->of_stack, .of_frame = cache->of_frame};
}

static const struct stack_facts *facts_of_frame(struct roles *roles, frame_id id) {
    struct stack_facts *facts = &roles->of_frame[id];
    if (!facts->is_read) {
        const struct profile *profile = roles->subject->profile;
        const struct frame *frame = profile_frame(profile, id);
        *facts = (struct stack_facts){.operator_name = recognize_operator(profile, frame, roles->subject->arena),
                                      .purpose = recognize_purpose(profile, frame),
                                      .is_compiled = recognize_compiled_code(profile, frame),
                                      .is_read = true};
    }
    return facts;
}

const struct stack_facts *roles_of_stack(struct roles *roles, stack_id id) {
    struct stack_facts *facts = &roles->of_stack[id];
    const struct profile *profile = roles->subject->profile;
    if (facts->is_read || !profile_stack_is_known(profile, id))
        return facts;
    facts->is_read = true;
    struct id_list stack = profile_stack(profile, id);
    bool is_past_operator = false;
    for (size_t i = 0; i < stack.count; i++) {
        const struct stack_facts *frame = facts_of_frame(roles, stack.ids[i]);
        /* An operator may call Python code, whose own operators are the ones that matter. */
        is_past_operator |= facts->operator_name && (profile_frame(profile, stack.ids[i])->flags & FRAME_PYTHON);
        if (frame->operator_name && !is_past_operator)
            facts->operator_name = frame->operator_name;
        if (facts->purpose == PURPOSE_NONE)
            facts->purpose = frame->purpose;
        facts->is_compiled |= frame->is_compiled;
    }
    return facts;
}

static enum category by_owner(const struct block *block) {
    switch (block->use) {
    case USE_PARAMETER:
        return CATEGORY_PARAMETERS;
    case USE_BUFFER:
        return CATEGORY_BUFFERS;
    case USE_GRADIENT:
        return CATEGORY_GRADIENTS;
    case USE_OPTIMIZER_STATE:
        return CATEGORY_OPTIMIZER_STATE;
    case USE_INPUT:
        return CATEGORY_INPUTS;
    case USE_KV_CACHE:
        return CATEGORY_KV_CACHE;
    default:
        return CATEGORY_UNKNOWN;
    }
}

static enum category by_maker(const struct profile *profile, const struct block *block,
                              const struct stack_facts *stack) {
    switch (stack->purpose) {
    case PURPOSE_AUTOCAST:
        return CATEGORY_AUTOCAST;
    case PURPOSE_KV_CACHE:
        return CATEGORY_KV_CACHE;
    case PURPOSE_COMMUNICATION:
        return CATEGORY_COMMUNICATION;
    case PURPOSE_WORKSPACE:
        return CATEGORY_WORKSPACES;
    default:
        break;
    }
    /* An operator takes memory that is no tensor only for a library's scratch space. */
    bool is_raw = !tensor_fact(profile, block, FACT_TYPE) && block->use == USE_NOT_SEEN;
    if (is_raw && stack->operator_name && block->fate == FATE_DIED_IN_PHASE)
        return CATEGORY_WORKSPACES;
    return CATEGORY_UNKNOWN;
}

static enum category by_life(const struct block *block, unsigned traits) {
    if (block->use == USE_SAVED)
        return CATEGORY_ACTIVATIONS;
    /* Such as the first copy of weights that were then cast, or those of a model that was never called. */
    if (block->phase == JOB_BETWEEN_PHASES && (traits & IN_MODULE_SETUP))
        return CATEGORY_PARAMETERS;
    if (block->fate == FATE_DIED_IN_PHASE)
        return CATEGORY_TEMPORARIES;
    if (block->phase == JOB_FORWARD)
        return CATEGORY_ACTIVATIONS;
    if (block->phase == JOB_BACKWARD && block->fate == FATE_OUTLIVED_PHASE)
        return CATEGORY_GRADIENTS;
    return CATEGORY_UNKNOWN;
}

enum category roles_of_block(struct roles *roles, const struct block *block) {
    const struct subject *subject = roles->subject;
    if (pool_of_block(subject->device, block)->owner == OWNER_NO_FRAMEWORK)
        return CATEGORY_OUTSIDE;
    enum category category = by_owner(block);
    if (category == CATEGORY_UNKNOWN)
        category = by_maker(subject->profile, block, roles_of_stack(roles, block->stack));
    if (category == CATEGORY_UNKNOWN)
        category = by_life(block, subject->phases.traits[block->stack]);
    return category;
}

uint64_t roles_origin_key(struct roles *roles, stack_id id) {
    const struct profile *profile = roles->subject->profile;
    struct id_list stack = profile_stack(profile, id);
    uint64_t key = 0;
    for (size_t i = 0; i < stack.count; i++)
        if (profile_frame(profile, stack.ids[i])->flags & FRAME_PYTHON)
            key = hash_step(key, stack.ids[i]);
    const char *operator_name = key ? roles_of_stack(roles, id)->operator_name : NULL;
    if (!operator_name)
        return hash_step(key, (uint64_t)id << 32);
    return hash_step(key, hash_bytes(operator_name, strlen(operator_name)));
}

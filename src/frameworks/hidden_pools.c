#include "frameworks/hidden_pools.h"

#include "base/text.h"

/* A pool calls the driver through a few layers at most. */
enum { NEAREST_FRAMES = 32 };

/* With its pool turned off, a framework calls the driver from the same library. Only functions' names tell the two
 * apart, so where those cannot be read, the pool is taken to be on, as it is by default. */
enum sign_kind {
    SIGN_NOT_YET_KNOWN,
    SIGN_NONE,
    SIGN_END,              /* the frame is a visible allocator's, or not native */
    SIGN_POOL,             /* a function that grows the pool */
    SIGN_OTHER_FUNCTION,   /* of the framework, in the pool's library */
    SIGN_UNKNOWN_FUNCTION, /* in the pool's library */
};

struct sign {
    enum sign_kind kind;
    const struct framework *framework;
};

bool hidden_pool_is_recorded(const struct profile *profile, const struct framework *framework) {
    vec_each (device, &profile->devices)
        vec_each (pool, &device->pools)
            if (text_is(profile_text(profile, pool->name), framework->name))
                return true;
    return false;
}

static enum sign_kind kind_for(const struct profile *profile, const struct framework *framework, const char *module,
                               const char *function) {
    if (framework->allocator_module && strstr(module, framework->allocator_module))
        return SIGN_END;
    text_list modules = framework->hidden_pool_modules;
    if (!framework->hidden_pool_functions || (modules && !text_has_any(module, modules)))
        return SIGN_NONE;
    if (text_has_any(function, framework->hidden_pool_functions))
        return SIGN_POOL;
    if (!modules || hidden_pool_is_recorded(profile, framework))
        return SIGN_NONE;
    return text_has_any(function, framework->plumbing_prefixes) ? SIGN_OTHER_FUNCTION : SIGN_UNKNOWN_FUNCTION;
}

static struct sign sign_of(const struct profile *profile, const struct frame *frame) {
    if (!frame->module)
        return (struct sign){SIGN_END};
    const char *module = profile_text(profile, frame->module), *function = profile_text(profile, frame->name);
    for (const struct framework *const *each = frameworks; *each; each++) {
        enum sign_kind kind = kind_for(profile, *each, module, function);
        if (kind != SIGN_NONE)
            return (struct sign){kind, *each};
    }
    return (struct sign){SIGN_NONE};
}

static const struct framework *pool_of_stack(const struct profile *profile, struct id_list stack,
                                             struct sign *of_frame) {
    const struct framework *suspect = NULL;
    bool has_names = false;
    for (size_t i = 0; i < stack.count && i < NEAREST_FRAMES; i++) {
        struct sign *sign = &of_frame[stack.ids[i]];
        if (sign->kind == SIGN_NOT_YET_KNOWN)
            *sign = sign_of(profile, profile_frame(profile, stack.ids[i]));
        if (sign->kind == SIGN_POOL)
            return sign->framework;
        if (sign->kind == SIGN_END)
            break;
        if (sign->kind == SIGN_OTHER_FUNCTION)
            has_names = true;
        if (sign->kind == SIGN_UNKNOWN_FUNCTION && !suspect)
            suspect = sign->framework;
    }
    return has_names ? NULL : suspect;
}

const struct framework **hidden_pools_of_stacks(const struct profile *profile, struct arena *arena) {
    const struct framework **of_stack = arena_array(arena, const struct framework *, profile->stacks.all.count);
    struct sign *of_frame = xcalloc(profile->frames.all.count, sizeof *of_frame);
    for (stack_id id = 0; id < profile->stacks.all.count; id++)
        of_stack[id] = pool_of_stack(profile, profile_stack(profile, id), of_frame);
    free(of_frame);
    return of_stack;
}

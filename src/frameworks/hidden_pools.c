#include "frameworks/hidden_pools.h"

#include "base/text.h"

/* A pool calls the driver through a few layers at most. */
enum { NEAREST_FRAMES = 24 };

struct sign {
    const struct framework *framework; /* whose hidden pool the frame is in, or NULL */
    bool ends_search;                  /* the frame is a hidden pool's, a visible allocator's, or not native */
    bool is_known;
};

static struct sign sign_of(const struct profile *profile, const struct frame *frame) {
    const char *module = profile_text(profile, frame->module), *function = profile_text(profile, frame->name);
    struct sign sign = {.ends_search = !frame->module, .is_known = true};
    for (const struct framework *const *each = frameworks; *each && !sign.ends_search; each++) {
        text_list signs = (*each)->hidden_pool_signs;
        if (signs && (text_has_any(module, signs) || text_has_any(function, signs))) {
            sign.framework = *each;
            sign.ends_search = true;
        } else if ((*each)->allocator_module && strstr(module, (*each)->allocator_module)) {
            sign.ends_search = true;
        }
    }
    return sign;
}

const struct framework **hidden_pools_of_stacks(const struct profile *profile, struct arena *arena) {
    const struct framework **of_stack = arena_array(arena, const struct framework *, profile->stacks.all.count);
    struct sign *of_frame = xcalloc(profile->frames.all.count, sizeof *of_frame);
    for (stack_id id = 0; id < profile->stacks.all.count; id++) {
        struct id_list stack = profile_stack(profile, id);
        for (size_t i = 0; i < stack.count && i < NEAREST_FRAMES; i++) {
            struct sign *sign = &of_frame[stack.ids[i]];
            if (!sign->is_known)
                *sign = sign_of(profile, profile_frame(profile, stack.ids[i]));
            if (sign->ends_search) {
                of_stack[id] = sign->framework;
                break;
            }
        }
    }
    free(of_frame);
    return of_stack;
}

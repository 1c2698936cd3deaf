#include "frameworks/pytorch_calls.h"

#include "base/text.h"

enum steering_call pytorch_steering_call(const struct profile *profile, stack_id stack) {
    struct id_list frames = profile_stack(profile, stack);
    for (size_t i = 0; i < frames.count; i++) {
        const struct frame *frame = profile_frame(profile, frames.ids[i]);
        if (!(frame->flags & FRAME_PYTHON))
            continue;
        /* Both are thin wrappers of native code, so they can only be the innermost Python frame. */
        const char *function = profile_text(profile, frame->name);
        if (text_is(function, "empty_cache"))
            return STEERS_EMPTY_CACHE;
        return text_ends(function, "capture_begin") ? STEERS_CAPTURE_BEGIN : STEERS_NOTHING;
    }
    return STEERS_NOTHING;
}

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

bool pytorch_stack_is_of_loader_worker(const struct profile *profile, stack_id stack) {
    struct id_list frames = profile_stack(profile, stack);
    bool is_in_loop = false;
    for (size_t i = 0; i < frames.count; i++) {
        const struct frame *frame = profile_frame(profile, frames.ids[i]);
        const char *file = profile_text(profile, frame->file);
        is_in_loop |= text_is(profile_text(profile, frame->name), "_worker_loop") && strstr(file, "torch");
        /* That is multiprocessing's. A worker that is a thread has threading.py here instead. */
        if (is_in_loop && text_is(text_base_name(file), "process.py"))
            return true;
    }
    return false;
}

#include "frameworks/pytorch_requests.h"

#include "base/numbers.h"
#include "base/text.h"

/* The frames that lead to the allocator. Empty if it is not on the stack. */
static struct id_list callers_of_allocator(const struct profile *profile, stack_id stack) {
    static const char *const libraries[] = {"libc10_cuda", "libc10_hip", NULL};
    struct id_list frames = profile_stack(profile, stack);
    size_t first = frames.count;
    for (size_t i = 0; i < frames.count; i++) {
        const struct frame *frame = profile_frame(profile, frames.ids[i]);
        if (frame->flags & FRAME_PYTHON)
            break;
        if (text_starts_any(text_base_name(profile_text(profile, frame->module)), libraries))
            first = i + 1;
    }
    return (struct id_list){frames.ids + first, frames.count - first};
}

static bool are_one_call(const struct profile *profile, stack_id one, stack_id other) {
    if (!one || !other)
        return false;
    struct id_list first = callers_of_allocator(profile, one);
    struct id_list second = callers_of_allocator(profile, other);
    if (!first.count || !second.count)
        return false;
    size_t count = LESSER(first.count, second.count);
    /* Stacks that were too deep are cut at different callers, and end with a note of that. */
    struct id_list longer = first.count > second.count ? first : second;
    struct id_list shorter = first.count > second.count ? second : first;
    if (profile_frame(profile, shorter.ids[count - 1])->flags & FRAME_NOTE)
        count--;
    else if (longer.count != count)
        return false;
    return memcmp(first.ids, second.ids, count * sizeof *first.ids) == 0;
}

void pytorch_join_events_to_requests(const struct profile *profile, struct device *device) {
    stack_id request = 0;
    for (size_t i = device->events.count; i > 0; i--) {
        struct event *event = &device->events.items[i - 1];
        bool is_of_segment = event->kind == EVENT_SEGMENT_ALLOC || event->kind == EVENT_SEGMENT_FREE;
        if (event->kind == EVENT_ALLOC || event->kind == EVENT_FAILURE)
            request = event->stack;
        else if (is_of_segment && are_one_call(profile, event->stack, request))
            event->stack = request;
        else
            request = 0;
    }
}

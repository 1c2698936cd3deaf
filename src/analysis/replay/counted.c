#include "analysis/replay/counted.h"

#include "profile/as_asked.h"

static uint64_t counted_bytes(const struct block *block, const struct sites *sites, const bool *is_left_out) {
    return is_left_out && is_left_out[sites->of_stack[block->stack]] ? 0 : block->size_bytes;
}

/* `is_left_out` may be NULL. */
static uint64_t counted_peak(const struct device *device, const struct sites *sites, const bool *is_left_out) {
    uint64_t live_bytes = 0;
    vec_each (block, &device->blocks)
        if (block->alloc_event == NO_EVENT)
            live_bytes += counted_bytes(block, sites, is_left_out);
    uint64_t peak_bytes = live_bytes;
    vec_each (event, &device->events) {
        if (event->kind == EVENT_ALLOC)
            live_bytes += counted_bytes(&device->blocks.items[event->subject], sites, is_left_out);
        else if (event->kind == EVENT_FREE)
            live_bytes -= counted_bytes(&device->blocks.items[event->subject], sites, is_left_out);
        peak_bytes = GREATER(peak_bytes, live_bytes);
    }
    return peak_bytes;
}

static void count_as_source(struct replay *replay, const struct as_asked *asked, uint64_t peak_bytes) {
    replay->peak_bytes = peak_bytes;
    if (replay->refused)
        replay->refused = as_asked_source_event(asked, replay->refused);
}

struct whatif whatif_answer_as_counted(const struct profile *profile, const struct sites *sites,
                                       const struct device *device, struct whatif_question question) {
    struct as_asked asked = as_asked_of(profile, device);
    struct whatif answer = whatif_answer(profile, sites, &asked.device, question);
    if (asked.differs) {
        answer.recorded_peak_bytes = counted_peak(device, sites, NULL);
        count_as_source(&answer.unchanged, &asked, answer.recorded_peak_bytes);
        count_as_source(&answer.changed, &asked, counted_peak(device, sites, question.is_left_out));
    }
    as_asked_free(&asked);
    return answer;
}

#include "analysis/failure/verdict.h"

#include "base/numbers.h"

/* For a device whose size is not known at all, such as the host's memory. */
#define LARGER_THAN_ANY_DEVICE_BYTES (1024 * GIB)

static bool knows_room(const struct failure_scene *scene, const struct failure_space *space) {
    return space->total_bytes || scene->failure->has_free_bytes;
}

static bool request_exceeds_device(const struct failure_scene *scene, const struct failure_space *space) {
    uint64_t device_bytes = space->total_bytes ? space->total_bytes : space->offered_bytes;
    return scene->failure->size_bytes > (knows_room(scene, space) ? device_bytes : LARGER_THAN_ANY_DEVICE_BYTES);
}

/* The job has held more than it can have now, so somebody else has taken it since. */
static bool room_has_shrunk(const struct failure_scene *scene, const struct failure_space *space) {
    return space->others_bytes > USUAL_OVERHEAD_BYTES &&
           scene_highest_before(scene, scene->failure->time_ns) > space->offered_bytes;
}

/* Growth is the cause if the step would have fitted without it, and neither larger tensors nor holes weigh more. */
static bool is_growth(const struct failure_evidence *evidence) {
    uint64_t grown_bytes = evidence->change.growth.bytes;
    if (!grown_bytes || grown_bytes < evidence->change.excess.bytes)
        return false;
    if (evidence->need.bytes > evidence->space.usable_bytes)
        return grown_bytes >= evidence->need.bytes - evidence->space.usable_bytes;
    return grown_bytes > evidence->space.idle_bytes;
}

/* How far memory has risen in a climb whose top the job has never seen; else 0. */
static uint64_t unseen_climb_bytes(const struct failure_scene *scene, const struct failure_need *need) {
    const struct failure *failure = scene->failure;
    /* A backward pass frees as it goes, so one that is below the forward pass's top is on its way down. */
    bool may_be_past_top = !scene->steps.count || scene->phase == JOB_BACKWARD;
    int64_t start_ns = scene->steps.count ? scene_step_start(scene) : INT64_MAX;
    if (need->bytes <= scene_highest_before(scene, may_be_past_top ? failure->time_ns : start_ns))
        return 0;
    uint64_t bytes = scene->phase != JOB_BETWEEN_PHASES ? need->bytes - failure->live_bytes : 0;
    vec_each (tensor, &scene->live) {
        bool is_of_same_line = scene->line_of_stack[tensor->block->stack] == scene->line_of_stack[failure->stack];
        if (tensor->block->born_ns >= start_ns || (!scene->steps.count && is_of_same_line))
            bytes += tensor->block->size_bytes;
    }
    return bytes;
}

/* The top of the largest earlier step, if all that it added had grown as the failed step's tensors have. */
static uint64_t guess_top(const struct failure_scene *scene, const struct failure_excess *excess, uint64_t top_bytes) {
    uint64_t base_bytes = 0;
    vec_each (tensor, &scene->live)
        if (tensor->block->born_ns < scene_step_start(scene))
            base_bytes += tensor->block->size_bytes;
    double added_bytes = (double)(top_bytes - LESSER(base_bytes, top_bytes));
    double scaled_bytes = added_bytes * (double)excess->size_bytes / (double)excess->earlier_bytes;
    return base_bytes + (uint64_t)LESSER(scaled_bytes, (double)(INT64_MAX / 4));
}

/* How much more than the need there must be room for, before it is likely that the job would have gone on: half as much
 * as memory has climbed. Where earlier steps show the way, only the climb beyond their top counts. */
static uint64_t margin_bytes(const struct failure_scene *scene, const struct failure_evidence *evidence,
                             uint64_t earlier_bytes, uint64_t guessed_bytes) {
    const struct failure_need *need = &evidence->need;
    const struct failure_excess *excess = &evidence->change.excess;
    if (!need->covers_whole_step && (scene->finished_steps < 2 || !excess->bytes))
        return unseen_climb_bytes(scene, need) / 2;
    uint64_t top_bytes = GREATER(need->bytes, guessed_bytes);
    return top_bytes - need->bytes + (top_bytes - LESSER(earlier_bytes, top_bytes)) / 2;
}

/* Every allocator has some holes. If memory was still climbing they would only have put the failure off, unless they
 * leave that margin, hold as much as the climb, or are a large part of the device. Nor are they to blame for a step
 * whose larger tensors would not have fitted in any case. */
static bool holes_are_to_blame(const struct failure_scene *scene, const struct failure_evidence *evidence) {
    const struct failure_space *space = &evidence->space;
    const struct failure_excess *excess = &evidence->change.excess;
    uint64_t earlier_bytes = scene->steps.count ? scene_highest_before(scene, scene_step_start(scene)) : 0;
    uint64_t guessed_bytes = excess->bytes ? guess_top(scene, excess, earlier_bytes) : 0;
    if (!excess->is_only_the_request && guessed_bytes > space->usable_bytes)
        return false;
    uint64_t margin = margin_bytes(scene, evidence, earlier_bytes, guessed_bytes);
    if (space->usable_bytes - evidence->need.bytes >= margin || space->idle_bytes / 2 >= margin)
        return true;
    return evidence->need.basis != NEED_OF_REQUEST && space->idle_bytes > space->usable_bytes / 4;
}

/* Either they hold most of what was unused, or the rest would not have done. */
static bool private_pools_are_to_blame(const struct failure_scene *scene, const struct failure_evidence *evidence) {
    const struct failure_space *space = &evidence->space;
    uint64_t private_bytes = evidence->private_idle_bytes;
    bool is_the_difference =
        private_bytes > space->idle_bytes - private_bytes || evidence->need.bytes + private_bytes > space->usable_bytes;
    return is_the_difference && (private_bytes > space->usable_bytes / 10 || holes_are_to_blame(scene, evidence));
}

/* A context and a few libraries' buffers are on every device, and are not to blame. */
static bool outsiders_are_to_blame(const struct failure_evidence *evidence) {
    const struct failure_space *space = &evidence->space;
    uint64_t outside_bytes = space->others_bytes + space->bypassing_bytes;
    return outside_bytes > GREATER(USUAL_OVERHEAD_BYTES, space->total_bytes / 10) &&
           evidence->need.bytes <= space->usable_bytes + outside_bytes;
}

enum failure_cause verdict_choose_cause(const struct failure_scene *scene, const struct failure_evidence *evidence) {
    const struct failure *failure = scene->failure;
    const struct failure_space *space = &evidence->space;
    const struct failure_excess *excess = &evidence->change.excess;
    bool would_fit = evidence->need.bytes <= space->usable_bytes;

    if (request_exceeds_device(scene, space)) {
        /* Where the limit is the whole device, a request just over it was meant to be as large as is allowed. */
        if (failure->limit_bytes >= space->total_bytes && failure->size_bytes / 2 < failure->limit_bytes)
            return CAUSE_ALLOCATION_LIMIT;
        return excess->bytes && !excess->is_only_the_request ? CAUSE_LARGER_INPUT : CAUSE_ABSURD_REQUEST;
    }
    if (failure->limit_bytes && failure->size_bytes > failure->limit_bytes)
        return CAUSE_ALLOCATION_LIMIT;
    if ((space->device_had_room && !space->is_limited) || (!failure->size_bytes && would_fit))
        return CAUSE_UNKNOWN;
    if (!would_fit && !space->is_limited && room_has_shrunk(scene, space) && evidence->need.bytes <= space->total_bytes)
        return CAUSE_OTHER_PROCESS;
    if (is_growth(evidence))
        return CAUSE_GROWTH;
    if (would_fit && private_pools_are_to_blame(scene, evidence))
        return CAUSE_PRIVATE_POOL;
    if (would_fit && holes_are_to_blame(scene, evidence))
        return CAUSE_FRAGMENTATION;
    if (space->is_limited && evidence->need.bytes <= space->offered_bytes)
        return CAUSE_PROCESS_LIMIT;
    if (!space->is_limited && outsiders_are_to_blame(evidence))
        return space->bypassing_bytes > space->others_bytes ? CAUSE_OUTSIDE_ALLOCATOR : CAUSE_OTHER_PROCESS;
    return excess->bytes ? CAUSE_LARGER_INPUT : CAUSE_TOO_LARGE;
}

enum failure_verdict verdict_of_cause(enum failure_cause cause) {
    switch (cause) {
    case CAUSE_TOO_LARGE:
    case CAUSE_GROWTH:
    case CAUSE_ABSURD_REQUEST:
    case CAUSE_LARGER_INPUT:
        return VERDICT_FULL;
    case CAUSE_PRIVATE_POOL:
    case CAUSE_FRAGMENTATION:
        return VERDICT_FRAGMENTED;
    case CAUSE_OTHER_PROCESS:
    case CAUSE_OUTSIDE_ALLOCATOR:
        return VERDICT_OUTSIDE;
    default:
        return VERDICT_UNKNOWN;
    }
}

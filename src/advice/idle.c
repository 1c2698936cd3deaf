#include "advice/idle.h"

#include "analysis/findings/idle_tensors.h"

const struct finding *idle_finding(const struct run *run, enum waiting_cause cause) {
    vec_each (finding, run->findings)
        if (finding->kind == FINDING_WAITING && finding->waiting.cause == cause)
            return finding;
    return NULL;
}

/* Adds to a map from a block's time of birth to 1 + the tick from which it was idle. */
static void judge_blocks(const struct run *run, struct idle_judge *judge, struct idle_tensors tensors,
                         enum waiting_cause cause, struct map *since) {
    idle_tensors_judge(judge, &tensors, cause);
    vec_each (tensor, &tensors)
        if (tensor->idle_since_ns != NEVER_IDLE)
            map_put(since, (uint64_t)tensor->block->born_ns, 1 + run_tick_at(run, tensor->idle_since_ns));
}

static struct map judge_run(const struct run *run, struct idle_judge *judge, enum waiting_cause cause) {
    const struct device *device = run->subject->device;
    struct map since = {0};
    struct idle_tensors tensors = idle_tensors_of(judge, device->blocks.items, device->blocks.count);
    tensors.is_history = true;
    judge_blocks(run, judge, tensors, cause, &since);
    const struct failure *failure = run->failure ? run->failure->failure : NULL;
    if (failure && failure->has_state && failure->block_count) {
        tensors = idle_tensors_of(judge, device->failure_blocks.items + failure->first_block, failure->block_count);
        tensors.failure = failure;
        judge_blocks(run, judge, tensors, cause, &since);
    }
    return since;
}

struct idle_ticks idle_ticks_of(const struct run *run, enum waiting_cause cause) {
    const struct subject *subject = run->subject;
    struct idle_ticks idle = {.finding = idle_finding(run, cause)};
    if (!run->has_facts || subject->profile->is_cut_to_window)
        return idle;
    struct idle_judge judge = idle_judge_of(subject);
    struct map by_birth = judge_run(run, &judge, cause);
    tick *since = arena_array(subject->arena, tick, run->tensors.count + 1);
    for (size_t i = 0; i < run->tensors.count; i++) {
        const struct tensor *tensor = &run->tensors.items[i];
        uint64_t found = map_get(&by_birth, (uint64_t)tensor->block->born_ns);
        since[i] = found ? found - 1 : TICK_NEVER;
        /* A copy is idle as long after its birth as the tensor that it repeats. */
        if (found && tensor->copy)
            since[i] += tensor->born - tick_of_event(tensor->block->alloc_event);
        if (since[i] < tensor->freed && (!idle.largest || tensor->bytes > idle.largest->bytes))
            idle.largest = tensor;
    }
    map_free(&by_birth);
    idle.since = since;
    text_id keeper = idle.largest ? judge.origin_of_stack[idle.largest->block->stack]->keeper : 0;
    if (idle.finding)
        keeper = idle.finding->waiting.keeper;
    idle.holder = keeper ? profile_text(subject->profile, keeper) : NULL;
    return idle;
}

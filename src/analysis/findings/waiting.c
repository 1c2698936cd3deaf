/* Memory that is still taken although the program has no more use for it, and what the peak would lose without it. */
#include "analysis/findings/finding.h"
#include "analysis/findings/idle_tensors.h"
#include "analysis/usage/keepers.h"
#include "base/numbers.h"
#include "profile/coverage.h"
#include "profile/history.h"

#define LEAST_SAVING (16 * MIB)
enum {
    LEAST_SAVING_PERCENT = 5,
    /* A host that is a buffer or two ahead of its device is only keeping it busy. */
    LEAST_QUEUED_BLOCKS = 4,
};

static bool is_real_part(uint64_t bytes, uint64_t level_bytes) {
    return bytes >= LEAST_SAVING && bytes >= level_bytes / 100 * LEAST_SAVING_PERCENT;
}

static struct finding finding_of(enum waiting_cause cause) {
    return (struct finding){.kind = FINDING_WAITING, .site = NO_SITE, .waiting = {.cause = cause}};
}

/* ---- Waits whose cost is known exactly ---- */

/* PyTorch's snapshots count a block until its free completes, and say when that was asked for. */
static struct device_wait replay_streams(const struct subject *subject) {
    const struct device *device = subject->device;
    struct device_wait wait = {0};
    struct level level = level_at_start(device);
    bool *is_waiting = xcalloc(device->blocks.count + 1, sizeof *is_waiting);
    uint64_t bytes = 0, blocks = 0, largest_bytes = 0;
    stack_id largest_stack = 0;
    wait.cost.highest_with_bytes = wait.cost.highest_without_bytes = level.live_bytes;
    vec_each (event, &device->events) {
        level_apply(&level, device, event);
        if (event->kind == EVENT_FREE_REQUESTED && !is_waiting[event->subject]) {
            const struct block *block = &device->blocks.items[event->subject];
            if (!blocks || block->size_bytes > largest_bytes) {
                largest_bytes = block->size_bytes;
                largest_stack = block->stack;
            }
            is_waiting[event->subject] = true;
            bytes += block->size_bytes;
            blocks++;
        } else if (event->kind == EVENT_FREE && is_waiting[event->subject]) {
            bytes -= device->blocks.items[event->subject].size_bytes;
            blocks--;
        } else if (event->kind == EVENT_ALLOC) {
            wait.cost.highest_without_bytes = GREATER(wait.cost.highest_without_bytes, level.live_bytes - bytes);
            if (level.live_bytes > wait.cost.highest_with_bytes) {
                wait.cost.highest_with_bytes = level.live_bytes;
                wait.cost.bytes_at_peak = bytes;
                wait.cost.blocks_at_peak = blocks;
                wait.stack = largest_stack;
            }
        }
    }
    free(is_waiting);
    return wait;
}

static text_id keeper_of_stack(const struct device *device, stack_id stack) {
    vec_each (holder, &device->holders)
        if (holder->stack == stack)
            return holder->keeper;
    return 0;
}

/* False if the waits cost too little. */
static bool weigh_wait(const struct subject *subject, const struct device_wait *wait, struct finding *finding) {
    const struct device *device = subject->device;
    const struct wait_cost *cost = &wait->cost;
    struct waiting_facts *facts = &finding->waiting;
    uint64_t failed_bytes = device->failures.count ? vec_last(&device->failures)->live_bytes : 0;
    facts->is_at_failure = failed_bytes && is_real_part(cost->bytes_at_failure, failed_bytes);
    if (facts->is_at_failure) {
        facts->level_bytes = failed_bytes + (facts->cause == WAITING_FOR_STREAM ? cost->bytes_at_failure : 0);
        facts->waiting_bytes = cost->bytes_at_failure;
        facts->waiting_blocks = cost->blocks_at_failure;
        finding->bytes = cost->bytes_at_failure;
    } else {
        uint64_t after_bytes = cost->highest_without_bytes;
        /* An optimizer needs its gradients, even if it was not seen how they were filled. */
        if (facts->cause == WAITING_ZEROED)
            after_bytes = GREATER(after_bytes, device->figures.phase_peak_bytes[JOB_OPTIMIZER]);
        facts->level_bytes = cost->highest_with_bytes;
        facts->waiting_bytes = cost->bytes_at_peak;
        facts->waiting_blocks = cost->blocks_at_peak;
        finding->bytes = facts->level_bytes - LESSER(after_bytes, facts->level_bytes);
    }
    if (facts->cause == WAITING_ZEROED)
        facts->keeper = keeper_of_stack(device, wait->stack);
    else if (facts->waiting_blocks < LEAST_QUEUED_BLOCKS)
        return false;
    else if (wait->stack)
        finding->site = subject_site(subject, wait->stack);
    return is_real_part(finding->bytes, facts->level_bytes);
}

/* Blocks that wait for a stream are reserved and not in use, and one cause is one finding. */
static void replace_reserved_finding(struct findings *findings, uint64_t saved_bytes) {
    size_t kept = 0;
    vec_each (finding, findings)
        if (finding->kind != FINDING_RESERVED || saved_bytes < finding->bytes / 2)
            findings->items[kept++] = *finding;
    findings->count = kept;
}

static void find_exact_waits(const struct subject *subject, struct findings *findings) {
    static const enum waiting_cause causes[WAIT_KINDS] = {
        [WAIT_QUEUED] = WAITING_FOR_QUEUE, [WAIT_STREAM] = WAITING_FOR_STREAM, [WAIT_ZEROED] = WAITING_ZEROED};
    for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
        struct device_wait wait = subject->device->waits[kind];
        if (kind == WAIT_STREAM && !wait.cost.highest_with_bytes)
            wait = replay_streams(subject);
        struct finding finding = finding_of(causes[kind]);
        if (!weigh_wait(subject, &wait, &finding))
            continue;
        if (kind == WAIT_STREAM)
            replace_reserved_finding(findings, finding.bytes);
        vec_push(findings, finding);
    }
}

/* ---- One cause is one finding ---- */

bool waiting_explains_pile(const struct subject *subject, site_id site, uint64_t bytes) {
    const struct device_wait *queued = &subject->device->waits[WAIT_QUEUED];
    uint64_t queued_bytes = GREATER(queued->cost.bytes_at_peak, queued->cost.bytes_at_failure);
    return queued_bytes > bytes / 2 && subject_site(subject, queued->stack) == site;
}

/* ---- Tensors that were seen to be idle ---- */

static text_id keeper_in_walk(const struct subject *subject, const struct walk *walk, const struct block *block) {
    for (size_t i = 0; walk && i < walk->block_count; i++) {
        const struct kept_block *kept = &subject->device->kept_blocks.items[walk->first_block + i];
        if (kept->born_ns == block->born_ns)
            return kept->keeper;
    }
    return 0;
}

static text_id keeper_of(const struct idle_judge *judge, const struct idle_tensors *tensors, const struct block *block,
                         enum waiting_cause cause) {
    const struct subject *subject = judge->subject;
    text_id keeper = tensors->failure ? keeper_in_walk(subject, walk_at_last_failure(subject->device), block) : 0;
    if (!keeper)
        keeper = judge->origin_of_stack[block->stack]->keeper;
    /* The stack's other tensors may be kept by something else. */
    if (cause == WAITING_GRAPH && !strstr(profile_text(subject->profile, keeper), KEEPER_IS_GRAPH))
        return 0;
    return keeper;
}

/* Adds up the tensors that were idle at a moment. False if they are too few, or if they are part of a leak. */
static bool gather(struct idle_judge *judge, struct idle_tensors *tensors, int64_t time_ns,
                   const struct findings *findings, struct finding *finding) {
    const struct subject *subject = judge->subject;
    struct waiting_facts *facts = &finding->waiting;
    idle_tensors_judge(judge, tensors, facts->cause);
    uint64_t *bytes_of_site = xcalloc(sites_count(subject->sites), sizeof *bytes_of_site);
    const struct block *largest = NULL;
    vec_each (tensor, tensors) {
        if (tensor->idle_since_ns > time_ns)
            continue;
        const struct block *block = tensor->block;
        site_id site = subject_site(subject, block->stack);
        bytes_of_site[site] += block->size_bytes;
        if (finding->site == NO_SITE || bytes_of_site[site] > bytes_of_site[finding->site])
            finding->site = site;
        if (!largest || block->size_bytes > largest->size_bytes)
            largest = block;
        facts->waiting_bytes += block->size_bytes;
        facts->waiting_blocks++;
    }
    free(bytes_of_site);
    if (!largest || findings_have_leak_at(findings, finding->site) ||
        !is_real_part(facts->waiting_bytes, facts->level_bytes))
        return false;
    facts->keeper = keeper_of(judge, tensors, largest, facts->cause);
    /* No walk may have met the largest, and any part of a graph has the same holder. */
    vec_each (tensor, tensors)
        if (!facts->keeper && facts->cause == WAITING_GRAPH && tensor->idle_since_ns <= time_ns &&
            strstr(profile_text(subject->profile, tensor->origin->keeper), KEEPER_IS_GRAPH))
            facts->keeper = tensor->origin->keeper;
    facts->is_through_backward = facts->cause == WAITING_OUTPUTS && idle_through_backward(judge, largest);
    facts->is_in_eval_mode =
        facts->cause == WAITING_GRAPH && tensors->failure && idle_graph_is_presumed(judge, largest);
    finding->bytes = facts->waiting_bytes;
    return true;
}

/* The highest that the history would have reached, had each tensor been freed as it became idle. */
static uint64_t replay_without(struct idle_judge *judge, enum waiting_cause cause) {
    const struct subject *subject = judge->subject;
    const struct device *device = subject->device;
    struct idle_tensors tensors = idle_tensors_of(judge, device->blocks.items, device->blocks.count);
    tensors.is_history = true;
    idle_tensors_judge(judge, &tensors, cause);

    uint64_t *becomes_idle = xcalloc(device->events.count + 1, sizeof *becomes_idle);
    uint64_t *leaves = xcalloc(device->events.count + 1, sizeof *leaves);
    vec_each (tensor, &tensors) {
        if (tensor->idle_since_ns == NEVER_IDLE)
            continue;
        size_t first = history_events_until(device, GREATER(tensor->idle_since_ns, 0) - 1);
        size_t end = LESSER(tensor->block->free_event, device->events.count);
        if (first < end) {
            becomes_idle[first] += tensor->block->size_bytes;
            leaves[end] += tensor->block->size_bytes;
        }
    }
    struct level level = level_at_start(device);
    uint64_t idle_bytes = 0, highest_bytes = 0;
    size_t first_counted = history_events_before_reset(subject->profile, device);
    for (size_t i = 0; i < device->events.count; i++) {
        level_apply(&level, device, &device->events.items[i]);
        idle_bytes = idle_bytes + becomes_idle[i] - leaves[i];
        if (i >= first_counted && device->events.items[i].kind == EVENT_ALLOC)
            highest_bytes = GREATER(highest_bytes, level.live_bytes - LESSER(idle_bytes, level.live_bytes));
    }
    free(becomes_idle);
    free(leaves);
    return highest_bytes;
}

/* The peaks of the phases outlast the ring. These are the ones in which such tensors do not wait. */
static uint64_t peak_of_other_phases(const struct figures *figures, const struct waiting_facts *facts) {
    uint64_t backward_bytes = figures->phase_peak_bytes[JOB_BACKWARD];
    uint64_t highest_bytes = GREATER(backward_bytes, figures->phase_peak_bytes[JOB_OPTIMIZER]);
    if (facts->cause == WAITING_GRAPH)
        return highest_bytes;
    /* Outputs that are there at the peak of one of these phases have outlived the next step's forward pass too. */
    if (facts->cause == WAITING_OUTPUTS && !facts->is_through_backward && highest_bytes < figures->peak_bytes)
        return highest_bytes;
    return 0;
}

static bool weigh_at_peak(struct idle_judge *judge, struct idle_tensors *tensors, const struct findings *findings,
                          struct finding *finding) {
    const struct subject *subject = judge->subject;
    const struct figures *figures = &subject->device->figures;
    struct waiting_facts *facts = &finding->waiting;
    facts->level_bytes = figures->peak_bytes;
    if (!gather(judge, tensors, figures->peak_ns, findings, finding))
        return false;
    uint64_t after_bytes = replay_without(judge, facts->cause);
    facts->is_upper_bound = coverage_lacks_history(subject->profile) || subject->profile->pauses.count;
    if (facts->is_upper_bound)
        after_bytes = GREATER(after_bytes, peak_of_other_phases(figures, facts));
    finding->bytes = LESSER(finding->bytes, figures->peak_bytes - LESSER(after_bytes, figures->peak_bytes));
    return is_real_part(finding->bytes, figures->peak_bytes);
}

static struct idle_tensors tensors_at_last_failure(const struct idle_judge *judge) {
    const struct device *device = judge->subject->device;
    const struct failure *failure = device->failures.count ? vec_last(&device->failures) : NULL;
    if (!failure || !failure->has_state || !failure->block_count)
        return (struct idle_tensors){0};
    struct idle_tensors tensors =
        idle_tensors_of(judge, device->failure_blocks.items + failure->first_block, failure->block_count);
    tensors.failure = failure;
    return tensors;
}

/* A failure matters more than a peak. */
static bool find_cause(struct idle_judge *judge, struct idle_tensors *at_failure, struct idle_tensors *at_peak,
                       enum waiting_cause cause, struct findings *findings) {
    struct finding finding = finding_of(cause);
    bool is_found = false;
    if (at_failure->failure) {
        finding.waiting.is_at_failure = true;
        finding.waiting.level_bytes = at_failure->failure->live_bytes;
        is_found = gather(judge, at_failure, at_failure->failure->time_ns, findings, &finding);
    }
    if (!is_found) {
        finding = finding_of(cause);
        is_found = weigh_at_peak(judge, at_peak, findings, &finding);
    }
    if (is_found)
        vec_push(findings, finding);
    return is_found;
}

static void find_idle_tensors(const struct subject *subject, struct findings *findings) {
    const struct device *device = subject->device;
    struct idle_judge judge = idle_judge_of(subject);
    struct idle_tensors at_failure = tensors_at_last_failure(&judge);
    struct idle_tensors at_peak = idle_tensors_of(&judge, device->peak_blocks.items, device->peak_blocks.count);
    find_cause(&judge, &at_failure, &at_peak, WAITING_GARBAGE, findings);
    find_cause(&judge, &at_failure, &at_peak, WAITING_CHECKPOINT, findings);
    find_cause(&judge, &at_failure, &at_peak, WAITING_MODEL, findings);
    /* The variable that keeps a step's outputs keeps its graph too, and the graph is the larger mistake. */
    if (!find_cause(&judge, &at_failure, &at_peak, WAITING_GRAPH, findings))
        find_cause(&judge, &at_failure, &at_peak, WAITING_OUTPUTS, findings);
}

/* It runs after the finders of leaks and of reserved memory, whose findings it looks at. */
bool find_waiting(const struct subject *subject, struct findings *findings) {
    /* The figures of a window are worked out anew, and what the recorder knew of the whole run does not fit them. */
    if (subject->profile->is_cut_to_window)
        return false;
    find_exact_waits(subject, findings);
    if (subject->device->peak_blocks.count)
        find_idle_tensors(subject, findings);
    return true;
}

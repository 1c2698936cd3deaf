/* Gathers the sites at which memory piles up into one finding for each cause. */
#include <math.h>
#include <string.h>

#include "analysis/findings/finding.h"
#include "analysis/usage/keepers.h"
#include "base/buffer.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/history.h"

#define LEAST_LEAK (256 * KIB)
/* Below this rate a job is keeping a number or two from each step, which matters only once it is a part of the peak. */
#define LEAST_RATE (2 * KIB)
enum { SLOW_LEAK_PERCENT = 1, GIVEN_BACK_PERCENT = 10, MOST_CAUSES = 64 };

/* A gradient, and the three averages of AMSGrad. */
enum { MOST_TENSORS_FOR_PARAMETER = 4 };

#define GRAPH_OF "the graph of `"
#define GRADIENTS_OF "the gradients of `"

/* The piles that have one holder; or that grow in step with each other, and have none or belong to one object. */
struct cause {
    struct piles piles;
    const char *owner;  /* the holder's variable, be it the tensors' or their graph's */
    const char *holder; /* of the largest pile that has one */
    uint64_t graph_bytes;
};

struct causes {
    struct cause *items;
    size_t count, capacity;
};

/* `outputs` for "the graph of `outputs[*].loss`", and for "outputs[*].logits". All garbage has one owner. */
static const char *owner_of(const char *path, struct arena *arena) {
    if (text_starts(path, KEEPER_IS_GARBAGE))
        return KEEPER_IS_GARBAGE;
    if (text_starts(path, GRAPH_OF))
        path += strlen(GRAPH_OF);
    return arena_format(arena, "%.*s", (int)strcspn(path, "[`"), path);
}

static bool grow_in_step(const struct pile *one, const struct pile *other) {
    bool overlap = one->first_ns <= other->last_ns && other->first_ns <= one->last_ns;
    return overlap && one->step_kind == other->step_kind && one->is_per_second == other->is_per_second &&
           fabs(one->steps - other->steps) <= 2 + one->steps / 4;
}

/* As `metric.preds` and `metric.target` are. */
static bool are_of_one_object(const char *one, const char *other) {
    const char *dot = strrchr(one, '.');
    return dot && strncmp(one, other, (size_t)(dot + 1 - one)) == 0 && !strchr(other + (dot + 1 - one), '.');
}

static struct cause *cause_for(struct causes *causes, const struct pile *pile, const char *owner) {
    vec_each (cause, causes)
        if (owner && cause->owner && text_is(owner, cause->owner))
            return cause;
    vec_each (cause, causes)
        if ((!owner || !cause->owner || are_of_one_object(owner, cause->owner)) &&
            grow_in_step(cause->piles.items, pile))
            return cause;
    if (causes->count < MOST_CAUSES)
        vec_push(causes, (struct cause){0});
    return vec_last(causes);
}

/* At the peak. A file with no roles has them in what its modules allocated as they were built. */
static uint64_t parameter_bytes(const struct subject *subject) {
    uint64_t recorded_bytes = 0, built_bytes = 0;
    vec_each (block, &subject->device->peak_blocks)
        if (block->use == USE_PARAMETER)
            recorded_bytes += block->size_bytes;
    vec_each (holder, &subject->device->holders)
        if (subject_has_training_frames(subject) && (subject->phases.traits[holder->stack] & IN_MODULE_SETUP))
            built_bytes += holder->peak_bytes;
    return recorded_bytes ? recorded_bytes : built_bytes;
}

static bool is_models_own_state(const struct pile *pile) {
    const char *holder = pile->holder;
    return pile->is_of_training_state && (!holder || strstr(holder, ".state[") || text_starts(holder, GRADIENTS_OF));
}

/* A job that unfreezes one layer after another gains gradients and optimizer state, but its model bounds them. */
static bool model_bounds_its_state(const struct subject *subject, const struct piles *piles) {
    uint64_t state_bytes = 0;
    vec_each (pile, piles) {
        if (pile->is_of_parameters)
            return false;
        if (is_models_own_state(pile))
            state_bytes += pile->last_bytes;
    }
    return state_bytes / MOST_TENSORS_FOR_PARAMETER <= parameter_bytes(subject);
}

static int by_bytes(const void *left, const void *right) {
    const struct pile *a = left, *b = right;
    return a->last_bytes != b->last_bytes ? ORDER(b->last_bytes, a->last_bytes) : ORDER(a->site, b->site);
}

static struct causes gather_causes(const struct subject *subject, struct piles *piles) {
    struct causes causes = {0};
    vec_sort(piles, by_bytes);
    vec_each (pile, piles)
        pile->holder = keeper_of_pile(subject, pile->site, pile->first_ns, pile->is_one_buffer);
    bool is_state_bounded = model_bounds_its_state(subject, piles);
    vec_each (pile, piles) {
        if (is_state_bounded && is_models_own_state(pile))
            continue;
        const char *holder = pile->holder;
        const char *owner = holder ? owner_of(holder, subject->arena) : NULL;
        struct cause *cause = cause_for(&causes, pile, owner);
        vec_push(&cause->piles, *pile);
        if (!cause->holder) {
            cause->holder = holder;
            cause->owner = owner;
        }
        if (holder ? text_starts(holder, GRAPH_OF) : pile->is_saved)
            cause->graph_bytes += pile->last_bytes;
    }
    return causes;
}

/* ---- Whether a cause is a leak ---- */

/* What a history shows of the second half of a pile's growth. */
struct second_half {
    double older_freed_bytes; /* of blocks from before the pile began */
    double allocated_bytes;
};

static struct second_half look_at_second_half(const struct device *device, const struct pile *pile) {
    size_t first = history_events_until(device, pile->first_ns), last = history_events_until(device, pile->last_ns);
    struct second_half half = {0};
    for (size_t at = (first + last) / 2; at < last; at++) {
        const struct event *event = &device->events.items[at];
        if (event->kind != EVENT_ALLOC && event->kind != EVENT_FREE)
            continue;
        const struct block *block = &device->blocks.items[event->subject];
        if (event->kind == EVENT_ALLOC)
            half.allocated_bytes += (double)block->size_bytes;
        else if (block_is_live(block, first))
            half.older_freed_bytes += (double)block->size_bytes;
    }
    return half;
}

enum judgement { IS_NO_LEAK, IS_LEAK, CANNOT_TELL };

static enum judgement judge(const struct subject *subject, const struct loop_steps *steps,
                            const struct leak_facts *facts) {
    const struct pile *largest = facts->piles.items;
    uint64_t peak_percent = subject->device->figures.peak_bytes / 100;
    bool is_slight = facts->rate_bytes < LEAST_RATE && facts->last_bytes < peak_percent * SLOW_LEAK_PERCENT;
    if (facts->last_bytes < LEAST_LEAK || is_slight)
        return IS_NO_LEAK;
    if (waiting_explains_pile(subject, largest->site, largest->last_bytes))
        return IS_NO_LEAK;
    if (largest->end == PILE_WAS_GIVEN_BACK && facts->last_bytes < peak_percent * GIVEN_BACK_PERCENT)
        return IS_NO_LEAK;
    if (largest->end == PILE_WAS_KEPT_FOR_LATER && !facts->is_of_graphs)
        return IS_NO_LEAK;
    /* With no steps to go by, one call may be building it. What is sure is the cache that it leaves behind. */
    const struct figures *figures = &subject->device->figures;
    uint64_t unused_bytes = figures->peak_reserved_bytes - LESSER(figures->peak_bytes, figures->peak_reserved_bytes);
    if (largest->is_one_buffer && !largest->has_steps && cache_dwarfs_leak(unused_bytes, facts->last_bytes))
        return CANNOT_TELL;
    if (largest->is_per_second || largest->first_ns < subject->profile->history_start_ns)
        return IS_LEAK;
    struct second_half half = look_at_second_half(subject->device, largest);
    double gained_bytes = (double)facts->rate_bytes * largest->steps / 2;
    /* The new blocks only take the place of older ones, as in a queue that was full before the file begins. */
    if (half.older_freed_bytes >= gained_bytes * 3 / 4)
        return IS_NO_LEAK;
    /* A layer keeps much of what it allocates for the backward pass, and a whole call of a model keeps little. */
    bool may_be_layers = largest->has_steps && steps->are_guessed;
    return may_be_layers && gained_bytes > half.allocated_bytes / 4 ? CANNOT_TELL : IS_LEAK;
}

/* ---- Its holders ---- */

/* A real share is this part of the leak, and more than the last steps' own variables could hold. */
enum { LEAST_SHARE_PERCENT = 5, LEAST_SHARE_STEPS = 2 };

static int by_share(const void *left, const void *right) {
    const struct leak_share *a = left, *b = right;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : strcmp(a->holder, b->holder);
}

/* A walk saw the piles at another size, so each is divided in the proportions that the walk found. */
static struct leak_shares find_shares(const struct subject *subject, const struct leak_facts *facts) {
    VEC(struct leak_share) all = {0};
    struct map places = {0};
    vec_each (pile, &facts->piles) {
        struct keepers keepers = keepers_of_pile(subject, pile->site, pile->first_ns, pile->is_one_buffer);
        vec_each (keeper, &keepers) {
            const char *owner = owner_of(keeper->path, subject->arena);
            uint64_t key = hash_bytes(owner, strlen(owner)) | 1;
            if (!map_get(&places, key)) {
                vec_push(&all, (struct leak_share){keeper->path});
                map_put(&places, key, all.count);
            }
            double part = (double)keeper->bytes / (double)GREATER(keepers.found_bytes, 1);
            all.items[map_get(&places, key) - 1].bytes += (uint64_t)((double)pile->last_bytes * part);
        }
    }
    struct leak_shares shares = {arena_array(subject->arena, struct leak_share, all.count + 1)};
    uint64_t least_bytes =
        GREATER(facts->last_bytes / 100 * LEAST_SHARE_PERCENT, LEAST_SHARE_STEPS * facts->rate_bytes);
    vec_each (share, &all)
        if (share == all.items || share->bytes > least_bytes)
            shares.items[shares.count++] = *share;
    vec_sort(&shares, by_share);
    vec_free(&all);
    map_free(&places);
    return shares;
}

const char *leak_name_holders(const struct leak_facts *leak, struct arena *arena) {
    if (leak->shares.count < 2)
        return leak->holder;
    struct buffer names = {0};
    vec_each (share, &leak->shares) {
        if (names.count)
            buffer_text(&names, share == vec_last(&leak->shares) ? " and " : ", ");
        buffer_format(&names, "%s (%s)", share->holder, units_bytes(share->bytes).text);
    }
    const char *text = arena_format(arena, "%s", buffer_string(&names));
    vec_free(&names);
    return text;
}

/* ---- The finding ---- */

/* The most that was live in the last steps of the growth. An earlier spike has gone back to the cache, and is free. */
static uint64_t level_at_top(const struct subject *subject, const struct pile *pile) {
    const struct device *device = subject->device;
    int64_t since_ns = pile->last_ns - (pile->last_ns - pile->first_ns) / 2;
    if (device->figures.peak_ns >= since_ns)
        return device->figures.peak_bytes;
    struct level level = level_at_start(device);
    uint64_t highest_bytes = device->figures.live_bytes;
    vec_each (event, &device->events) {
        level_apply(&level, device, event);
        if (event->time_ns >= since_ns)
            highest_bytes = GREATER(highest_bytes, level.live_bytes);
    }
    size_t bucket = device->outline_ns ? (size_t)(pile->last_ns / device->outline_ns) : SIZE_MAX;
    if (pile->last_ns < subject->profile->history_start_ns && bucket < device->outline.count)
        highest_bytes = GREATER(highest_bytes, device->outline.items[bucket].highest_bytes);
    return highest_bytes;
}

static void estimate_time_left(const struct subject *subject, struct leak_facts *facts) {
    const struct device *device = subject->device;
    const struct pile *largest = facts->piles.items;
    if (device->failures.count && vec_last(&device->failures)->time_ns >= largest->first_ns)
        return;
    uint64_t taken_bytes = level_at_top(subject, largest) + figures_other_bytes(&device->figures);
    facts->knows_time_left = device->total_bytes > taken_bytes;
    if (facts->knows_time_left)
        facts->steps_left = (device->total_bytes - taken_bytes) / facts->rate_bytes;
}

static struct leak_facts facts_of(const struct subject *subject, const struct cause *cause) {
    struct leak_facts facts = {.holder = cause->holder, .piles.count = cause->piles.count};
    facts.piles.items = arena_copy(subject->arena, cause->piles.items, cause->piles.count * sizeof(struct pile));
    double rate_bytes = 0;
    vec_each (pile, &cause->piles) {
        rate_bytes += pile->step_bytes;
        facts.last_bytes += pile->last_bytes;
    }
    facts.rate_bytes = GREATER((uint64_t)llround(rate_bytes), 1);
    facts.first_bytes = (uint64_t)llround(GREATER((double)facts.last_bytes - rate_bytes * facts.piles.items->steps, 0));
    facts.is_of_graphs = cause->graph_bytes > facts.last_bytes / 2;
    return facts;
}

/* Whether the program went on to launch kernels in a loop, with all its memory taken. */
static bool works_after_allocating(const struct subject *subject) {
    int64_t last_ns = subject->profile->history_start_ns;
    vec_each (event, &subject->device->events)
        if (event->kind == EVENT_ALLOC)
            last_ns = event->time_ns;
    const struct launches *launches = subject_launches(subject);
    return launches->count - launches_by(launches, last_ns) >= LEAST_STEPS;
}

/* A program that neither allocates nor works in a loop may have been stopped before it came to one. */
static bool has_loop(const struct subject *subject, const struct loop_steps *steps) {
    const struct device *device = subject->device;
    if (steps->count >= LEAST_STEPS)
        return true;
    if (subject->steps.count || !piles_need_no_steps(subject))
        return false;
    vec_each (holder, &device->holders)
        if (holder->allocs >= LEAST_STEPS && holder->allocs > holder->live_blocks)
            return true;
    return works_after_allocating(subject);
}

static bool add_leaks(const struct subject *subject, struct findings *findings) {
    struct loop_steps steps;
    struct piles piles = piles_find(subject, &steps);
    piles_add_from_floors(subject, &piles);
    struct causes causes = gather_causes(subject, &piles);
    bool could_look = has_loop(subject, &steps), has_leak = false;
    vec_each (cause, &causes) {
        struct leak_facts facts = facts_of(subject, cause);
        enum judgement judgement = judge(subject, &steps, &facts);
        if (judgement == CANNOT_TELL)
            could_look = false;
        if (judgement == IS_LEAK) {
            has_leak = true;
            facts.shares = find_shares(subject, &facts);
            if (facts.shares.count > 1)
                facts.holder = facts.shares.items[0].holder;
            estimate_time_left(subject, &facts);
            vec_push(findings, (struct finding){.kind = FINDING_LEAK,
                                                .site = facts.piles.items[0].site,
                                                .bytes = facts.last_bytes,
                                                .leak = facts});
        }
        vec_free(&cause->piles);
    }
    vec_free(&causes);
    vec_free(&piles);
    return could_look || has_leak;
}

/* The finder of an out-of-memory error asks too. */
bool find_leaks(const struct subject *subject, struct findings *findings) {
    if (!subject->cache->leaks) {
        struct findings found = {0};
        struct findings *kept = arena_array(subject->arena, struct findings, 1);
        kept->could_not_look[FINDING_LEAK] = !add_leaks(subject, &found);
        kept->items = arena_copy(subject->arena, found.items, found.count * sizeof *found.items);
        kept->count = found.count;
        vec_free(&found);
        subject->cache->leaks = kept;
    }
    vec_each (leak, subject->cache->leaks)
        vec_push(findings, *leak);
    return !subject->cache->leaks->could_not_look[FINDING_LEAK];
}

#include "analysis/leaks/judge.h"

#include "base/numbers.h"
#include "profile/pools.h"

/* Growth has stopped once it has missed this many of its turns, and this part of the time that it lasted. */
enum { MISSED_TURNS = 2, IDLE_PARTS = 8 };

/* ---- What is gathered once ---- */

unsigned judge_traits(const struct pile_judge *judge, stack_id stack) {
    return subject_has_training_frames(judge->subject) ? judge->subject->phases.traits[stack] : 0;
}

static void add_uses(struct pile_judge *judge, const struct block *blocks, size_t count) {
    for (const struct block *block = blocks; count && block < blocks + count; block++) {
        struct site_uses *uses = &judge->uses[subject_site(judge->subject, block->stack)];
        uses->all_bytes += block->size_bytes;
        if (block->use < TENSOR_USES)
            uses->by_use[block->use] += block->size_bytes;
        judge->makes_inputs[block->stack] |= block->use == USE_INPUT;
        if (roles_are_recorded(judge->subject) && roles_of_block(judge->roles, block) == CATEGORY_KV_CACHE)
            uses->kv_cache_bytes += block->size_bytes;
        /* A capture cannot be on the default stream. */
        if (block->stream && pool_is_private(judge->subject->profile, block->pool))
            uses->captured_bytes += block->size_bytes;
    }
}

bool judge_is_mostly(const struct pile_judge *judge, site_id site, enum tensor_use use) {
    return judge->uses[site].by_use[use] > judge->uses[site].all_bytes / 2;
}

static void count_steps(struct pile_judge *judge) {
    const struct loop_steps *steps = judge->steps;
    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++) {
        size_t *counts = arena_array(judge->subject->arena, size_t, steps->count + 1);
        for (size_t i = 0; i < steps->count; i++)
            counts[i + 1] = counts[i] + (steps->items[i].kind == kind ? 1 : 0);
        judge->steps_of_kind[kind] = counts;
    }
    judge->generating_steps = arena_array(judge->subject->arena, size_t, steps->count + 1);
    for (size_t i = 0; i < steps->count; i++)
        judge->generating_steps[i + 1] = judge->generating_steps[i] + (steps->items[i].generates ? 1 : 0);
}

static void note_larger_work(struct pile_judge *judge, stack_id stack, int64_t time_ns) {
    struct larger_work *latest = judge->larger_work;
    bool is_work = (judge_traits(judge, stack) & IN_MODULE_CALL) || judge->makes_inputs[stack];
    if (!is_work || time_ns <= latest[1].time_ns)
        return;
    uint64_t origin = roles_origin_key(judge->roles, stack);
    if (origin == latest[0].origin) {
        latest[0].time_ns = GREATER(latest[0].time_ns, time_ns);
    } else if (time_ns > latest[0].time_ns) {
        latest[1] = latest[0];
        latest[0] = (struct larger_work){origin, time_ns};
    } else {
        latest[1] = (struct larger_work){origin, time_ns};
    }
}

static void gather_larger_work(struct pile_judge *judge) {
    judge->larger_work[0] = judge->larger_work[1] = (struct larger_work){.time_ns = -1};
    vec_each (holder, &judge->subject->device->holders)
        if (holder->earlier_largest_bytes)
            note_larger_work(judge, holder->stack, holder->largest_ns);
    vec_each (climb, &judge->climbs) {
        uint64_t most_blocks = 0;
        vec_each (record, climb) {
            if (record->blocks <= most_blocks)
                note_larger_work(judge, record->stack, record->time_ns);
            most_blocks = GREATER(most_blocks, record->blocks);
        }
    }
}

struct pile_judge judge_of(const struct subject *subject, const struct loop_steps *steps, struct climbs climbs) {
    const struct device *device = subject->device;
    struct pile_judge judge = {.subject = subject, .steps = steps, .climbs = climbs};
    struct roles roles = roles_of(subject);
    judge.roles = arena_copy(subject->arena, &roles, sizeof roles);
    judge.makes_inputs = arena_array(subject->arena, bool, subject->profile->stacks.all.count);
    judge.uses = xcalloc(sites_count(subject->sites), sizeof *judge.uses);
    add_uses(&judge, device->blocks.items, device->blocks.count);
    add_uses(&judge, device->peak_blocks.items, device->peak_blocks.count);
    add_uses(&judge, device->failure_blocks.items, device->failure_blocks.count);
    vec_each (holder, &device->holders)
        judge.uses[subject_site(subject, holder->stack)].bytes_at_end += holder->live_bytes;
    count_steps(&judge);
    gather_larger_work(&judge);
    return judge;
}

void judge_free(struct pile_judge *judge) {
    free(judge->uses);
}

/* ---- What both kinds of loop ask ---- */

bool judge_is_in_pass(const struct pile_judge *judge, const struct rise *rise) {
    return judge_traits(judge, rise->first->stack) & (IN_MODULE_CALL | IN_BACKWARD | IN_OPTIMIZER);
}

static bool grows_in_blocks(const struct rise *rise) {
    return rise->gained_blocks >= 2 && rise->gained_blocks >= rise->length / rise->gap / 2;
}

bool growth_has_stopped(double idle, double gap, double length) {
    return idle > MISSED_TURNS * gap && idle > length / IDLE_PARTS;
}

static bool is_of_parameters(const struct pile_judge *judge, const struct rise *rise) {
    return (judge_traits(judge, rise->first->stack) & IN_MODULE_SETUP) ||
           judge_is_mostly(judge, rise->leader->site, USE_PARAMETER);
}

static bool is_of_training_state(const struct pile_judge *judge, const struct rise *rise) {
    return (judge_traits(judge, rise->first->stack) & (IN_OPTIMIZER | IN_BACKWARD)) ||
           judge_is_mostly(judge, rise->leader->site, USE_OPTIMIZER_STATE);
}

struct pile judge_pile_of(const struct pile_judge *judge, const struct rise *rise) {
    const struct site_uses *uses = &judge->uses[rise->leader->site];
    return (struct pile){.site = rise->leader->site,
                         .stack = rise->first->stack,
                         .step_kind = STEP_MARKED,
                         .is_kv_cache = uses->kv_cache_bytes > uses->all_bytes / 2,
                         .is_one_buffer = !grows_in_blocks(rise),
                         .is_saved = judge_is_mostly(judge, rise->leader->site, USE_SAVED),
                         .was_freed = uses->bytes_at_end < rise->last_bytes / 2,
                         .is_of_parameters = is_of_parameters(judge, rise),
                         .is_of_training_state = is_of_training_state(judge, rise),
                         .first_ns = rise->first->time_ns,
                         .last_ns = rise->last->time_ns,
                         .last_bytes = rise->last_bytes};
}

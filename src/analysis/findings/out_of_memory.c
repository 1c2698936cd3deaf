/* The finding for a device's last failed allocation: its cause, from analysis/failure/, and what to blame for it. */
#include "analysis/findings/finding.h"
#include "analysis/findings/pins.h"
#include "analysis/findings/private_pools.h"
#include "analysis/usage/keepers.h"
#include "base/numbers.h"
#include "base/text.h"
#include "profile/coverage.h"
#include "profile/pools.h"

/* Memory that a few steps left is worth naming as growth if it is at least this part of what was live. */
enum { NOTABLE_GROWTH_PARTS = 20 };

/* Its `bytes` are 0 if there is none. */
static struct finding find_largest_leak(const struct subject *subject) {
    struct findings leaks = {0};
    struct finding largest = {0};
    find_leaks(subject, &leaks);
    vec_each (leak, &leaks)
        if (leak->bytes > largest.bytes)
            largest = *leak;
    vec_free(&leaks);
    return largest;
}

/* A leak is seen over many steps, so even a small one counts. */
static void weigh_leaks(const struct failure_scene *scene, struct failure_growth *growth) {
    if (growth->bytes < scene->failure->live_bytes / NOTABLE_GROWTH_PARTS)
        *growth = (struct failure_growth){.site = NO_SITE};
    struct finding leak = find_largest_leak(scene->subject);
    uint64_t leaked_bytes = LESSER(leak.bytes, scene->failure->live_bytes);
    if (leaked_bytes <= growth->bytes / 2)
        return;
    growth->is_leak = true;
    growth->bytes = GREATER(growth->bytes, leaked_bytes);
    growth->site = leak.site;
    if (leak.leak.holder)
        growth->holder = leak.leak.holder;
}

static struct top_sites top_sites_in(const struct failure_scene *scene, bool only_bypassing) {
    const struct subject *subject = scene->subject;
    struct shares stacks = {arena_array(subject->arena, struct share, scene->live.count + 1)};
    vec_each (tensor, &scene->live) {
        const struct block *block = tensor->block;
        if (!only_bypassing || pool_of_block(subject->device, block)->owner == OWNER_NO_FRAMEWORK)
            stacks.items[stacks.count++] =
                (struct share){.id = block->stack, .stack = block->stack, .bytes = block->size_bytes, .blocks = 1};
    }
    struct shares sites = shares_by_site(stacks, subject->sites, subject->arena);
    struct top_sites top = {.count = LESSER(sites.count, MOST_NAMED)};
    for (size_t i = 0; i < top.count; i++)
        top.items[i] = (struct site_bytes){sites.items[i].id, sites.items[i].bytes};
    return top;
}

/* What kept the most of a site's blocks at the failure; with NO_SITE, of all blocks. */
static const char *largest_holder(const struct subject *subject, site_id site) {
    const struct walk *walk = walk_at_last_failure(subject->device);
    struct keepers keepers = walk ? keepers_of_site(subject, walk, site) : (struct keepers){0};
    return keepers.count ? keepers.items[0].path : NULL;
}

static void assign_blame(const struct failure_scene *scene, struct finding *finding) {
    const struct subject *subject = scene->subject;
    struct out_of_memory_facts *facts = &finding->out_of_memory;
    const struct failure_space *space = &facts->evidence.space;
    facts->sites = top_sites_in(scene, facts->cause == CAUSE_OUTSIDE_ALLOCATOR);
    site_id asking_site = subject_site(subject, scene->failure->stack);
    finding->site = facts->sites.count ? facts->sites.items[0].site : asking_site;
    finding->bytes = LESSER(scene->failure->size_bytes, INT64_MAX);
    switch (facts->cause) {
    case CAUSE_PRIVATE_POOL:
        facts->private_idle.is_the_cause = true;
        finding->bytes = facts->private_idle.bytes;
        finding->site = private_pool_site(subject, &scene->layout, facts->private_idle.largest_pool);
        break;
    case CAUSE_FRAGMENTATION:
        facts->pins = pins_in(subject, &scene->layout);
        facts->gains_from_expandable_segments = space_gains_from_expandable_segments(scene, space);
        finding->bytes = space->idle_bytes;
        finding->site = facts->pins.count ? facts->pins.items[0].site : NO_SITE;
        facts->holder = facts->pins.count ? largest_holder(subject, finding->site) : NULL;
        break;
    case CAUSE_OTHER_PROCESS:
    case CAUSE_OUTSIDE_ALLOCATOR:
        finding->bytes = space->others_bytes + space->bypassing_bytes;
        break;
    case CAUSE_GROWTH:
        finding->bytes = facts->evidence.change.growth.bytes;
        finding->site = facts->evidence.change.growth.site;
        facts->holder = facts->evidence.change.growth.holder;
        break;
    case CAUSE_ABSURD_REQUEST:
    case CAUSE_ALLOCATION_LIMIT:
        finding->site = asking_site;
        break;
    default:
        if (scene->failure->size_bytes > scene->failure->live_bytes)
            finding->site = asking_site;
        facts->holder = largest_holder(subject, NO_SITE);
        break;
    }
}

/* A program that dies of the error may still allocate a little as it cleans up, but it does not try again. */
static bool was_survived(const struct failure_scene *scene) {
    const struct profile *profile = scene->subject->profile;
    const struct device *device = scene->subject->device;
    const struct failure *failure = scene->failure;
    if (coverage_ends_at_failure(profile, device))
        return false;
    vec_each (start, &profile->phases)
        if (start->time_ns > failure->time_ns && start->phase != JOB_BETWEEN_PHASES)
            return true;
    vec_each (block, &device->blocks)
        if (block->born_ns > failure->time_ns &&
            scene->line_of_stack[block->stack] == scene->line_of_stack[failure->stack])
            return true;
    return !profile->ending || text_is(profile_text(profile, profile->ending), ENDING_OF_DUMP);
}

/* Whether the run is known to have had no other pass of this kind. */
static bool is_first_pass(const struct failure_scene *scene) {
    const struct profile *profile = scene->subject->profile;
    size_t passes = 0;
    vec_each (start, &profile->phases)
        if (start->phase == scene->phase && start->time_ns <= scene->failure->time_ns &&
            !(start->flags & PHASE_GOES_ON))
            passes++;
    return passes == 1 && !profile->dropped_phases;
}

static bool is_of_one_loop(const struct failure_scene *scene) {
    uint64_t bytes = 0, blocks = 0;
    vec_each (tensor, &scene->live) {
        if (scene->line_of_stack[tensor->block->stack] == scene->line_of_stack[scene->failure->stack]) {
            bytes += tensor->block->size_bytes;
            blocks++;
        }
    }
    return blocks >= LEAST_STEPS && bytes > scene->failure->live_bytes / 2;
}

/* A request whose pool is not known, and that is on a side stream, may be a part of a capture. */
static struct private_idle private_idle_beside(const struct failure_scene *scene) {
    const struct failure *failure = scene->failure;
    if (failure->pool)
        return private_idle_outside(scene->subject, &scene->layout, failure->pool);
    return private_idle_in(scene->subject, &scene->layout, failure->stream);
}

bool find_out_of_memory(const struct subject *subject, struct findings *findings) {
    if (!subject->device->failures.count)
        return true;
    struct failure_scene scene = scene_of_last_failure(subject);
    struct finding finding = {.kind = FINDING_OUT_OF_MEMORY};
    struct out_of_memory_facts *facts = &finding.out_of_memory;
    facts->failure = scene.failure;
    facts->private_idle = private_idle_beside(&scene);
    facts->evidence = (struct failure_evidence){.space = space_at_failure(&scene),
                                                .need = need_at_failure(&scene),
                                                .change = change_at_failure(&scene),
                                                .private_idle_bytes = facts->private_idle.bytes};
    weigh_leaks(&scene, &facts->evidence.change.growth);
    facts->cause = verdict_choose_cause(&scene, &facts->evidence);
    facts->verdict = verdict_of_cause(facts->cause);
    facts->bulk = bulk_at_failure(&scene, &facts->evidence.need);
    facts->phase = scene.phase;
    facts->finished_steps = scene.finished_steps;
    facts->step = subject->steps.count && !subject->profile->dropped_phases ? scene.steps.count : 0;
    facts->is_first_pass = is_first_pass(&scene);
    facts->is_of_one_loop = is_of_one_loop(&scene);
    facts->was_survived = was_survived(&scene);
    assign_blame(&scene, &finding);
    scene_free(&scene);
    vec_push(findings, finding);
    return true;
}

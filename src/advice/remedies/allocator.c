/* Expandable segments leave fewer holes. They lower what the process reserves, and not its peak. */
#include "advice/remedy.h"
#include "profile/pools.h"

static void rewrite(struct draft *draft, const void *details) {
    (void)details;
    draft->has_expandable_segments = true;
}

void propose_allocator(const struct run *run, struct remedies *remedies) {
    const struct profile *profile = run->subject->profile;
    const struct pool *pool = pools_with_model(run->subject->device);
    if (!pool || (run->failure && !run->failure->gains_from_expandable_segments))
        return;
    /* Where they were asked for and the platform lacks them, asking again would not help. */
    struct allocator_settings asked = {0}, in_force;
    struct error ignored;
    allocator_settings_parse(&asked, profile_text(profile, pool->settings), &ignored);
    allocator_settings_of(profile, run->subject->device, &in_force, &ignored);
    if (!asked.expandable && !in_force.expandable)
        vec_push(remedies, (struct remedy){.title = "Let the allocator's segments grow",
                                           .how = "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
                                           .cost = "nothing, but for slower first allocations",
                                           .price = PRICE_NOTHING,
                                           .rewrite = rewrite,
                                           .lowers_only_reserved = true});
}

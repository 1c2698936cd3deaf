#include "analysis/naming/splits.h"

#include "base/numbers.h"

enum { MAX_CALLER_DEPTH = 8, SPLIT_ROUNDS = 3 };

/* The key that a stack would get: at depth 0 by the frames below the user's, else by that caller. */
static struct site_key key_after_split(struct site_builder *builder, stack_id id, size_t depth) {
    struct id_list stack = profile_stack(builder->profile, id);
    struct site_key key = builder_key(builder, id);
    size_t own = builder_find_own(builder, stack, depth);
    if (depth) {
        if (own < stack.count)
            key.caller = builder_place(builder, stack.ids[own]);
        return key;
    }
    const struct place *callee = own < stack.count ? builder_best_of_others(builder, (struct id_list){stack.ids, own})
                                                   : builder_outermost_operator(builder, stack);
    if (callee != key.place && !builder_compiled_part(builder, stack))
        key.callee = callee;
    return key;
}

/* Whether the split would leave enough of the site's bytes outside its largest part. */
static bool is_worth_splitting(struct site_builder *builder, const struct device *device, site_id site, size_t depth) {
    struct map parts = {0};
    uint64_t total_bytes = 0, largest_bytes = 0;
    vec_each (holder, &device->holders) {
        if (builder->sites->of_stack[holder->stack] != site || !holder->peak_bytes)
            continue;
        struct site_key key = key_after_split(builder, holder->stack, depth);
        uint64_t part = hash_bytes(&key, sizeof key);
        uint64_t bytes = map_get(&parts, part) + holder->peak_bytes;
        map_put(&parts, part, bytes);
        largest_bytes = GREATER(largest_bytes, bytes);
        total_bytes += holder->peak_bytes;
    }
    map_free(&parts);
    return largest_bytes < total_bytes - least_worth_splitting(total_bytes);
}

/* False if no site dominates, or no split of it would help. `next_depths` has, for each stack, the depth to try. */
static bool split_dominant(struct site_builder *builder, const struct device *device, uint8_t *next_depths) {
    stack_id example = builder_find_dominant(builder, device).example;
    if (!example)
        return false;
    site_id site = builder->sites->of_stack[example];
    size_t depth = next_depths[example];
    while (depth <= MAX_CALLER_DEPTH && !is_worth_splitting(builder, device, site, depth))
        depth++;
    if (depth > MAX_CALLER_DEPTH)
        return false;
    for (stack_id stack = 0; stack < builder->profile->stacks.all.count; stack++) {
        if (builder->sites->of_stack[stack] == site) {
            builder_set_site(builder, stack, key_after_split(builder, stack, depth));
            next_depths[stack] = (uint8_t)(depth + 1);
        }
    }
    return true;
}

void split_by_callees_and_callers(struct site_builder *builder) {
    uint8_t *next_depths = xcalloc(builder->profile->stacks.all.count, sizeof *next_depths);
    vec_each (device, &builder->profile->devices)
        for (size_t round = 0; round < SPLIT_ROUNDS; round++)
            if (!split_dominant(builder, device, next_depths))
                break;
    free(next_depths);
}

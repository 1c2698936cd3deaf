#include "analysis/usage/tensors.h"

#include "base/numbers.h"
#include "profile/history.h"

bool tensors_at_peak_are_kept(const struct device *device) {
    uint64_t bytes = 0;
    vec_each (block, &device->peak_blocks)
        bytes += block->size_bytes;
    /* A part that was cut from a recording has a peak of its own. */
    return bytes && bytes == device->figures.peak_bytes;
}

/* The history's blocks or the peak's. Unless `moment` is NO_MOMENT, only those that were live then. */
static struct live_tensors describe(const struct subject *subject, bool is_in_history, size_t moment) {
    const struct device *device = subject->device;
    const struct block *blocks = is_in_history ? device->blocks.items : device->peak_blocks.items;
    size_t block_count = is_in_history ? device->blocks.count : device->peak_blocks.count;
    const uint8_t *inferred = NULL;
    if (is_in_history && !roles_are_recorded(subject) && subject_has_training_frames(subject))
        inferred = categories_infer(subject);

    size_t live_count = 0;
    for (size_t i = 0; i < block_count; i++)
        if (moment == NO_MOMENT || block_is_live(&blocks[i], moment))
            live_count++;
    struct live_tensors live = {.items = arena_array(subject->arena, struct live_tensor, live_count)};
    struct roles roles = roles_of(subject);
    for (size_t i = 0; i < block_count; i++) {
        const struct block *block = &blocks[i];
        if (moment != NO_MOMENT && !block_is_live(block, moment))
            continue;
        struct live_tensor tensor = {.block = block,
                                     .category = inferred ? inferred[i] : CATEGORY_UNKNOWN,
                                     .operator_name = roles_of_stack(&roles, block->stack)->operator_name};
        if (roles_are_recorded(subject))
            tensor.category = roles_of_block(&roles, block);
        live.items[live.count++] = tensor;
    }
    return live;
}

struct live_tensors tensors_at(const struct subject *subject, size_t moment) {
    if (moment == NO_MOMENT && !tensors_at_peak_are_kept(subject->device))
        return (struct live_tensors){0};
    return describe(subject, moment != NO_MOMENT, moment);
}

struct live_tensors tensors_of_history(const struct subject *subject) {
    return describe(subject, true, NO_MOMENT);
}

static int by_bytes(const void *left, const void *right) {
    const struct tensor_group *a = left, *b = right;
    if (a->bytes != b->bytes)
        return ORDER(b->bytes, a->bytes);
    return ORDER(a->example.block->born_ns, b->example.block->born_ns);
}

struct tensor_groups tensors_group_alike(const struct subject *subject, struct live_tensors tensors) {
    struct tensor_groups groups = {.items = arena_array(subject->arena, struct tensor_group, tensors.count + 1)};
    struct map places = {0};
    vec_each (tensor, &tensors) {
        const struct block *block = tensor->block;
        const char *operator_name = tensor->operator_name ? tensor->operator_name : "";
        const uint64_t likeness[] = {block->tensor, block->size_bytes, tensor->category,
                                     subject_site(subject, block->stack),
                                     hash_bytes(operator_name, strlen(operator_name))};
        uint64_t key = hash_bytes(likeness, sizeof likeness);
        if (!map_get(&places, key)) {
            groups.items[groups.count++].example = *tensor;
            map_put(&places, key, groups.count);
        }
        struct tensor_group *group = &groups.items[map_get(&places, key) - 1];
        group->bytes += block->size_bytes;
        group->blocks++;
    }
    map_free(&places);
    vec_sort(&groups, by_bytes);
    return groups;
}

#include "analysis/compare/shapes.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "profile/tensors.h"

static void consider(const struct profile *profile, struct live_tensors tensors, struct largest_tensor *of_category) {
    vec_each (tensor, &tensors) {
        const struct block *block = tensor->block;
        text_id shape = tensor_fact(profile, block, FACT_SHAPE);
        if (shape && block_asked_bytes(block) > of_category[tensor->category].bytes)
            of_category[tensor->category] =
                (struct largest_tensor){.shape = profile_text(profile, shape),
                                        .type = profile_text(profile, tensor_fact(profile, block, FACT_TYPE)),
                                        .bytes = block_asked_bytes(block)};
    }
}

void shapes_find_largest(const struct subject *subject, struct largest_tensor of_category[CATEGORIES]) {
    consider(subject->profile, tensors_at(subject, NO_MOMENT), of_category);
    consider(subject->profile, tensors_of_history(subject), of_category);
}

/* Reads on through a text such as [4, 256, 576]. False at its end. */
static bool next_dimension(const char **rest, uint64_t *size) {
    while (**rest && !isdigit((unsigned char)**rest))
        (*rest)++;
    if (!**rest)
        return false;
    char *end;
    *size = strtoull(*rest, &end, 10);
    *rest = end;
    return true;
}

struct shape_change shapes_compare(const struct largest_tensor *before, const struct largest_tensor *after) {
    struct shape_change change = {0};
    if (!before->shape || !after->shape || !text_is(before->type, after->type))
        return change;
    const char *rest_before = before->shape, *rest_after = after->shape;
    for (;; change.dimensions++) {
        uint64_t size_before, size_after;
        bool has_before = next_dimension(&rest_before, &size_before);
        bool has_after = next_dimension(&rest_after, &size_after);
        if (has_before != has_after)
            return (struct shape_change){0};
        if (!has_before)
            return change;
        if (size_before == size_after)
            continue;
        if (!change.changed_dimensions) {
            change.first_changed = change.dimensions;
            change.before = size_before;
            change.after = size_after;
        }
        change.changed_dimensions++;
    }
}

#include "analysis/compare/parts.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "profile/tensors.h"

static bool is_same_name(const char *typed, const char *name) {
    for (; *typed && *name; typed++, name++) {
        bool is_space = *name == ' ' && (*typed == '-' || *typed == '_');
        if (!is_space && tolower((unsigned char)*typed) != tolower((unsigned char)*name))
            return false;
    }
    return !*typed && !*name;
}

bool category_named(const char *name, enum category *category) {
    for (*category = 0; *category < CATEGORIES; (*category)++)
        if (is_same_name(name, category_names[*category]))
            return true;
    return false;
}

static struct live_tensors tensors_at_peak(const struct subject *subject, struct part_of_peak *part) {
    struct live_tensors tensors = tensors_at(subject, peak_moment(subject->profile, subject->device));
    part->stacks.items = arena_array(subject->arena, struct share, tensors.count + 1);
    part->is_known = roles_are_recorded(subject) && tensors.count;
    return tensors;
}

static void add_block(struct part_of_peak *part, const struct block *block) {
    part->stacks.items[part->stacks.count++] = (struct share){block->stack, block->stack, block->size_bytes, 1};
    part->bytes += block->size_bytes;
}

struct part_of_peak part_in_category(const struct subject *subject, enum category category) {
    struct part_of_peak part = {0};
    struct live_tensors tensors = tensors_at_peak(subject, &part);
    vec_each (tensor, &tensors)
        if (tensor->category == category)
            add_block(&part, tensor->block);
    return part;
}

static bool path_starts_like(const char *path, const char *pattern) {
    for (;;) {
        size_t wanted_length = strcspn(pattern, "."), length = strcspn(path, ".");
        bool is_any = wanted_length == 1 && pattern[0] == '*' && length;
        if (!is_any && (length != wanted_length || strncmp(path, pattern, length) != 0))
            return false;
        if (!pattern[wanted_length] || !path[length])
            return !pattern[wanted_length];
        pattern += wanted_length + 1;
        path += length + 1;
    }
}

static bool is_in_modules(const struct profile *profile, const struct block *block, const char *pattern) {
    text_id model = tensor_fact(profile, block, FACT_MODEL);
    return model && (text_is(profile_text(profile, model), pattern) ||
                     path_starts_like(profile_text(profile, tensor_fact(profile, block, FACT_MODULE)), pattern));
}

struct part_of_peak part_in_modules(const struct subject *subject, const char *pattern) {
    struct part_of_peak part = {0};
    struct live_tensors tensors = tensors_at_peak(subject, &part);
    vec_each (tensor, &tensors)
        if (is_in_modules(subject->profile, tensor->block, pattern))
            add_block(&part, tensor->block);
    bool exists = part.stacks.count;
    for (size_t i = 0; !exists && i < subject->device->blocks.count; i++)
        exists = is_in_modules(subject->profile, &subject->device->blocks.items[i], pattern);
    part.is_known &= exists;
    return part;
}

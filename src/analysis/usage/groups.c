#include "analysis/usage/groups.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/naming/stack_labels.h"
#include "analysis/naming/tensor_labels.h"
#include "analysis/usage/tensors.h"
#include "base/numbers.h"
#include "base/units.h"
#include "profile/history.h"

const char *const grouping_names[GROUPINGS + 1] = {"site",     "stack",  "file",     "range", "size",
                                                   "category", "module", "operator", "tensor"};

struct grouper {
    const struct subject *subject;
    struct group_question question;
    const char **own_names; /* for each stack: NULL until it is asked for, and empty if no pattern matches */
    struct module_names modules;
    struct map keepers; /* a block's birth -> the path that a walk found to it */
    VEC(struct group) parts;
};

static bool has_frame_like(const struct subject *subject, stack_id id, const char *pattern) {
    const struct profile *profile = subject->profile;
    const char *anywhere = arena_format(subject->arena, "*%s*", pattern);
    struct id_list stack = profile_stack(profile, id);
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame *frame = profile_frame(profile, stack.ids[i]);
        if (fnmatch(anywhere, profile_text(profile, frame->file), 0) == 0 ||
            fnmatch(anywhere, frame_label(profile, frame, subject->arena), 0) == 0)
            return true;
    }
    return false;
}

/* The NAME of the first NAME=PATTERN that matches the stack, or "". */
static const char *find_own_name(const struct grouper *grouper, stack_id id) {
    for (const char *const *rule = grouper->question.patterns; rule && *rule; rule++) {
        const char *equals = strchr(*rule, '=');
        if (equals && has_frame_like(grouper->subject, id, equals + 1))
            return arena_copy(grouper->subject->arena, *rule, (size_t)(equals - *rule));
    }
    return "";
}

static void add_part(struct grouper *grouper, stack_id stack, struct group part) {
    if (!grouper->own_names[stack])
        grouper->own_names[stack] = find_own_name(grouper, stack);
    if (grouper->own_names[stack][0])
        part.name = grouper->own_names[stack];
    part.stack = stack;
    vec_push(&grouper->parts, part);
}

static void add_by_stack(struct grouper *grouper) {
    const struct subject *subject = grouper->subject;
    struct shares stacks = live_by_stack(subject->profile, subject->device, grouper->question.moment, subject->arena);
    vec_each (share, &stacks) {
        struct id_list stack = profile_stack(subject->profile, share->stack);
        bool is_known = profile_stack_is_known(subject->profile, share->stack);
        const char *name = NULL;
        if (is_known && grouper->question.by == BY_STACK)
            name = stack_frames_label(subject->profile, subject->sites, stack, subject->arena);
        else if (is_known && grouper->question.by == BY_FILE)
            name = stack_file_label(subject->profile, subject->sites, stack);
        if (!name)
            name = sites_label_of_stack(subject->sites, share->stack);
        add_part(grouper, share->stack, (struct group){name, share->bytes, share->blocks});
    }
}

static int by_birth(const void *left, const void *right) {
    return ORDER(((const struct block *)left)->born_ns, ((const struct block *)right)->born_ns);
}

/* Ranges are dropped in the order of their ends, so all that were open after this time are in the timeline. */
static int64_t ranges_are_whole_from(const struct profile *profile) {
    uint64_t run_count = 0, kept_count = 0;
    int64_t first_end_ns = INT64_MAX;
    vec_each (range, &profile->ranges)
        run_count += range->count;
    vec_each (span, &profile->spans) {
        if (span->kind == SPAN_RANGE) {
            kept_count++;
            first_end_ns = LESSER(first_end_ns, span->end_ns);
        }
    }
    return kept_count < run_count ? first_end_ns : NO_TIME;
}

/* A block belongs to the range that had begun last, of those that were open when it was allocated. */
static void add_by_range(struct grouper *grouper) {
    const struct profile *profile = grouper->subject->profile;
    const struct device *device = grouper->subject->device;
    VEC(struct block) live = {0};
    VEC(struct span) open = {0};
    vec_each (block, &device->blocks)
        if (block_is_live(block, grouper->question.moment))
            vec_push(&live, *block);
    vec_sort(&live, by_birth);
    size_t next = 0;
    int64_t whole_from_ns = ranges_are_whole_from(profile);
    vec_each (block, &live) {
        for (; next < profile->spans.count && profile->spans.items[next].start_ns <= block->born_ns; next++)
            if (profile->spans.items[next].kind == SPAN_RANGE)
                vec_push(&open, profile->spans.items[next]);
        while (open.count && vec_last(&open)->end_ns < block->born_ns)
            open.count--;
        const char *name = block->alloc_event == NO_EVENT ? "[older than the timeline]" : "[in no range]";
        if (block->born_ns < whole_from_ns)
            name = "[older than the timeline's ranges]";
        else if (open.count)
            name = profile_text(profile, vec_last(&open)->name);
        add_part(grouper, block->stack, (struct group){name, block->size_bytes, 1});
    }
    vec_free(&open);
    vec_free(&live);
}

/* Gives the name of the group that a block is in. */
typedef const char *block_namer(const struct grouper *grouper, const struct live_tensor *tensor);

static const char *name_by_size(const struct grouper *grouper, const struct live_tensor *tensor) {
    return arena_format(grouper->subject->arena, "%s each", units_bytes(tensor->block->size_bytes).text);
}

static const char *name_by_category(const struct grouper *grouper, const struct live_tensor *tensor) {
    (void)grouper;
    return category_names[tensor->category];
}

static const char *name_by_module(const struct grouper *grouper, const struct live_tensor *tensor) {
    const char *module = module_names_label(&grouper->modules, tensor->block);
    return module ? module : "[in no module]";
}

static const char *name_by_operator(const struct grouper *grouper, const struct live_tensor *tensor) {
    (void)grouper;
    return tensor->operator_name ? tensor->operator_name : "[in no operator]";
}

static const char *name_by_tensor(const struct grouper *grouper, const struct live_tensor *tensor) {
    return tensor_kind_label(&grouper->modules, grouper->subject->sites, tensor->block, tensor->category,
                             tensor->operator_name);
}

static const char *name_by_use(const struct grouper *grouper, const struct live_tensor *tensor) {
    text_id keeper = (text_id)map_get(&grouper->keepers, (uint64_t)tensor->block->born_ns);
    return tensor_use_label(&grouper->modules, grouper->subject->sites, tensor->block, tensor->category, keeper);
}

static void add_blocks(struct grouper *grouper, block_namer *name_of) {
    const struct subject *subject = grouper->subject;
    struct live_tensors tensors = tensors_at(subject, grouper->question.moment);
    module_names_build(&grouper->modules, subject->profile, subject->device, subject->arena);
    vec_each (kept, &subject->device->kept_blocks)
        map_put(&grouper->keepers, (uint64_t)kept->born_ns, kept->keeper);
    vec_each (tensor, &tensors)
        add_part(grouper, tensor->block->stack, (struct group){name_of(grouper, tensor), tensor->block->size_bytes, 1});
    module_names_free(&grouper->modules);
    map_free(&grouper->keepers);
}

/* The other groupings do not go block by block. */
static block_namer *const block_namers[GROUPINGS] = {
    [BY_SIZE] = name_by_size,         [BY_CATEGORY] = name_by_category, [BY_MODULE] = name_by_module,
    [BY_OPERATOR] = name_by_operator, [BY_TENSOR] = name_by_tensor,
};

bool grouping_outlasts_history(enum grouping by, const struct device *device) {
    return block_namers[by] ? tensors_at_peak_are_kept(device) : by != BY_RANGE;
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const struct group *)left)->name, ((const struct group *)right)->name);
}

static int by_bytes(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : by_name(a, b);
}

static int by_name_and_stack(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    int order = by_name(a, b);
    return order ? order : ORDER(a->stack, b->stack);
}

/* The parts must be in order of name and stack. */
static struct groups join_parts(const struct grouper *grouper) {
    struct groups groups = {arena_array(grouper->subject->arena, struct group, grouper->parts.count + 1)};
    uint64_t stack_bytes = 0, largest_bytes = 0; /* of the present stack, and of the present group's largest */
    vec_each (part, &grouper->parts) {
        bool starts_group = !groups.count || by_name(part, vec_last(&groups)) != 0;
        if (starts_group) {
            groups.items[groups.count++] = (struct group){.name = part->name, .stack = part->stack};
            largest_bytes = 0;
        }
        if (starts_group || part->stack != part[-1].stack)
            stack_bytes = 0;
        stack_bytes += part->bytes;
        struct group *group = vec_last(&groups);
        if (stack_bytes > largest_bytes) {
            largest_bytes = stack_bytes;
            group->stack = part->stack;
        }
        group->bytes += part->bytes;
        group->blocks += part->blocks;
        groups.bytes += part->bytes;
    }
    return groups;
}

/* With no `name_of`, as the question says. */
static struct groups group(const struct subject *subject, struct group_question question, block_namer *name_of) {
    struct arena *arena = subject->arena;
    struct grouper grouper = {.subject = subject,
                              .question = question,
                              .own_names = arena_array(arena, const char *, subject->profile->stacks.all.count)};
    if (name_of)
        add_blocks(&grouper, name_of);
    else if (question.by == BY_RANGE)
        add_by_range(&grouper);
    else
        add_by_stack(&grouper);
    vec_sort(&grouper.parts, by_name_and_stack);
    struct groups groups = join_parts(&grouper);
    vec_sort(&groups, by_bytes);
    vec_free(&grouper.parts);
    return groups;
}

struct groups groups_at(const struct subject *subject, struct group_question question) {
    return group(subject, question, block_namers[question.by]);
}

struct groups groups_of_uses_at_peak(const struct subject *subject) {
    if (!roles_are_recorded(subject))
        return (struct groups){0};
    struct group_question question = {.moment = subject->peak_moment};
    return group(subject, question, name_by_use);
}

struct groups groups_of_categories_at_peak(const struct subject *subject) {
    if (!subject_has_training_frames(subject))
        return (struct groups){0};
    struct group_question question = {.by = BY_CATEGORY, .moment = subject->peak_moment};
    struct groups groups = groups_at(subject, question);
    bool is_all_unknown = groups.count == 1 && groups.items[0].name == category_names[CATEGORY_UNKNOWN];
    return is_all_unknown ? (struct groups){0} : groups;
}

#include "analysis/usage/groups.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/training/categories.h"
#include "base/buffer.h"
#include "base/numbers.h"
#include "base/units.h"
#include "profile/history.h"

const char *const grouping_names[GROUPINGS + 1] = {"site", "stack", "file", "range", "size", "category"};

struct grouper {
    const struct subject *subject;
    struct group_question question;
    const char **own_names; /* for each stack: NULL until it is asked for, and empty if no pattern matches */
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

/* The frames that are worth showing, innermost first; NULL if none is. */
static const char *shown_frames_of(const struct subject *subject, struct id_list stack) {
    struct buffer path = {0};
    for (size_t i = 0; i < stack.count; i++)
        if (sites_frame_is_shown(subject->sites, subject->profile, stack.ids[i], subject->arena))
            buffer_format(&path, "%s%s", path.count ? " < " : "",
                          frame_label(subject->profile, profile_frame(subject->profile, stack.ids[i]), subject->arena));
    const char *text = path.count ? arena_copy(subject->arena, path.items, path.count) : NULL;
    vec_free(&path);
    return text;
}

/* The file or library of the innermost of the frames that are most worth showing; NULL if all are plumbing. */
static const char *file_of(const struct subject *subject, struct id_list stack) {
    const char *file = NULL;
    enum frame_role best_role = ROLE_PLUMBING;
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame *frame = profile_frame(subject->profile, stack.ids[i]);
        enum frame_role role = subject->sites->roles[stack.ids[i]];
        if (role > best_role && (frame->file || frame->module)) {
            best_role = role;
            file = profile_text(subject->profile, frame->file ? frame->file : frame->module);
        }
    }
    return file;
}

static void add_by_stack(struct grouper *grouper) {
    const struct subject *subject = grouper->subject;
    struct shares stacks = live_by_stack(subject->profile, subject->device, grouper->question.moment, subject->arena);
    vec_each (share, &stacks) {
        struct id_list stack = profile_stack(subject->profile, share->stack);
        bool is_known = profile_stack_is_known(subject->profile, share->stack);
        const char *name = NULL;
        if (is_known && grouper->question.by == BY_STACK)
            name = shown_frames_of(subject, stack);
        else if (is_known && grouper->question.by == BY_FILE)
            name = file_of(subject, stack);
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

static void add_by_size(struct grouper *grouper) {
    vec_each (block, &grouper->subject->device->blocks) {
        if (!block_is_live(block, grouper->question.moment))
            continue;
        const char *name = arena_format(grouper->subject->arena, "%s each", units_bytes(block->size_bytes).text);
        add_part(grouper, block->stack, (struct group){name, block->size_bytes, 1});
    }
}

static void add_by_category(struct grouper *grouper) {
    const struct device *device = grouper->subject->device;
    const uint8_t *categories = categories_infer(grouper->subject);
    for (size_t i = 0; i < device->blocks.count; i++) {
        const struct block *block = &device->blocks.items[i];
        if (block_is_live(block, grouper->question.moment))
            add_part(grouper, block->stack, (struct group){category_names[categories[i]], block->size_bytes, 1});
    }
}

static void (*const add_parts[GROUPINGS])(struct grouper *grouper) = {
    [BY_SITE] = add_by_stack,  [BY_STACK] = add_by_stack, [BY_FILE] = add_by_stack,
    [BY_RANGE] = add_by_range, [BY_SIZE] = add_by_size,   [BY_CATEGORY] = add_by_category,
};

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

struct groups groups_at(const struct subject *subject, struct group_question question) {
    struct arena *arena = subject->arena;
    struct grouper grouper = {.subject = subject,
                              .question = question,
                              .own_names = arena_array(arena, const char *, subject->profile->stacks.all.count)};
    add_parts[question.by](&grouper);
    vec_sort(&grouper.parts, by_name_and_stack);
    struct groups groups = join_parts(&grouper);
    vec_sort(&groups, by_bytes);
    vec_free(&grouper.parts);
    return groups;
}

struct groups groups_of_categories_at_peak(const struct subject *subject) {
    if (!subject_has_training_frames(subject))
        return (struct groups){0};
    struct group_question question = {.by = BY_CATEGORY, .moment = peak_moment(subject->profile, subject->device)};
    if (question.moment == NO_MOMENT)
        return (struct groups){0};
    struct groups groups = groups_at(subject, question);
    bool is_all_unknown = groups.count == 1 && groups.items[0].name == category_names[CATEGORY_UNKNOWN];
    return is_all_unknown ? (struct groups){0} : groups;
}

#include "analysis/usage/groups.h"

#include <fnmatch.h>

#include "analysis/training/categories.h"
#include "base/buffer.h"
#include "base/numbers.h"
#include "base/units.h"
#include "profile/history.h"

const char *const grouping_names[GROUPINGS] = {"site", "stack", "file", "range", "size", "category"};

struct grouper {
    const struct profile *profile;
    const struct sites *sites;
    struct group_question question;
    struct arena *arena;
    const char **own_names; /* for each stack: NULL until it is asked for, and empty if no pattern matches */
    VEC(struct group) parts;
};

static const char *own_name(struct grouper *grouper, stack_id id) {
    const struct profile *profile = grouper->profile;
    struct id_list stack = profile_stack(profile, id);
    for (const char *const *rule = grouper->question.patterns; rule && *rule && !grouper->own_names[id]; rule++) {
        int name_size = (int)strcspn(*rule, "=");
        const char *pattern = arena_format(grouper->arena, "*%s*", *rule + name_size + ((*rule)[name_size] == '='));
        for (size_t i = 0; i < stack.count && !grouper->own_names[id]; i++) {
            const struct frame *frame = profile_frame(profile, stack.ids[i]);
            if (!fnmatch(pattern, profile_text(profile, frame->file), 0) ||
                !fnmatch(pattern, frame_label(profile, frame, grouper->arena), 0))
                grouper->own_names[id] = arena_format(grouper->arena, "%.*s", name_size, *rule);
        }
    }
    return grouper->own_names[id] = grouper->own_names[id] ? grouper->own_names[id] : "";
}

static void add_part(struct grouper *grouper, stack_id stack, struct group part) {
    const char *own = own_name(grouper, stack);
    part.name = *own ? own : part.name;
    vec_push(&grouper->parts, part);
}

static const char *name_of_stack(const struct grouper *grouper, stack_id id) {
    const struct profile *profile = grouper->profile;
    const char *name = sites_label(grouper->sites, grouper->sites->of_stack[id]);
    if (grouper->question.by == BY_SITE || !profile_stack_is_known(profile, id))
        return name;
    struct id_list stack = profile_stack(profile, id);
    struct buffer path = {0};
    int best_role = ROLE_PLUMBING;
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame *frame = profile_frame(profile, stack.ids[i]);
        if (grouper->question.by == BY_STACK &&
            sites_frame_tells(grouper->sites, profile, stack.ids[i], grouper->arena))
            buffer_format(&path, path.count ? " < %s" : "%s", frame_label(profile, frame, grouper->arena));
        if (grouper->question.by == BY_FILE && grouper->sites->roles[stack.ids[i]] > best_role &&
            (frame->file || frame->module)) {
            best_role = grouper->sites->roles[stack.ids[i]];
            name = profile_text(profile, frame->file ? frame->file : frame->module);
        }
    }
    name = path.count ? arena_copy(grouper->arena, path.items, path.count) : name;
    vec_free(&path);
    return name;
}

static int by_birth(const void *left, const void *right) {
    return ORDER(((const struct block *)left)->born_ns, ((const struct block *)right)->born_ns);
}

/* A block belongs to the range that had begun last, of those that were open when it was allocated. */
static void add_by_range(struct grouper *grouper, const struct device *device) {
    const struct profile *profile = grouper->profile;
    VEC(struct block) live = {0};
    VEC(struct span) open = {0};
    vec_each (block, &device->blocks)
        if (block_is_live(block, grouper->question.moment))
            vec_push(&live, *block);
    vec_sort(&live, by_birth);
    size_t next = 0;
    vec_each (block, &live) {
        for (; next < profile->spans.count && profile->spans.items[next].start_ns <= block->born_ns; next++)
            if (profile->spans.items[next].kind == SPAN_RANGE)
                vec_push(&open, profile->spans.items[next]);
        while (open.count && vec_last(&open)->end_ns < block->born_ns)
            open.count--;
        const char *name = open.count                       ? profile_text(profile, vec_last(&open)->name)
                           : block->alloc_event == NO_EVENT ? "[older than the timeline]"
                                                            : "[in no range]";
        add_part(grouper, block->stack, (struct group){name, block->size_bytes, 1});
    }
    vec_free(&open);
    vec_free(&live);
}

static void add_by_block(struct grouper *grouper, const struct device *device) {
    const uint8_t *categories =
        grouper->question.by == BY_CATEGORY ? categories_infer(grouper->profile, device, grouper->arena) : NULL;
    vec_each (block, &device->blocks) {
        if (!block_is_live(block, grouper->question.moment))
            continue;
        const char *name = categories ? category_names[categories[block - device->blocks.items]]
                                      : arena_format(grouper->arena, "%s each", units_bytes(block->size_bytes).text);
        add_part(grouper, block->stack, (struct group){name, block->size_bytes, 1});
    }
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const struct group *)left)->name, ((const struct group *)right)->name);
}

static int by_bytes(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : by_name(a, b);
}

struct groups groups_at(const struct profile *profile, const struct sites *sites, const struct device *device,
                        struct group_question question, struct arena *arena) {
    struct grouper grouper = {profile, sites, question, arena,
                              arena_array(arena, const char *, profile->stacks.all.count)};
    if (grouping_needs_only_stacks(question.by)) {
        struct shares stacks = live_by_stack(profile, device, question.moment, arena);
        vec_each (share, &stacks)
            add_part(&grouper, share->id,
                     (struct group){name_of_stack(&grouper, share->id), share->bytes, share->blocks});
    } else {
        (question.by == BY_RANGE ? add_by_range : add_by_block)(&grouper, device);
    }
    vec_sort(&grouper.parts, by_name);
    struct groups groups = {arena_array(arena, struct group, grouper.parts.count + 1)};
    vec_each (part, &grouper.parts) {
        if (!groups.count || by_name(part, vec_last(&groups)) != 0)
            groups.items[groups.count++].name = part->name;
        vec_last(&groups)->bytes += part->bytes;
        vec_last(&groups)->blocks += part->blocks;
        groups.bytes += part->bytes;
    }
    vec_sort(&groups, by_bytes);
    vec_free(&grouper.parts);
    return groups;
}

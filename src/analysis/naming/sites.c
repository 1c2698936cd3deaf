#include "analysis/naming/sites.h"

#include "base/numbers.h"
#include "base/text.h"
#include "frameworks/foreign_pools.h"

enum { MAX_CALLER_DEPTH = 8, SPLIT_ROUNDS = 3 };

/* What each frame is called, worked out when first needed. */
struct frame_names {
    const char *label, *node, *aten;
    bool node_known;
};

struct naming {
    const struct profile *profile;
    struct sites *sites;
    struct frame_names *names;
    const char **base; /* each stack's label before any split by callers */
    uint8_t *caller_depth, *pool_verdicts;
};

static const char *label_of(struct naming *naming, frame_id frame) {
    struct frame_names *names = &naming->names[frame];
    if (!names->label)
        names->label = frame_label(naming->profile, profile_frame(naming->profile, frame), &naming->sites->arena);
    return names->label;
}

static const struct frame_names *torch_names_of(struct naming *naming, frame_id id) {
    struct frame_names *names = &naming->names[id];
    if (!names->node_known) {
        const struct frame *frame = profile_frame(naming->profile, id);
        names->node = frame_autograd_node(naming->profile, frame, &naming->sites->arena);
        names->aten = frame_operator(naming->profile, frame, &naming->sites->arena);
        names->node_known = true;
    }
    return names;
}

/* The place of the nth frame of the user's own, or the stack's length. */
static size_t find_own(const struct naming *naming, struct id_list stack, size_t nth) {
    size_t at = 0;
    while (at < stack.count && !(naming->sites->roles[stack.ids[at]] == ROLE_OWN && nth-- == 0))
        at++;
    return at;
}

static const char *innermost_with(struct naming *naming, struct id_list frames, enum frame_role role, bool needs_line) {
    for (size_t i = 0; i < frames.count; i++)
        if (naming->sites->roles[frames.ids[i]] == role &&
            (!needs_line || profile_frame(naming->profile, frames.ids[i])->line))
            return label_of(naming, frames.ids[i]);
    return NULL;
}

/* The outermost, which is the one that was asked for. */
static const char *operator_in(struct naming *naming, struct id_list frames) {
    for (size_t i = frames.count; i--;)
        if (torch_names_of(naming, frames.ids[i])->aten)
            return naming->names[frames.ids[i]].aten;
    return NULL;
}

/* What best describes frames none of which is the user's; NULL if nothing does. */
static const char *telling_name(struct naming *naming, struct id_list frames) {
    const char *name;
    for (size_t i = 0; i < frames.count; i++)
        if ((name = torch_names_of(naming, frames.ids[i])->node))
            return arena_format(&naming->sites->arena, "backward: %s", name);
    if ((name = innermost_with(naming, frames, ROLE_LIBRARY, true)) ||
        (name = innermost_with(naming, frames, ROLE_FRAMEWORK, true)) || (name = operator_in(naming, frames)))
        return name;
    return innermost_with(naming, frames, ROLE_LIBRARY, false);
}

static const char *plain_name(struct naming *naming, struct id_list stack) {
    size_t own = find_own(naming, stack, 0);
    const char *name = own < stack.count ? label_of(naming, stack.ids[own]) : telling_name(naming, stack);
    for (size_t i = 0; !name && i < stack.count; i++)
        if (profile_frame(naming->profile, stack.ids[i])->flags & (FRAME_PYTHON | FRAME_SPAN))
            name = label_of(naming, stack.ids[i]);
    return name ? name : label_of(naming, stack.ids[0]);
}

static const char *base_name(struct naming *naming, stack_id id) {
    struct id_list stack = profile_stack(naming->profile, id);
    if (!stack.count)
        return "[no stack]";
    const struct foreign_pool *pool = foreign_pool_of(naming->profile, id, naming->pool_verdicts);
    if (pool)
        return arena_format(&naming->sites->arena, "%s's pool, grown at %s", pool->owner, plain_name(naming, stack));
    if (profile_stack_is_known(naming->profile, id))
        return plain_name(naming, stack);
    const char *reason = label_of(naming, stack.ids[0]);
    if (stack.count == 1)
        return arena_format(&naming->sites->arena, reason[0] == '[' ? "%s" : "[%s]", reason);
    return arena_format(&naming->sites->arena, "freed at %s [%s]",
                        plain_name(naming, (struct id_list){stack.ids + 1, stack.count - 1}), reason);
}

/* A stack's label if its site were split: at depth 0 by the frames below the user's, else by that caller. */
static const char *split_name(struct naming *naming, stack_id id, size_t depth) {
    struct id_list stack = profile_stack(naming->profile, id);
    size_t own = find_own(naming, stack, depth);
    if (own == stack.count && depth)
        return sites_label(naming->sites, naming->sites->of_stack[id]);
    if (depth)
        return arena_format(&naming->sites->arena, "%s > %s", label_of(naming, stack.ids[own]), naming->base[id]);
    const char *below =
        own == stack.count ? operator_in(naming, stack) : telling_name(naming, (struct id_list){stack.ids, own});
    return below && strcmp(below, naming->base[id]) != 0
               ? arena_format(&naming->sites->arena, "%s > %s", naming->base[id], below)
               : naming->base[id];
}

static void set_site(struct sites *sites, stack_id stack, const char *label) {
    sites->of_stack[stack] = intern(&sites->labels, label, strlen(label));
}

/* Whether the split would leave at least a twentieth of the site's bytes outside its largest part. */
static bool split_tells(struct naming *naming, const struct device *device, site_id site, size_t depth) {
    struct map parts = {0};
    uint64_t total = 0, largest = 0;
    vec_each (holder, &device->holders) {
        if (naming->sites->of_stack[holder->stack] != site || !holder->peak_bytes)
            continue;
        const char *label = split_name(naming, holder->stack, depth);
        uint64_t key = hash_bytes(label, strlen(label)), bytes = map_get(&parts, key) + holder->peak_bytes;
        map_put(&parts, key, bytes);
        largest = GREATER(largest, bytes);
        total += holder->peak_bytes;
    }
    map_free(&parts);
    return largest < total - total / 20;
}

/* A stack of the site that holds most of the bytes that have a stack, or 0. */
static stack_id find_dominant(const struct naming *naming, const struct device *device) {
    uint64_t *bytes = xcalloc(sites_count(naming->sites), sizeof *bytes), known = 0, most = 0;
    stack_id dominant = 0;
    vec_each (holder, &device->holders) {
        if (!profile_stack_is_known(naming->profile, holder->stack))
            continue;
        known += holder->peak_bytes;
        uint64_t sum = bytes[naming->sites->of_stack[holder->stack]] += holder->peak_bytes;
        if (sum > most) {
            most = sum;
            dominant = holder->stack;
        }
    }
    free(bytes);
    return most > known / 2 ? dominant : 0;
}

static bool split_dominant(struct naming *naming, const struct device *device) {
    stack_id example = find_dominant(naming, device);
    site_id site = naming->sites->of_stack[example];
    size_t depth = naming->caller_depth[example];
    while (example && depth <= MAX_CALLER_DEPTH && !split_tells(naming, device, site, depth))
        depth++;
    if (!example || depth > MAX_CALLER_DEPTH)
        return false;
    for (stack_id stack = 0; stack < naming->profile->stacks.all.count; stack++) {
        if (naming->sites->of_stack[stack] != site)
            continue;
        const char *label = split_name(naming, stack, depth);
        naming->base[stack] = depth ? naming->base[stack] : label;
        naming->caller_depth[stack] = (uint8_t)(depth + 1);
        set_site(naming->sites, stack, label);
    }
    return true;
}

void sites_build(struct sites *sites, const struct profile *profile, const struct frame_rules *rules) {
    size_t frame_count = profile->frames.all.count, stack_count = profile->stacks.all.count;
    *sites = (struct sites){0};
    sites->of_stack = arena_array(&sites->arena, site_id, stack_count);
    sites->roles = arena_array(&sites->arena, uint8_t, frame_count);
    struct naming naming = {profile,
                            sites,
                            arena_array(&sites->arena, struct frame_names, frame_count),
                            arena_array(&sites->arena, const char *, stack_count),
                            arena_array(&sites->arena, uint8_t, stack_count),
                            arena_array(&sites->arena, uint8_t, frame_count)};
    for (frame_id frame = 0; frame < frame_count; frame++)
        sites->roles[frame] = (uint8_t)frame_role(profile, profile_frame(profile, frame), rules);
    for (stack_id stack = 0; stack < stack_count; stack++)
        set_site(sites, stack, naming.base[stack] = base_name(&naming, stack));
    sites->unsplit = arena_copy(&sites->arena, naming.base, stack_count * sizeof *naming.base);
    vec_each (device, &profile->devices)
        for (size_t round = 0; round < SPLIT_ROUNDS && split_dominant(&naming, device);)
            round++;
}

bool sites_frame_tells(const struct sites *sites, const struct profile *profile, frame_id id, struct arena *arena) {
    const struct frame *frame = profile_frame(profile, id);
    if (sites->roles[id] != ROLE_PLUMBING || (frame->flags & FRAME_SPAN))
        return frame->name && !text_starts(profile_text(profile, frame->name), "<built-in");
    return frame_autograd_node(profile, frame, arena) && strstr(profile_text(profile, frame->name), "::apply(");
}

void sites_free(struct sites *sites) {
    intern_free(&sites->labels);
    arena_free(&sites->arena);
}

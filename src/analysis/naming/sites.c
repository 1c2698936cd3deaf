#include "analysis/naming/sites.h"

#include "analysis/naming/labels.h"
#include "base/numbers.h"
#include "base/text.h"
#include "frameworks/hidden_pools.h"

enum { MAX_CALLER_DEPTH = 8, SPLIT_ROUNDS = 3 };

/* The places that a frame can stand for, each worked out when first needed. */
struct frame_places {
    const struct place *own, *node, *operator_name;
    bool is_recognized;
};

struct builder {
    const struct profile *profile;
    struct sites *sites;
    struct frame_places *of_frame;
    struct map places;    /* a hash of each place -> the place */
    uint8_t *split_depth; /* for each stack: 0 to split it next by its callee, or n by its nth caller */
};

/* ---- Places ---- */

static bool is_same_place(const struct place *a, const struct place *b) {
    return a->line == b->line && a->offset == b->offset && text_is(a->function, b->function) &&
           text_is(a->file, b->file) && text_is(a->module, b->module);
}

/* Gives the one copy of this place. */
static const struct place *add_place(struct builder *builder, struct place place) {
    uint64_t key = hash_step(hash_bytes(place.function, strlen(place.function)), place_position(&place));
    key = hash_step(key, hash_bytes(place.file, strlen(place.file)));
    for (;; key++) {
        const struct place *known = (const void *)(uintptr_t)map_get(&builder->places, key);
        if (!known)
            break;
        if (is_same_place(known, &place))
            return known;
    }
    const struct place *added = arena_copy(&builder->sites->arena, &place, sizeof place);
    map_put(&builder->places, key, (uintptr_t)added);
    return added;
}

/* NULL for no name. */
static const struct place *add_named_place(struct builder *builder, const char *prefix, const char *name) {
    if (!name)
        return NULL;
    const char *function = arena_format(&builder->sites->arena, "%s%s", prefix, name);
    return add_place(builder, (struct place){.function = function, .file = "", .module = ""});
}

static const struct place *place_of(struct builder *builder, frame_id id) {
    struct frame_places *places = &builder->of_frame[id];
    if (!places->own)
        places->own = add_place(
            builder, place_of_frame(builder->profile, profile_frame(builder->profile, id), &builder->sites->arena));
    return places->own;
}

static const struct frame_places *recognized(struct builder *builder, frame_id id) {
    struct frame_places *places = &builder->of_frame[id];
    if (!places->is_recognized) {
        const struct frame *frame = profile_frame(builder->profile, id);
        struct arena *arena = &builder->sites->arena;
        places->node = add_named_place(builder, "backward: ", recognize_backward_node(builder->profile, frame, arena));
        places->operator_name = add_named_place(builder, "", recognize_operator(builder->profile, frame, arena));
        places->is_recognized = true;
    }
    return places;
}

/* ---- A stack's own key ---- */

/* Where the user's nth frame is, counted from the innermost and from 0; or the stack's length. */
static size_t find_own(const struct builder *builder, struct id_list stack, size_t nth) {
    size_t seen = 0;
    for (size_t at = 0; at < stack.count; at++) {
        if (builder->sites->roles[stack.ids[at]] != ROLE_OWN)
            continue;
        if (seen == nth)
            return at;
        seen++;
    }
    return stack.count;
}

static const struct place *innermost_with(struct builder *builder, struct id_list frames, enum frame_role role,
                                          bool needs_line) {
    for (size_t i = 0; i < frames.count; i++)
        if (builder->sites->roles[frames.ids[i]] == role &&
            (!needs_line || profile_frame(builder->profile, frames.ids[i])->line))
            return place_of(builder, frames.ids[i]);
    return NULL;
}

static const struct place *innermost_node(struct builder *builder, struct id_list frames) {
    for (size_t i = 0; i < frames.count; i++)
        if (recognized(builder, frames.ids[i])->node)
            return recognized(builder, frames.ids[i])->node;
    return NULL;
}

/* The outermost operator is the one that the program asked for. */
static const struct place *outermost_operator(struct builder *builder, struct id_list frames) {
    for (size_t i = frames.count; i > 0; i--)
        if (recognized(builder, frames.ids[i - 1])->operator_name)
            return recognized(builder, frames.ids[i - 1])->operator_name;
    return NULL;
}

/* What best describes frames none of which is the user's; NULL if nothing does. */
static const struct place *best_of_others(struct builder *builder, struct id_list frames) {
    const struct place *place = innermost_node(builder, frames);
    if (!place)
        place = innermost_with(builder, frames, ROLE_LIBRARY, true);
    if (!place)
        place = innermost_with(builder, frames, ROLE_FRAMEWORK, true);
    if (!place)
        place = outermost_operator(builder, frames);
    if (!place)
        place = innermost_with(builder, frames, ROLE_LIBRARY, false);
    return place;
}

/* There must be a frame. */
static const struct place *best_place(struct builder *builder, struct id_list frames) {
    size_t own = find_own(builder, frames, 0);
    if (own < frames.count)
        return place_of(builder, frames.ids[own]);
    const struct place *place = best_of_others(builder, frames);
    for (size_t i = 0; !place && i < frames.count; i++)
        if (profile_frame(builder->profile, frames.ids[i])->flags & (FRAME_PYTHON | FRAME_SPAN))
            place = place_of(builder, frames.ids[i]);
    return place ? place : place_of(builder, frames.ids[0]);
}

static struct site_key key_before_split(struct builder *builder, stack_id id, const struct framework *hidden_pool) {
    struct id_list stack = profile_stack(builder->profile, id);
    if (!stack.count)
        return (struct site_key){0};
    if (profile_stack_is_known(builder->profile, id))
        return (struct site_key){.place = best_place(builder, stack), .hidden_pool = hidden_pool};
    struct id_list freed_at = {stack.ids + 1, stack.count - 1};
    return (struct site_key){.place = freed_at.count ? best_place(builder, freed_at) : NULL,
                             .reason = place_of(builder, stack.ids[0])};
}

static void set_site(struct sites *sites, stack_id stack, struct site_key key) {
    sites->of_stack[stack] = intern(&sites->keys, &key, sizeof key);
}

/* ---- Splitting a site that holds most of the peak ---- */

/* The key that a stack would get: at depth 0 by the frames below the user's, else by that caller. */
static struct site_key key_after_split(struct builder *builder, stack_id id, size_t depth) {
    struct id_list stack = profile_stack(builder->profile, id);
    struct site_key key = *sites_key(builder->sites, builder->sites->of_stack[id]);
    size_t own = find_own(builder, stack, depth);
    if (depth) {
        if (own < stack.count)
            key.caller = place_of(builder, stack.ids[own]);
        return key;
    }
    const struct place *callee = own < stack.count ? best_of_others(builder, (struct id_list){stack.ids, own})
                                                   : outermost_operator(builder, stack);
    if (callee != key.place)
        key.callee = callee;
    return key;
}

/* Whether the split would leave at least a twentieth of the site's bytes outside its largest part. */
static bool is_worth_splitting(struct builder *builder, const struct device *device, site_id site, size_t depth) {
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
    return largest_bytes < total_bytes - total_bytes / 20;
}

/* A stack of the site that holds most of the bytes that have a stack, or 0. */
static stack_id find_dominant(const struct builder *builder, const struct device *device) {
    uint64_t *of_site = xcalloc(sites_count(builder->sites), sizeof *of_site);
    uint64_t known_bytes = 0, most_bytes = 0;
    stack_id dominant = 0;
    vec_each (holder, &device->holders) {
        if (!profile_stack_is_known(builder->profile, holder->stack))
            continue;
        site_id site = builder->sites->of_stack[holder->stack];
        known_bytes += holder->peak_bytes;
        of_site[site] += holder->peak_bytes;
        if (of_site[site] > most_bytes) {
            most_bytes = of_site[site];
            dominant = holder->stack;
        }
    }
    free(of_site);
    return most_bytes > known_bytes / 2 ? dominant : 0;
}

/* False if no site dominates, or no split of it would help. */
static bool split_dominant(struct builder *builder, const struct device *device) {
    stack_id example = find_dominant(builder, device);
    if (!example)
        return false;
    site_id site = builder->sites->of_stack[example];
    size_t depth = builder->split_depth[example];
    while (depth <= MAX_CALLER_DEPTH && !is_worth_splitting(builder, device, site, depth))
        depth++;
    if (depth > MAX_CALLER_DEPTH)
        return false;
    for (stack_id stack = 0; stack < builder->profile->stacks.all.count; stack++) {
        if (builder->sites->of_stack[stack] == site) {
            set_site(builder->sites, stack, key_after_split(builder, stack, depth));
            builder->split_depth[stack] = (uint8_t)(depth + 1);
        }
    }
    return true;
}

void sites_build(struct sites *sites, const struct profile *profile, const struct frame_rules *rules) {
    size_t frame_count = profile->frames.all.count, stack_count = profile->stacks.all.count;
    *sites = (struct sites){0};
    sites->of_stack = arena_array(&sites->arena, site_id, stack_count);
    sites->roles = arena_array(&sites->arena, uint8_t, frame_count);
    for (frame_id frame = 0; frame < frame_count; frame++)
        sites->roles[frame] = (uint8_t)frame_role(profile, profile_frame(profile, frame), rules);

    struct arena scratch = {0};
    struct builder builder = {.profile = profile,
                              .sites = sites,
                              .of_frame = arena_array(&scratch, struct frame_places, frame_count),
                              .split_depth = arena_array(&scratch, uint8_t, stack_count)};
    const struct framework **hidden_pools = hidden_pools_of_stacks(profile, &scratch);
    for (stack_id stack = 0; stack < stack_count; stack++)
        set_site(sites, stack, key_before_split(&builder, stack, hidden_pools[stack]));
    vec_each (device, &profile->devices)
        for (size_t round = 0; round < SPLIT_ROUNDS; round++)
            if (!split_dominant(&builder, device))
                break;
    map_free(&builder.places);
    arena_free(&scratch);

    sites->labels = labels_of_keys(&sites->keys, &sites->arena);
}

bool sites_frame_is_shown(const struct sites *sites, const struct profile *profile, frame_id id, struct arena *arena) {
    const struct frame *frame = profile_frame(profile, id);
    if (sites->roles[id] != ROLE_PLUMBING || (frame->flags & FRAME_SPAN))
        return frame->name && !recognize_built_in(profile_text(profile, frame->name));
    return recognize_node_entry(profile, frame, arena);
}

void sites_free(struct sites *sites) {
    intern_free(&sites->keys);
    arena_free(&sites->arena);
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_step(hash, hash_bytes(text, strlen(text)));
}

uint64_t site_key_hash(const struct site_key *key) {
    const struct place *places[] = {key->place, key->reason, key->callee, key->caller};
    uint64_t hash = 1;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        hash = hash_step(hash, i);
        if (!places[i])
            continue;
        hash = hash_text(hash, places[i]->function);
        hash = hash_text(hash, text_base_name(places[i]->file));
        hash = hash_text(hash, text_base_name(places[i]->module));
        hash = hash_step(hash, place_position(places[i]));
    }
    return hash;
}

#include "analysis/naming/site_builder.h"

#include "base/text.h"

static bool is_same_place(const struct place *a, const struct place *b) {
    return a->line == b->line && a->offset == b->offset && text_is(a->function, b->function) &&
           text_is(a->file, b->file) && text_is(a->module, b->module);
}

/* Gives the one copy of this place. */
static const struct place *add_place(struct site_builder *builder, struct place place) {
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
static const struct place *add_named_place(struct site_builder *builder, const char *prefix, const char *name) {
    if (!name)
        return NULL;
    const char *function = arena_format(&builder->sites->arena, "%s%s", prefix, name);
    return add_place(builder, (struct place){.function = function, .file = "", .module = ""});
}

const struct place *builder_place(struct site_builder *builder, frame_id id) {
    struct frame_places *places = &builder->of_frame[id];
    if (!places->own)
        places->own = add_place(
            builder, place_of_frame(builder->profile, profile_frame(builder->profile, id), &builder->sites->arena));
    return places->own;
}

const struct place *builder_function(struct site_builder *builder, frame_id id) {
    struct frame_places *places = &builder->of_frame[id];
    if (!places->function) {
        struct place place = *builder_place(builder, id);
        if (place.function[0]) {
            place.module = "";
            place.offset = 0;
        }
        places->function = add_place(builder, place);
    }
    return places->function;
}

static const struct frame_places *recognized(struct site_builder *builder, frame_id id) {
    struct frame_places *places = &builder->of_frame[id];
    if (!places->is_recognized) {
        const struct frame *frame = profile_frame(builder->profile, id);
        struct arena *arena = &builder->sites->arena;
        places->node = add_named_place(builder, "backward: ", recognize_backward_node(builder->profile, frame, arena));
        places->operator_name = add_named_place(builder, "", recognize_operator(builder->profile, frame, arena));
        places->is_compiled = recognize_compiled_code(builder->profile, frame);
        places->runs_compiled_backward = recognize_compiled_backward(builder->profile, frame);
        places->is_recognized = true;
    }
    return places;
}

size_t builder_find_own(const struct site_builder *builder, struct id_list stack, size_t nth) {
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

size_t builder_find_place(struct site_builder *builder, struct id_list stack, const struct place *place) {
    for (size_t at = 0; at < stack.count; at++) {
        const struct frame_places *places = recognized(builder, stack.ids[at]);
        if (places->node == place || places->operator_name == place || builder_place(builder, stack.ids[at]) == place)
            return at;
    }
    return stack.count;
}

static const struct place *innermost_with(struct site_builder *builder, struct id_list frames, enum frame_role role,
                                          bool needs_line) {
    for (size_t i = 0; i < frames.count; i++)
        if (builder->sites->roles[frames.ids[i]] == role &&
            (!needs_line || profile_frame(builder->profile, frames.ids[i])->line))
            return builder_place(builder, frames.ids[i]);
    return NULL;
}

const struct place *builder_pass(struct site_builder *builder, struct id_list frames) {
    for (size_t i = 0; i < frames.count; i++)
        if (recognized(builder, frames.ids[i])->runs_compiled_backward)
            return add_named_place(builder, "", "compiled backward");
    return NULL;
}

/* A whole compiled graph is one node, so the frames inside that say more. */
static const struct place *innermost_node(struct site_builder *builder, struct id_list frames) {
    for (size_t i = 0; i < frames.count && !recognized(builder, frames.ids[i])->runs_compiled_backward; i++)
        if (recognized(builder, frames.ids[i])->node)
            return recognized(builder, frames.ids[i])->node;
    return NULL;
}

const struct place *builder_outermost_operator(struct site_builder *builder, struct id_list frames) {
    for (size_t i = frames.count; i > 0; i--)
        if (recognized(builder, frames.ids[i - 1])->operator_name)
            return recognized(builder, frames.ids[i - 1])->operator_name;
    return NULL;
}

const struct place *builder_best_of_others(struct site_builder *builder, struct id_list frames) {
    const struct place *place = innermost_node(builder, frames);
    if (!place)
        place = innermost_with(builder, frames, ROLE_LIBRARY, true);
    if (!place)
        place = innermost_with(builder, frames, ROLE_FRAMEWORK, true);
    if (!place)
        place = builder_outermost_operator(builder, frames);
    if (!place)
        place = innermost_with(builder, frames, ROLE_LIBRARY, false);
    return place;
}

const struct place *builder_framework_thread(struct site_builder *builder, struct id_list frames) {
    const char *name = NULL;
    for (size_t i = 0; i < frames.count && !name; i++)
        name = recognize_pool_library(builder->profile, profile_frame(builder->profile, frames.ids[i]));
    return add_named_place(builder, "a thread of ", name);
}

const struct place *builder_compiled_part(struct site_builder *builder, struct id_list frames) {
    size_t own = builder_find_own(builder, frames, 0), compiled = 0;
    while (compiled < own && !recognized(builder, frames.ids[compiled])->is_compiled)
        compiled++;
    /* The model's lines come right after the compiled one, and the code that runs the graph after those. */
    size_t runner = compiled + 1;
    while (runner < own && builder->sites->roles[frames.ids[runner]] != ROLE_PLUMBING)
        runner++;
    if (runner >= own || own == frames.count)
        return NULL;
    return builder_best_of_others(builder, (struct id_list){frames.ids, runner});
}

struct site_key builder_key(const struct site_builder *builder, stack_id stack) {
    return *sites_key(builder->sites, builder->sites->of_stack[stack]);
}

void builder_set_site(struct site_builder *builder, stack_id stack, struct site_key key) {
    builder->sites->of_stack[stack] = intern(&builder->sites->keys, &key, sizeof key);
}

struct dominant builder_find_dominant(const struct site_builder *builder, const struct device *device) {
    uint64_t *of_site = xcalloc(sites_count(builder->sites), sizeof *of_site);
    struct dominant dominant = {0};
    vec_each (holder, &device->holders) {
        if (!profile_stack_is_known(builder->profile, holder->stack))
            continue;
        site_id site = builder->sites->of_stack[holder->stack];
        dominant.known_bytes += holder->peak_bytes;
        of_site[site] += holder->peak_bytes;
        if (of_site[site] > dominant.bytes) {
            dominant.bytes = of_site[site];
            dominant.example = holder->stack;
        }
    }
    free(of_site);
    return dominant.bytes > dominant.known_bytes / 2 ? dominant : (struct dominant){0};
}

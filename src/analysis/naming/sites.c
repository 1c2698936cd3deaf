#include "analysis/naming/sites.h"

#include "analysis/naming/labels.h"
#include "analysis/naming/library_splits.h"
#include "analysis/naming/splits.h"
#include "base/text.h"
#include "frameworks/hidden_pools.h"
#include "frameworks/python_source.h"

/* There must be a frame. */
static const struct place *best_place(struct site_builder *builder, struct id_list frames) {
    size_t own = builder_find_own(builder, frames, 0);
    if (own < frames.count)
        return builder_place(builder, frames.ids[own]);
    const struct place *place = builder_best_of_others(builder, frames);
    for (size_t i = 0; !place && i < frames.count; i++)
        if (builder->sites->roles[frames.ids[i]] == ROLE_GENERATED)
            place = builder_place(builder, frames.ids[i]);
    for (size_t i = 0; !place && i < frames.count; i++)
        if (profile_frame(builder->profile, frames.ids[i])->flags & (FRAME_PYTHON | FRAME_SPAN))
            place = builder_place(builder, frames.ids[i]);
    if (!place)
        place = builder_framework_thread(builder, frames);
    return place ? place : builder_place(builder, frames.ids[0]);
}

static struct site_key key_before_split(struct site_builder *builder, stack_id id,
                                        const struct framework *hidden_pool) {
    struct id_list stack = profile_stack(builder->profile, id);
    if (!stack.count)
        return (struct site_key){0};
    if (profile_stack_is_known(builder->profile, id))
        return (struct site_key){.place = best_place(builder, stack),
                                 .callee = builder_compiled_part(builder, stack),
                                 .hidden_pool = hidden_pool,
                                 .pass = builder_pass(builder, stack)};
    struct id_list freed_at = {stack.ids + 1, stack.count - 1};
    return (struct site_key){.place = freed_at.count ? best_place(builder, freed_at) : NULL,
                             .reason = builder_place(builder, stack.ids[0])};
}

static uint8_t *roles_of_frames(const struct profile *profile, const struct frame_rules *rules, struct arena *arena) {
    uint8_t *roles = arena_array(arena, uint8_t, profile->frames.all.count);
    struct inline_script script = inline_script_of(profile);
    for (frame_id id = 0; id < profile->frames.all.count; id++) {
        const struct frame *frame = profile_frame(profile, id);
        enum frame_role role = frame_role(profile, frame, rules);
        if (role == ROLE_GENERATED && inline_script_has(&script, profile, frame))
            role = ROLE_OWN;
        roles[id] = (uint8_t)role;
    }
    return roles;
}

void sites_build(struct sites *sites, const struct profile *profile, const struct frame_rules *rules) {
    size_t frame_count = profile->frames.all.count, stack_count = profile->stacks.all.count;
    *sites = (struct sites){0};
    sites->of_stack = arena_array(&sites->arena, site_id, stack_count);
    sites->roles = roles_of_frames(profile, rules, &sites->arena);

    struct arena scratch = {0};
    struct site_builder builder = {
        .profile = profile, .sites = sites, .of_frame = arena_array(&scratch, struct frame_places, frame_count)};
    const struct framework **hidden_pools = hidden_pools_of_stacks(profile, &scratch);
    for (stack_id stack = 0; stack < stack_count; stack++)
        builder_set_site(&builder, stack, key_before_split(&builder, stack, hidden_pools[stack]));
    split_by_callees_and_callers(&builder);
    split_inside_libraries(&builder);
    name_offsets_by_their_calls(&builder);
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
    const struct place *places[] = {key->place, key->reason, key->callee, key->caller, key->through, key->pass};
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

/* A library sends its buffers through a few shared helpers, so its innermost frames say little. They are followed
 * outwards for as long as most of the peak goes the same way. That way is the trunk, and a stack is named by the frame
 * at which it leaves the trunk. */
#include "analysis/naming/library_splits.h"

#include "base/numbers.h"

/* What is followed, and what counts as going the same way. */
enum steps {
    LIBRARY_FUNCTIONS, /* a function with no lines is one step, wherever in it the call is */
    LIBRARY_CALLS,
    GENERATED_LINES,
};

/* The frames of one stack that have yet to be followed, innermost first. */
struct climb {
    struct id_list frames;
    uint64_t bytes;
    const struct place *step; /* the latest; NULL once they have run out */
    size_t next;
};

typedef VEC(struct climb) climbs;

struct trunk {
    enum steps steps;
    const struct place **places; /* none if no split would help */
    size_t length;
    uint64_t bytes; /* of the stacks that follow it to its end */
};

static bool is_in_library(const struct site_builder *builder, frame_id frame) {
    return builder->sites->roles[frame] == ROLE_LIBRARY || builder->sites->roles[frame] == ROLE_FRAMEWORK;
}

/* The frames below the user's, and above any that the site's name has already. */
static struct climb start_climb(struct site_builder *builder, stack_id id) {
    struct id_list stack = profile_stack(builder->profile, id);
    struct site_key key = builder_key(builder, id);
    struct climb climb = {.frames = {stack.ids, builder_find_own(builder, stack, 0)}};
    bool has_own = climb.frames.count < stack.count;
    const struct place *named = has_own ? key.callee : key.place;
    if (named)
        climb.next = builder_find_place(builder, climb.frames, named) + 1;
    return climb;
}

static void take_step(struct site_builder *builder, struct climb *climb, enum steps steps) {
    climb->step = NULL;
    while (!climb->step && climb->next < climb->frames.count) {
        frame_id frame = climb->frames.ids[climb->next++];
        if (steps == GENERATED_LINES ? builder->sites->roles[frame] != ROLE_GENERATED : !is_in_library(builder, frame))
            continue;
        climb->step = steps == LIBRARY_FUNCTIONS ? builder_function(builder, frame) : builder_place(builder, frame);
    }
}

/* Takes a step in each, and keeps those that went where the most bytes did. Gives those bytes. */
static uint64_t follow_heaviest(struct site_builder *builder, climbs *all, enum steps steps) {
    struct map bytes_at = {0};
    const struct place *heaviest = NULL;
    uint64_t most_bytes = 0;
    vec_each (climb, all) {
        take_step(builder, climb, steps);
        uint64_t key = hash_step(1, (uintptr_t)climb->step);
        uint64_t bytes = map_get(&bytes_at, key) + climb->bytes;
        map_put(&bytes_at, key, bytes);
        if (bytes > most_bytes) {
            most_bytes = bytes;
            heaviest = climb->step;
        }
    }
    map_free(&bytes_at);
    size_t kept = 0;
    vec_each (climb, all)
        if (climb->step == heaviest)
            all->items[kept++] = *climb;
    all->count = kept;
    return most_bytes;
}

/* The trunk ends where enough bytes last left it, so that a few stray ones do not push the name further out. */
static struct trunk find_trunk(struct site_builder *builder, const struct device *device, struct dominant dominant,
                               enum steps steps, struct arena *arena) {
    site_id site = builder->sites->of_stack[dominant.example];
    climbs all = {0};
    size_t most_frames = 0;
    vec_each (holder, &device->holders) {
        if (builder->sites->of_stack[holder->stack] != site || !holder->peak_bytes)
            continue;
        struct climb climb = start_climb(builder, holder->stack);
        climb.bytes = holder->peak_bytes;
        most_frames = GREATER(most_frames, climb.frames.count);
        vec_push(&all, climb);
    }
    struct trunk trunk = {
        .steps = steps, .places = arena_array(arena, const struct place *, most_frames), .bytes = dominant.bytes};
    for (size_t level = 0; level < most_frames; level++) {
        uint64_t bytes = follow_heaviest(builder, &all, steps);
        trunk.places[level] = all.items[0].step;
        if (trunk.bytes - bytes > least_worth_splitting(dominant.bytes)) {
            trunk.length = level + 1;
            trunk.bytes = bytes;
        }
        if (!trunk.places[level] || bytes <= dominant.known_bytes / 2)
            break;
    }
    vec_free(&all);
    return trunk;
}

/* Whole functions are preferred to offsets in them. Generated lines are the last resort: they are all that there is
 * of a script that was run through exec(). */
static struct trunk find_best_trunk(struct site_builder *builder, const struct device *device, struct dominant dominant,
                                    struct arena *arena) {
    struct trunk trunk = find_trunk(builder, device, dominant, LIBRARY_FUNCTIONS, arena);
    if (trunk.bytes <= dominant.known_bytes / 2)
        return trunk;
    struct trunk by_calls = find_trunk(builder, device, dominant, LIBRARY_CALLS, arena);
    if (by_calls.bytes < trunk.bytes)
        return by_calls;
    return trunk.length ? trunk : find_trunk(builder, device, dominant, GENERATED_LINES, arena);
}

/* The outermost library function among these frames that has a name, or NULL. */
static const struct place *outermost_named(struct site_builder *builder, struct id_list frames) {
    for (size_t i = frames.count; i > 0; i--)
        if (is_in_library(builder, frames.ids[i - 1]) && builder_place(builder, frames.ids[i - 1])->function[0])
            return builder_function(builder, frames.ids[i - 1]);
    return NULL;
}

/* Climbs to the frame at which a stack leaves the trunk, or reaches its end. One that runs out stays at its last. */
static struct climb leave_trunk(struct site_builder *builder, stack_id id, const struct trunk *trunk) {
    struct climb climb = start_climb(builder, id);
    for (size_t level = 0; level < trunk->length; level++) {
        struct climb further = climb;
        take_step(builder, &further, trunk->steps);
        if (!further.step)
            break;
        climb = further;
        if (climb.step != trunk->places[level])
            break;
    }
    return climb;
}

static struct site_key key_after_split(struct site_builder *builder, stack_id id, const struct trunk *trunk) {
    struct site_key key = builder_key(builder, id);
    struct climb climb = leave_trunk(builder, id, trunk);
    if (!climb.step)
        return key;
    bool has_own = climb.frames.count < profile_stack(builder->profile, id).count;
    if (!has_own) {
        key.caller = climb.step;
        return key;
    }
    /* An offset in a stripped library means more beside the function that it calls. */
    if (!climb.step->function[0]) {
        const struct place *called = outermost_named(builder, (struct id_list){climb.frames.ids, climb.next});
        if (called)
            key.callee = called;
    }
    if (key.callee)
        key.through = climb.step;
    else
        key.callee = climb.step;
    return key;
}

void split_inside_libraries(struct site_builder *builder) {
    size_t stack_count = builder->profile->stacks.all.count;
    struct arena scratch = {0};
    /* Devices share sites, and a later one must not undo the split that an earlier one got. */
    bool *is_split = arena_array(&scratch, bool, stack_count);
    vec_each (device, &builder->profile->devices) {
        struct dominant dominant = builder_find_dominant(builder, device);
        /* Where a hidden pool happened to grow does not say what it holds. */
        if (!dominant.example || is_split[dominant.example] || builder_key(builder, dominant.example).hidden_pool)
            continue;
        site_id site = builder->sites->of_stack[dominant.example];
        struct trunk trunk = find_best_trunk(builder, device, dominant, &scratch);
        for (stack_id stack = 0; trunk.length && stack < stack_count; stack++) {
            if (builder->sites->of_stack[stack] == site) {
                builder_set_site(builder, stack, key_after_split(builder, stack, &trunk));
                is_split[stack] = true;
            }
        }
    }
    arena_free(&scratch);
}

void name_offsets_by_their_calls(struct site_builder *builder) {
    for (stack_id id = 0; id < builder->profile->stacks.all.count; id++) {
        struct site_key key = builder_key(builder, id);
        if (!key.place || key.place->function[0] || key.callee || key.reason || key.hidden_pool)
            continue;
        struct id_list stack = profile_stack(builder->profile, id);
        key.callee =
            outermost_named(builder, (struct id_list){stack.ids, builder_find_place(builder, stack, key.place)});
        builder_set_site(builder, id, key);
    }
}

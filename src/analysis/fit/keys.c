#include "analysis/fit/keys.h"

#include <ctype.h>

#include "base/text.h"

/* From the most exact to the least. A frame goes by the first of its names that every run has, so that runs still line
 * up when they were started from different lines or cells, or built with another constant. */
enum frame_name { BY_LINE, BY_FILE, BY_FUNCTION, FRAME_NAMES };

struct frame_key {
    uint64_t names[FRAME_NAMES]; /* all 0 for a frame that does not count */
    uint64_t shared_name, node, operator_name;
    bool is_python, is_own_line, is_in_tuned_library;
};

/* Ranges and blocks are often named after a step or a size. */
static uint64_t hash_without_digits(const char *text) {
    uint64_t hash = 1;
    for (; *text; text++)
        if (!isdigit((unsigned char)*text))
            hash = hash_step(hash, (unsigned char)*text);
    return hash;
}

static uint64_t hash_text(const char *text) {
    return text ? hash_bytes(text, strlen(text)) : 0;
}

static struct frame_key key_of_frame(const struct subject *subject, frame_id id, struct arena *arena) {
    const struct profile *profile = subject->profile;
    const struct frame *frame = profile_frame(profile, id);
    const char *function = profile_text(profile, frame->name);
    enum frame_role role = subject->sites->roles[id];
    struct frame_key key = {.node = hash_text(recognize_backward_node(profile, frame, arena)),
                            .operator_name = hash_text(recognize_operator(profile, frame, arena)),
                            .is_python = frame->flags & FRAME_PYTHON,
                            .is_own_line = role == ROLE_OWN && frame->line};
    key.is_in_tuned_library = recognize_tuned_library(profile, frame);
    if (key.node || key.operator_name || (role == ROLE_PLUMBING && !(frame->flags & FRAME_NOTE)))
        return key;
    /* Only some sources give a Python function's class. */
    if (key.is_python && strchr(function, '.'))
        function = strrchr(function, '.') + 1;
    key.names[BY_FUNCTION] = frame->flags & FRAME_SPAN ? hash_without_digits(function) : hash_text(function);
    const char *file = text_base_name(profile_text(profile, frame->file));
    key.names[BY_FILE] = hash_step(key.names[BY_FUNCTION], hash_without_digits(file));
    key.names[BY_LINE] = hash_step(key.names[BY_FILE], frame->line ? frame->line : frame->offset);
    return key;
}

/* `runs_with` holds, for a name, how many runs from the first on all have it. */
static struct frame_key *name_frames(const struct subject *subject, size_t number, struct map *runs_with,
                                     struct arena *arena) {
    size_t count = subject->profile->frames.all.count;
    struct frame_key *frames = arena_array(arena, struct frame_key, count);
    for (frame_id id = 1; id < count; id++) {
        frames[id] = key_of_frame(subject, id, arena);
        for (enum frame_name name = 0; name < FRAME_NAMES; name++)
            if (map_get(runs_with, frames[id].names[name]) == number)
                map_put(runs_with, frames[id].names[name], number + 1);
    }
    return frames;
}

static void choose_shared_names(struct frame_key *frames, size_t frame_count, const struct map *runs_with,
                                size_t run_count) {
    for (size_t id = 1; id < frame_count; id++) {
        enum frame_name name = BY_LINE;
        while (name < BY_FUNCTION && map_get(runs_with, frames[id].names[name]) < run_count)
            name++;
        frames[id].shared_name = frames[id].names[name];
    }
}

static struct stack_key key_of_stack(struct id_list stack, const struct frame_key *frames) {
    struct stack_key key = {0};
    bool has_python = false, has_own_line = false;
    uint64_t node = 0;
    for (size_t i = 0; i < stack.count; i++)
        has_python |= frames[stack.ids[i]].is_python;
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame_key *frame = &frames[stack.ids[i]];
        key.is_in_tuned_library |= frame->is_in_tuned_library;
        if (frame->node && !node)
            node = frame->node;
        if (frame->operator_name)
            key.operators = hash_step(key.operators, frame->operator_name);
        if (!frame->shared_name || (has_python && !frame->is_python))
            continue;
        /* The program's innermost line is what tells one of its branches from another. */
        key.line =
            hash_step(key.line, frame->is_own_line && !has_own_line ? frame->names[BY_LINE] : frame->shared_name);
        has_own_line |= frame->is_own_line;
    }
    key.line = hash_step(key.line, node);
    return key;
}

void keys_find(const struct subject *const *subjects, size_t count, const struct stack_key **keys,
               struct arena *arena) {
    struct arena scratch = {0};
    struct map runs_with = {0};
    struct frame_key **frames = arena_array(&scratch, struct frame_key *, count);
    for (size_t i = 0; i < count; i++)
        frames[i] = name_frames(subjects[i], i, &runs_with, &scratch);
    for (size_t i = 0; i < count; i++) {
        const struct profile *profile = subjects[i]->profile;
        choose_shared_names(frames[i], profile->frames.all.count, &runs_with, count);
        struct stack_key *of_stack = arena_array(arena, struct stack_key, profile->stacks.all.count);
        for (stack_id id = 0; id < profile->stacks.all.count; id++)
            of_stack[id] = key_of_stack(profile_stack(profile, id), frames[i]);
        keys[i] = of_stack;
    }
    map_free(&runs_with);
    arena_free(&scratch);
}
